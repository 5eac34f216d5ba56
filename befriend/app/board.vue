<template>
  <div class="board" role="main" :data-waiting="waiting">
    <figure v-for="(network, index) in networks" :key="index" class="network">
      <h2><i :style="{ background: network.colour }"></i>{{ network.title }}</h2>
      <div class="plot" :data-network="index" role="img" :aria-label="'Network of ' + network.title"></div>
      <ul class="key">
        <li v-if="network.key.length">{{ network.by }}</li>
        <li v-for="[name, colour] in network.key"><i :style="{ background: colour }"></i>{{ name }}</li>
      </ul>
      <p v-if="network.series === 0" class="empty">Press Play to grow the network.<br />Scroll to zoom, drag to pan, and click a person.</p>
      <figcaption>{{ network.caption }}</figcaption>
      <aside v-if="network.card" class="card">
        <button aria-label="Close this person" @click="act(['dismiss'])">×</button>
        <h3>{{ network.card.title }}</h3>
        <p>{{ network.card.facts }}</p>
        <p>{{ network.card.friends }}</p>
        <table>
          <tr><th>Requests</th><th>sent</th><th>received</th></tr>
          <tr v-for="row in network.card.requests"><td v-for="cell in row">{{ cell }}</td></tr>
        </table>
      </aside>
    </figure>
    <figure v-for="title in titles" :key="title">
      <h2>{{ title }}</h2>
      <div class="plot" :data-chart="title" role="img" :aria-label="title"></div>
    </figure>
  </div>
</template>
<script>
const EXTENT = 1.14;

// Lines travel as one flat list, but ECharts loses those after an update and a zoom.
function nested({ ends, ...series }) {
  if (!ends) return series;
  const line = (_, i) => ({ coords: [ends.slice(4 * i, 4 * i + 2), ends.slice(4 * i + 2, 4 * i + 4)] });
  return { ...series, data: Array.from({ length: ends.length / 4 }, line) };
}

// Rows of zeros on the upright axis would run into its name.
function brief(value) {
  if (value === 0 || value >= 0.001) return value.toLocaleString("en", { notation: value < 1e4 ? "standard" : "compact", maximumSignificantDigits: 4 }).replace("K", "k");
  const [digits, power] = value.toExponential().split("e");
  const raised = [...power].map((sign) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[sign] || "⁻").join("");
  return `${digits === "1" ? "" : digits + "·"}10${raised}`;
}

function withBriefTicks(option) {
  if (option.yAxis.type !== "category") option.yAxis.axisLabel.formatter = (value) => (value < 0 ? value : brief(Number(value.toPrecision(6))));
  return option;
}

module.exports = {
  data: () => ({ networks: [], titles: [], waiting: false }),
  async mounted() {
    this.plots = new Map();
    this.sizes = new ResizeObserver((entries) => entries.forEach(({ target }) => this.fit(target)));
    this.echarts = await this.load();
    this.paint();
  },
  beforeDestroy() {
    clearTimeout(this.timer);
    this.sizes.disconnect();
    this.plots.forEach(({ chart }) => chart.dispose());
  },
  watch: {
    frame() {
      if (this.echarts) this.paint();
    },
  },
  methods: {
    // Solara serves its own copies, both on its server and inside Jupyter.
    async load() {
      const lab = document.getElementById("jupyter-config-data");
      const base = lab ? JSON.parse(lab.textContent).baseUrl : document.body.dataset.baseUrl || "/";
      const cdn = window.solara ? window.solara.cdn : `${base}_solara/cdn`;
      if (!window.requirejs) {
        const script = document.createElement("script");
        script.src = `${cdn}/requirejs@2.3.6/require.js`;
        await new Promise((onload) => document.head.append(Object.assign(script, { onload })));
      }
      return new Promise((resolve) => requirejs([`${cdn}/echarts@5.4.0/dist/echarts.min.js`], resolve));
    },
    async paint() {
      clearTimeout(this.timer);
      const { serial, playing, seconds, networks, charts } = JSON.parse(this.frame);
      this.networks = networks.map((network) => ({ ...network, series: network.series.length - 1 }));
      this.titles = Object.keys(charts);
      this.waiting = false;
      await this.$nextTick();
      for (const [element, { chart }] of this.plots) {
        if (this.$el.contains(element)) continue;
        this.sizes.unobserve(element);
        this.plots.delete(element);
        chart.dispose();
      }
      for (const element of this.$el.querySelectorAll(".plot")) {
        const plot = this.plots.get(element) || this.create(element);
        const { network, chart: title } = element.dataset;
        // Only the series are replaced, which keeps the zoom.
        if (network) plot.chart.setOption({ series: networks[network].series.map(nested) }, { replaceMerge: ["series"] });
        else if (plot.shown !== (plot.shown = JSON.stringify(charts[title]))) plot.chart.setOption(withBriefTicks(charts[title]), { replaceMerge: ["series"] });
      }
      // The next frame is asked for only once this one is on screen, so Pause never waits in a queue.
      requestAnimationFrame(() => {
        Object.assign(this.$el.dataset, { painted: serial, playing });
        clearTimeout(this.timer);
        if (!playing) return;
        this.timer = setTimeout(() => {
          this.asked = performance.now();
          this.waiting = true;
          this.act(["next", serial]);
        }, (this.asked || 0) + 1000 * seconds - performance.now());
      });
    },
    create(element) {
      const chart = this.echarts.init(element);
      this.plots.set(element, { chart });
      this.sizes.observe(element);
      if (element.dataset.network) {
        chart.setOption({
          animation: false,
          grid: { left: 0, right: 0, top: 0, bottom: 0 },
          dataZoom: ["xAxisIndex", "yAxisIndex"].map((axis) => ({ type: "inside", [axis]: 0, filterMode: "none" })),
          ...this.axes(element),
        });
        chart.getZr().on("dblclick", () => chart.dispatchAction({ type: "dataZoom", start: 0, end: 100 }));
        chart.getZr().on("click", ({ offsetX, offsetY }) => {
          const [x, y] = chart.convertFromPixel("grid", [offsetX, offsetY]);
          const [beside] = chart.convertFromPixel("grid", [offsetX + 12, offsetY]);
          this.act(["pick", Number(element.dataset.network), x, y, beside - x]);
        });
      }
      return this.plots.get(element);
    },
    // Equal scales on both axes keep the disc round in a box of any shape.
    axes({ clientWidth, clientHeight }) {
      const unit = EXTENT / (Math.min(clientWidth, clientHeight) || 1);
      const axis = (pixels) => ({ show: false, min: -unit * pixels, max: unit * pixels });
      return { xAxis: axis(clientWidth), yAxis: axis(clientHeight) };
    },
    fit(element) {
      const { chart } = this.plots.get(element);
      chart.resize();
      if (element.dataset.network) chart.setOption(this.axes(element));
    },
  },
};
</script>
