<template>
  <header class="toolbar" :data-waiting="waiting">
    <div class="transport">
      <h1>befriend</h1>
      <button class="main" @click="act([state.playing ? 'pause' : 'play'])">{{ state.playing ? "Pause" : "Play" }}</button>
      <button :disabled="state.at >= state.length" @click="waiting = true; act(['step'])">Step</button>
      <button @click="act(['reset'])">Reset</button>
      <input type="range" aria-label="Step on show" min="0" :max="state.length"
        :value="dragged === null ? state.at : dragged" :style="{ '--reached': reached }"
        @input="drag" @change="drop" />
      <output>Step {{ state.at.toLocaleString("en") }} of {{ state.length.toLocaleString("en") }}</output>
      <label>Speed
        <select aria-label="Speed" @change="act(['speed', Number($event.target.value)])">
          <option v-for="speed in state.speeds" :value="speed" :selected="speed === state.speed">{{ speed }}×</option>
        </select>
      </label>
      <label>Colour by
        <select aria-label="Colour by" @change="act(['colour', $event.target.value])">
          <option v-for="name in state.colourings" :selected="name === state.colour">{{ name }}</option>
        </select>
      </label>
    </div>
    <p v-if="state.error" class="banner problem" role="alert">{{ state.error }}</p>
    <p v-else-if="state.banner" class="banner">{{ state.banner }}</p>
  </header>
</template>
<script>
module.exports = {
  data: () => ({ dragged: null, waiting: false }),
  computed: {
    reached() {
      return `${(100 * this.state.reached) / (this.state.length || 1)}%`;
    },
  },
  watch: {
    state() {
      this.waiting = false;
    },
  },
  methods: {
    // While one moment is being drawn, those dragged past are skipped rather than queued.
    drag(event) {
      event.target.value = this.dragged = Math.min(event.target.value, this.state.reached);
      if (this.waiting || this.dragged === this.state.at) return;
      this.waiting = true;
      this.act(["scrub", this.dragged]);
    },
    drop(event) {
      this.act(["scrub", this.dragged === null ? Number(event.target.value) : this.dragged]);
      this.dragged = null;
    },
  },
};
</script>
