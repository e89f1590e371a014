// The zoomable matrix. Only the part in view is drawn, in at most MOST_CELLS cells a side.
"use strict";

const MOST_CELLS = 400; // so that each has a pixel, even in a narrow window
const LETTER_PIXELS = 7.5; // the width of a digit in the ticks' type
const LONGEST_NAME = 12; // letters of a tick: more would crowd out the matrix
const RING_PIXELS = 9; // large enough to click
const LEAST_CELL_PIXELS = 4; // a smaller cell is hard to see or to hit, so an edge gets a ring
const MOST_RINGS = 300; // more would hide the matrix
const COLOUR_BAR_PIXELS = 90; // with its ticks and a label of two lines

// The values that report/matrix.py packs: each is a signed step on a logarithmic scale.
class Pairs {
  constructor(data, [levels, called, ...gaps], exact) {
    Object.assign(this, data, { levels, called, count: data.names.length, reasons: new Map() });
    data.barred.forEach((reason, n) => {
      let pair = 0;
      for (const gap of new Uint32Array(gaps[n].buffer)) this.reasons.set((pair += gap), reason);
    });
    this.exact = new Map(exact.map(([source, target, ...value]) => [`${source} ${target}`, value]));
  }

  isCalled(pair) {
    return (this.called[pair >> 3] >> (pair & 7)) & 1;
  }

  value(pair) {
    const level = this.levels[pair];
    return Math.sign(level) * this.least * this.ratio ** (Math.abs(level) - 1);
  }

  // An edge comes before any pair that is none, or a click on its cell would miss it.
  strongest(sources, targets) {
    let [best, most] = [sources[0] * this.count + targets[0], 0];
    for (const source of sources) {
      for (const target of targets) {
        const pair = source * this.count + target;
        const rank = (this.isCalled(pair) << 8) + Math.abs(this.levels[pair]);
        if (rank > most) [best, most] = [pair, rank];
      }
    }
    return best;
  }

  // The places of a pair's neurons. Without a direction, in the order of the tables.
  ends(pair) {
    const ends = [Math.floor(pair / this.count), pair % this.count];
    return this.directed ? ends : ends.toSorted((a, b) => a - b);
  }

  // Null unless these are the places of two different neurons.
  pairOf([source, target]) {
    return source < 0 || target < 0 || source === target ? null : source * this.count + target;
  }

  pairOfRows(rows) {
    return this.pairOf(rows.split(" ").map((row) => this.rows.indexOf(Number(row))));
  }

  pairOfNames(names) {
    return this.pairOf(names.map((name) => this.names.indexOf(name)));
  }

  describe(pair) {
    const ends = this.ends(pair);
    const names = ends.map((end) => this.names[end] + (this.areas ? ` (${this.areas[end]})` : ""));
    if (ends[0] === ends[1]) return `${names[0]} with itself, which is never an edge`;
    const exact = this.exact.get(ends.map((end) => this.rows[end]).join(" "));
    let size = `about ${rounded(this.value(pair), 2)}`;
    if (exact) size = `${rounded(exact[0], 3)} ± ${rounded(exact[1], 2)}`;
    else if (!this.levels[pair]) size = "too faint to draw";
    const reason = this.reasons.get(pair);
    const verdict = this.isCalled(pair) ? "significant" : reason ? `no edge (${reason.name})` : "not significant";
    return `${names.join(this.directed ? " → " : " ↔ ")}\n${this.name} ${size}\n${verdict}`;
  }
}

class MatrixView {
  constructor(element, pairs, evidence) {
    Object.assign(this, { element, pairs, evidence, plot: element.querySelector(".plot") });
    this.longest = Math.min(Math.max(...pairs.names.map((name) => name.length)), LONGEST_NAME);
    this.readout = element.querySelector(".readout");
    this.controls = (name) => element.querySelector(`[name=${name}]`);
  }

  async start() {
    await this.zoomOut();
    this.plot.redraw = () => this.draw();
    this.plot.on("plotly_click", ({ points, event }) => this.open(this.pairAt(points[0]), event));
    this.plot.on("plotly_relayout", (change) => this.follow(change));
    this.plot.on("plotly_doubleclick", () => this.zoomOut());
    this.plot.on("plotly_hover", ({ points, event }) => this.point(this.pairAt(points[0]), event));
    this.plot.on("plotly_unhover", () => (this.readout.hidden = true));
    this.controls("order").addEventListener("input", () => this.zoomOut());
    this.controls("reset").addEventListener("click", () => this.zoomOut());
    this.controls("called").addEventListener("input", () => this.draw());
  }

  // The pair of a ring, or of a cell.
  pairAt({ customdata, pointIndex }) {
    return customdata ?? this.cells[pointIndex[0]][pointIndex[1]];
  }

  // Beside the matrix if there is room, and otherwise on the far side from the cell.
  open(cell, { clientX }) {
    const pair = this.pairs.pairOf(this.pairs.ends(cell));
    if (pair === null) return;
    this.readout.hidden = true;
    this.evidence.open(pair, "right");
    const covered = this.evidence.panel.getBoundingClientRect().left < this.plot.getBoundingClientRect().right;
    if (covered && clientX > innerWidth / 2) this.evidence.open(pair, "left");
  }

  point(pair, { clientX, clientY }) {
    this.readout.textContent = this.pairs.describe(pair);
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

  // Ticks name neurons at every zoom: each one if there is room, and otherwise every nth.
  sideAxis(side, order, pixels) {
    const [start, stop] = this.spans[side];
    const range = side === "x" ? [start + 0.5, stop + 0.5] : [stop + 0.5, start + 0.5];
    const frame = { range, showgrid: false, zeroline: false, mirror: true, linecolor: "#66707d" };
    const spike = { showspikes: true, spikethickness: 1, spikedash: "dot", spikecolor: "#66707d" };
    const every = Math.ceil(((stop - start) * TICK_PIXELS) / pixels);
    const places = Array.from({ length: Math.ceil((stop - start) / every) }, (_, n) => start + n * every);
    const names = places.map((place) => shortened(this.pairs.names[order.neurons[place]], LONGEST_NAME));
    const crowded = side === "x" && (this.longest + 1) * LETTER_PIXELS > (every * pixels) / (stop - start);
    const ticks = { tickvals: places.map((place) => place + 1), ticktext: names.map(plain), tickangle: crowded ? -90 : 0 };
    const title = `${this.pairs.sides[side === "x" ? 1 : 0]}, in ${this.controls("order").value} order`;
    return axis(title, { ...frame, ...spike, ...ticks, automargin: false });
  }

  // Areas or probes are named along the top and the right, where their names fit.
  groupLabels(side, order, pixels) {
    const [start, stop] = this.spans[side];
    return order.groups.flatMap(([name, first, last]) => {
      const [from, to] = [Math.max(first, start), Math.min(last, stop)];
      const letters = Math.floor((pixels * (to - from)) / (stop - start) / LETTER_PIXELS);
      if (letters < Math.min(name.length, 3)) return [];
      const middle = (from + to + 1) / 2;
      const place = side === "x" ? { x: middle, y: 1, yref: "paper", yanchor: "bottom" } : { y: middle, x: 1, xref: "paper", xanchor: "left", textangle: 90 };
      return [{ ...place, text: plain(shortened(name, letters)), hovertext: plain(name), showarrow: false }];
    });
  }

  heatmap(order) {
    const { pairs } = this;
    const calledOnly = this.controls("called").checked;
    const [rows, columns] = [this.blocks("y", order), this.blocks("x", order)];
    const [dy, dx] = [rows[0].length, columns[0].length];
    this.cells = rows.map((row) => columns.map((column) => pairs.strongest(row, column)));
    const shown = (pair) => (calledOnly && !pairs.isCalled(pair) ? 0 : pairs.value(pair));
    const z = this.cells.map((row) => row.map(shown));
    return {
      type: "heatmap",
      z,
      x0: this.spans.x[0] + (dx + 1) / 2,
      y0: this.spans.y[0] + (dy + 1) / 2,
      dx,
      dy,
      zmin: -pairs.limit,
      zmax: pairs.limit,
      colorscale: pairs.colours.map((colour, n) => [n / (pairs.colours.length - 1), colour]),
      colorbar: { orientation: "h", y: 0, yref: "container", yanchor: "bottom", thickness: 10, nticks: 5, tickangle: 0, outlinewidth: 0, exponentformat: "power", title: { text: plain(pairs.label), side: "bottom", font: { size: 11 } } },
      hoverinfo: "none",
    };
  }

  rings({ x0, y0, dx, dy }, room) {
    const rings = { x: [], y: [], customdata: [] };
    if (Math.min(room.y / this.cells.length, room.x / this.cells[0].length) >= LEAST_CELL_PIXELS) return [];
    this.cells.forEach((pairs, row) => pairs.forEach((pair, column) => {
      if (!this.pairs.isCalled(pair)) return;
      rings.x.push(x0 + column * dx);
      rings.y.push(y0 + row * dy);
      rings.customdata.push(pair);
    }));
    if (!rings.x.length || rings.x.length > MOST_RINGS) return [];
    const color = rings.customdata.map((pair) => this.pairs.colours.at(this.pairs.levels[pair] < 0 ? 1 : -2));
    const marker = { symbol: "circle-open", size: RING_PIXELS, color };
    return [{ ...rings, marker, mode: "markers", cliponaxis: false, hoverinfo: "none", showlegend: false }];
  }

  explain({ z, dx, dy }, ringed) {
    const wanted = this.controls("called").checked ? "significant" : "strong enough to draw";
    const notes = [
      dx * dy > 1 && `Each cell shows the strongest of ${dy} × ${dx} pairs, and an edge before any other; zoom in for all.`,
      ringed && "Rings mark the significant pairs.",
      !z.some((row) => row.some(Boolean)) && `This view is blank, as no pair in it is ${wanted}.`,
    ];
    this.element.querySelector(".pooling").textContent = notes.filter(Boolean).join(" ");
  }

  draw() {
    const order = this.pairs.orders[this.controls("order").value];
    const line = { color: "#66707d", width: 0.6 };
    const shapes = order.groups.slice(1).flatMap(([, start]) => [
      { type: "line", line, x0: start + 0.5, x1: start + 0.5, y0: 0, y1: 1, yref: "paper" },
      { type: "line", line, y0: start + 0.5, y1: start + 0.5, x0: 0, x1: 1, xref: "paper" },
    ]);
    const names = 36 + this.longest * LETTER_PIXELS;
    const margin = { l: names, r: 24, t: 46, b: names + COLOUR_BAR_PIXELS };
    const room = { x: this.plot.clientWidth - margin.l - margin.r, y: this.plot.clientHeight - margin.t - margin.b };
    const [xaxis, yaxis] = ["x", "y"].map((side) => this.sideAxis(side, order, room[side]));
    const annotations = ["x", "y"].flatMap((side) => this.groupLabels(side, order, room[side]));
    const layout = { xaxis, yaxis, shapes, annotations, hoverdistance: RING_PIXELS / 2, margin: { ...margin, autoexpand: false } };
    const heatmap = this.heatmap(order);
    const rings = this.rings(heatmap, room);
    this.explain(heatmap, rings.length > 0);
    return draw(this.plot, [heatmap, ...rings], layout, { doubleClick: false, file: this.element.dataset.file });
  }
}

document.querySelectorAll(".matrix").forEach(async (element) => {
  const data = readData(element, "matrix");
  const arrays = await Promise.all([data.levels, data.called, ...data.barred.map(({ gaps }) => gaps)].map(inflate));
  const pairs = new Pairs(data, arrays, readData(element, "exact"));
  const evidence = new Evidence(document.getElementById(element.dataset.evidence), pairs);
  await Promise.all([new MatrixView(element, pairs, evidence).start(), evidence.start()]);
  element.dataset.ready = "";
});
