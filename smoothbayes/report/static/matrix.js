// The zoomable matrix. Only the part in view is drawn, in at most MOST_CELLS cells a side.
"use strict";

const MOST_CELLS = 400;
const MOST_NAMED = 30;

async function inflate(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Int8Array(await new Response(stream).arrayBuffer());
}

// The values that report/matrix.py packs: each is a signed step on a logarithmic scale.
class Pairs {
  constructor(data, levels, called, exact) {
    Object.assign(this, data, { levels, called, count: data.names.length });
    this.exact = new Map(exact.map(([source, target, ...value]) => [`${source} ${target}`, value]));
  }

  isCalled(pair) {
    return (this.called[pair >> 3] >> (pair & 7)) & 1;
  }

  value(pair) {
    const level = this.levels[pair];
    return Math.sign(level) * this.least * this.ratio ** (Math.abs(level) - 1);
  }

  strongest(sources, targets, calledOnly) {
    let [best, most] = [sources[0] * this.count + targets[0], 0];
    for (const source of sources) {
      for (const target of targets) {
        const pair = source * this.count + target;
        const size = Math.abs(this.levels[pair]);
        if (size > most && (!calledOnly || this.isCalled(pair))) [best, most] = [pair, size];
      }
    }
    return best;
  }

  describe(pair) {
    const ends = [Math.floor(pair / this.count), pair % this.count];
    const names = ends.map((end) => this.names[end] + (this.areas ? ` (${this.areas[end]})` : ""));
    if (ends[0] === ends[1]) return `${names[0]} with itself, which is never an edge`;
    const rows = (this.directed ? ends : ends.toSorted((a, b) => a - b)).map((n) => this.rows[n]);
    const exact = this.exact.get(rows.join(" "));
    let size = `about ${rounded(this.value(pair), 2)}`;
    if (exact) size = `${rounded(exact[0], 3)} ± ${rounded(exact[1], 2)}`;
    else if (!this.levels[pair]) size = `within ±${rounded(this.cut, 2)}`;
    const verdict = this.isCalled(pair) ? "significant" : "not significant";
    return `${names.join(this.directed ? " → " : " ↔ ")}\n${this.name} ${size}\n${verdict}`;
  }
}

class MatrixView {
  constructor(element, pairs) {
    Object.assign(this, { element, pairs, plot: element.querySelector(".plot") });
    this.readout = element.querySelector(".readout");
    this.controls = (name) => element.querySelector(`[name=${name}]`);
  }

  async start() {
    await this.zoomOut();
    this.plot.on("plotly_relayout", (change) => this.follow(change));
    this.plot.on("plotly_doubleclick", () => this.zoomOut());
    this.plot.on("plotly_hover", ({ points, event }) => this.point(...points[0].pointIndex, event));
    this.plot.on("plotly_unhover", () => (this.readout.hidden = true));
    this.controls("order").addEventListener("input", () => this.zoomOut());
    this.controls("reset").addEventListener("click", () => this.zoomOut());
    this.controls("called").addEventListener("input", () => this.draw());
    this.element.dataset.ready = "";
  }

  point(row, column, { clientX, clientY }) {
    this.readout.textContent = this.pairs.describe(this.cells[row][column]);
    Object.assign(this.readout.style, { left: `${clientX}px`, top: `${clientY}px` });
    this.readout.hidden = false;
  }

  zoomOut() {
    this.spans = { x: [0, this.pairs.count], y: [0, this.pairs.count] };
    return this.draw();
  }

  // Snap a zoom or a pan to whole neurons. Place n is drawn at n + 1.
  follow(change) {
    if (!Object.keys(change).some((key) => key.includes("range"))) return;
    const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
    for (const side of ["x", "y"]) {
      const [low, high] = this.plot.layout[`${side}axis`].range.toSorted((a, b) => a - b);
      const length = clamp(Math.round(high - low), 1, this.pairs.count);
      const start = clamp(Math.round(low - 0.5), 0, this.pairs.count - length);
      this.spans[side] = [start, start + length];
    }
    this.draw();
  }

  // The neurons of each cell along one side.
  blocks(side, order) {
    const neurons = order.neurons.slice(...this.spans[side]);
    const size = Math.ceil(neurons.length / MOST_CELLS);
    const length = Math.ceil(neurons.length / size);
    return Array.from({ length }, (_, n) => neurons.slice(n * size, (n + 1) * size));
  }

  sideAxis(side, order) {
    const [start, stop] = this.spans[side];
    const range = side === "x" ? [start + 0.5, stop + 0.5] : [stop + 0.5, start + 0.5];
    const frame = { range, showgrid: false, zeroline: false, mirror: true, linecolor: "#66707d" };
    const spike = { showspikes: true, spikethickness: 1, spikedash: "dot", spikecolor: "#66707d" };
    const title = `${this.pairs.sides[side === "x" ? 1 : 0]}, in ${this.controls("order").value} order`;
    let ticks = order.groups
      .map(([name, from, to]) => [Math.max(from, start), Math.min(to, stop), name])
      .filter(([from, to]) => to - from >= (stop - start) / 40);
    const zoomed = stop - start < this.pairs.count;
    if (stop - start <= MOST_NAMED && (zoomed || !ticks.length)) {
      const inView = order.neurons.slice(start, stop);
      ticks = inView.map((neuron, n) => [start + n, start + n + 1, this.pairs.names[neuron]]);
    }
    const named = ticks.length && {
      tickvals: ticks.map(([from, to]) => (from + to + 1) / 2),
      ticktext: ticks.map(([, , name]) => plain(name.length > 16 ? `${name.slice(0, 15)}…` : name)),
    };
    return axis(title, { ...frame, ...spike, ...named, automargin: Boolean(named) });
  }

  heatmap(order) {
    const { pairs } = this;
    const calledOnly = this.controls("called").checked;
    const [rows, columns] = [this.blocks("y", order), this.blocks("x", order)];
    const [dy, dx] = [rows[0].length, columns[0].length];
    this.cells = rows.map((row) => columns.map((column) => pairs.strongest(row, column, calledOnly)));
    this.element.querySelector(".pooling").textContent =
      dx * dy > 1 ? `Each cell shows the strongest of ${dy} × ${dx} pairs; zoom in for all.` : "";
    const shown = (pair) => (calledOnly && !pairs.isCalled(pair) ? 0 : pairs.value(pair));
    return {
      type: "heatmap",
      z: this.cells.map((row) => row.map(shown)),
      x0: this.spans.x[0] + (dx + 1) / 2,
      y0: this.spans.y[0] + (dy + 1) / 2,
      dx,
      dy,
      zmin: -pairs.limit,
      zmax: pairs.limit,
      colorscale: pairs.colours.map((colour, n) => [n / (pairs.colours.length - 1), colour]),
      colorbar: { title: { text: plain(pairs.label), side: "right" }, thickness: 12, outlinewidth: 0, exponentformat: "power" },
      hoverinfo: "none",
    };
  }

  draw() {
    const order = this.pairs.orders[this.controls("order").value];
    const line = { color: "#66707d", width: 0.6 };
    const shapes = order.groups.slice(1).flatMap(([, start]) => [
      { type: "line", line, x0: start + 0.5, x1: start + 0.5, y0: 0, y1: 1, yref: "paper" },
      { type: "line", line, y0: start + 0.5, y1: start + 0.5, x0: 0, x1: 1, xref: "paper" },
    ]);
    const [xaxis, yaxis] = ["x", "y"].map((side) => this.sideAxis(side, order));
    const layout = { xaxis, yaxis, shapes, margin: { l: 60, r: 120, t: 28, b: 50 } };
    return draw(this.plot, [this.heatmap(order)], layout, { doubleClick: false });
  }
}

document.querySelectorAll(".matrix").forEach(async (element) => {
  const data = readData(element, "matrix");
  const arrays = await Promise.all([data.levels, data.called].map(inflate));
  await new MatrixView(element, new Pairs(data, ...arrays, readData(element, "exact"))).start();
});
