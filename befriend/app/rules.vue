<template>
  <div class="rules" :data-waiting="waiting">
    <h2>Lessons</h2>
    <div class="buttons">
      <button v-for="title in state.lessons" @click="send('lesson', title)">{{ title }}</button>
    </div>

    <h2>Scenario</h2>
    <div class="buttons">
      <select aria-label="Scenario" @change="pick('choose', $event)">
        <option value="" hidden>{{ state.runs[state.edited] }}</option>
        <option v-for="name in state.scenarios">{{ name }}</option>
      </select>
      <button @click="$refs.file.click()">Open file</button>
      <input ref="file" type="file" accept=".toml,.json" hidden @change="open" />
    </div>
    <p v-if="tooLarge" class="problem" role="alert">That file is over 4 MB. Give it to befriend run instead.</p>
    <div v-if="state.runs.length === 1" class="buttons">
      <select aria-label="Compare with" @change="pick('compare', $event)">
        <option value="" hidden>Compare…</option>
        <option v-for="name in state.scenarios">{{ name }}</option>
      </select>
      <button @click="send('fork')">Fork this run</button>
    </div>
    <div v-else class="buttons">
      <button v-for="(letter, index) in ['A', 'B']" :aria-pressed="String(index === state.edited)"
        @click="send('switch', index)">Edit {{ letter }}</button>
      <button @click="send('close')">Close B</button>
    </div>
    <p class="help">{{ state.description }}</p>
    <div class="buttons">
      <label v-for="(value, name) in state.whole" class="whole" title="Changing this starts the run again">
        {{ name === "seed" ? "Seed" : "Steps" }}
        <input :value="shown(name, value)" @input="type(name, $event)" @change="edit(name, $event)" />
      </label>
    </div>

    <h2>Rules</h2>
    <p class="help">{{ state.advice }}</p>
    <details v-for="(controls, title) in state.sections" :key="title">
      <summary>{{ title }} <span>{{ gist(controls) }}</span></summary>
      <div v-for="control in controls" :key="control.path" class="control" :data-path="control.path">
        <label>
          <span>{{ control.label }}</span>
          <select v-if="control.choices.length" :value="control.value" @change="edit(control.path, $event)">
            <option v-for="choice in control.choices" :key="choice">{{ choice }}</option>
          </select>
          <input v-else :value="shown(control.path, control.value)" :placeholder="control.placeholder"
            :aria-invalid="String(control.path in state.errors)"
            @input="type(control.path, $event)" @change="edit(control.path, $event)" />
        </label>
        <p v-if="state.errors[control.path]" class="problem" role="alert">{{ state.errors[control.path] }}</p>
        <p v-else class="help">{{ control.help }}</p>
      </div>
    </details>

    <h2>Download</h2>
    <div class="buttons">
      <button aria-label="Download scenario" @click="send('save_scenario')">Scenario</button>
      <button aria-label="Download report" @click="send('save_report')">Report</button>
    </div>
  </div>
</template>
<script>
module.exports = {
  data: () => ({ typed: {}, tooLarge: false, waiting: false }),
  watch: {
    state({ errors, download }) {
      if (download) this.save(...download);
      this.waiting = false;
      // A refused value stays in its box, to be mended.
      this.typed = Object.fromEntries(Object.entries(this.typed).filter(([path]) => path in errors || path === this.typing));
    },
  },
  methods: {
    send(...message) {
      this.typed = {};
      this.tooLarge = false;
      this.waiting = true;
      this.act(message);
    },
    shown(path, value) {
      return path in this.typed ? this.typed[path] : value;
    },
    type(path, event) {
      this.typing = path;
      this.$set(this.typed, path, event.target.value);
    },
    edit(path, event) {
      this.typing = null;
      this.waiting = true;
      this.act(["edit", path, event.target.value]);
    },
    pick(action, event) {
      this.send(action, event.target.value);
      event.target.value = "";
    },
    save(download, text) {
      const href = URL.createObjectURL(new Blob([text]));
      Object.assign(document.createElement("a"), { href, download }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60000);
    },
    gist(controls) {
      if (controls[0].choices.length) return controls[0].value;
      const limits = controls.filter(({ path, value }) => path.endsWith(".limit") && value);
      return limits.map(({ path, value }) => `${path.split(".")[1]} ${value}`).join(", ");
    },
    async open({ target }) {
      const [file] = target.files;
      this.tooLarge = file.size > 4e6;
      if (!this.tooLarge) this.send("open", file.name, await file.text());
      target.value = "";
    },
  },
};
</script>
