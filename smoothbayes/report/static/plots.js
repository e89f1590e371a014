// What the interactive plots share.
"use strict";

// Okabe and Ito's palette. Symbols differ too, so that no reader depends on colour alone.
const COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000"];
const SYMBOLS = ["circle", "square", "triangle-up", "triangle-down", "cross", "x"];
const TICK_PIXELS = 16; // a line of text, and so the least distance between two ticks' labels
const PRINTED_WIDTH = 680; // pixels that fit between the margins of A4 and of Letter

function markerOf(series) {
  const [color, symbol] = [COLOURS, SYMBOLS].map((list) => list[series % list.length]);
  return { color, symbol, size: 8, opacity: 0.75 };
}

function readData(parent, name) {
  return JSON.parse(parent.querySelector(`script[data-name=${name}]`).textContent);
}

async function inflate(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Int8Array(await new Response(stream).arrayBuffer());
}

// Plotly reads some HTML and TeX in its labels, and a user's text must stay text.
function plain(text) {
  const entities = { "&": "&amp;", "<": "&lt;", ">": "&gt;", $: "&#36;", "\n": "<br>" };
  return String(text).replace(/[&<>$\n]/g, (character) => entities[character]);
}

function rounded(value, digits) {
  return String(Number(value.toPrecision(digits))).replace("-", "−");
}

function shortened(text, most) {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}

function axis(title, more = {}) {
  const look = { gridcolor: "#eceff3", zerolinecolor: "#9aa3ae", exponentformat: "power", ticks: "outside", automargin: true };
  return { title: { text: plain(title), standoff: 8 }, ...look, ...more };
}

// Categories lie at 0, 1, 2..., so that points can spread around them.
function categoryAxis(title, names) {
  const room = Math.min(innerWidth, PRINTED_WIDTH) - 130;
  const every = Math.ceil((names.length * TICK_PIXELS) / room);
  const tickvals = [...names.keys()].filter((place) => place % every === 0);
  const ticktext = tickvals.map((place) => plain(shortened(names[place], 28)));
  const range = [-0.6, names.length - 0.4];
  const autotickangles = [0, -45, -90]; // a label that slants to the right is dropped at the edge
  return axis(title, { tickvals, ticktext, range, autotickangles, showgrid: false, zeroline: false });
}

// An offset within ±width/2 for the nth of `count` points that share a place.
function spread(nth, count, width) {
  return ((nth + 0.5) / count - 0.5) * width;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return new Map([...groups].sort(([a], [b]) => collator.compare(a, b)));
}

function fileName(text) {
  return text.replace(/[^\p{L}\p{N}_-]+/gu, "-");
}

// `file` names the saved figure, and `empty` says why there may be nothing to draw.
function draw(plot, traces, layout, { file, empty = "The filters above leave nothing to draw.", ...config }) {
  const { fontFamily: family, color } = getComputedStyle(plot);
  const look = {
    font: { family, color, size: 12 },
    margin: { l: 60, r: 20, t: 28, b: 50 },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
    hovermode: "closest",
    width: plot.clientWidth,
    height: plot.clientHeight,
  };
  if (!traces.some((trace) => trace.z || trace.y?.some(Number.isFinite))) {
    const reason = { text: plain(empty), showarrow: false, xref: "paper", yref: "paper", x: 0.5, y: 0.5 };
    layout = { xaxis: { visible: false }, yaxis: { visible: false }, annotations: [reason] };
  }
  resizing.observe(plot);
  return Plotly.react(plot, traces, { ...look, ...layout }, {
    displaylogo: false,
    showTips: false,
    modeBarButtons: [["zoom2d", "pan2d", "toImage"]],
    toImageButtonOptions: { format: "svg", filename: fileName(file) },
    ...config,
  });
}

// A plot whose drawing depends on its size sets its own `redraw`.
function fit(plot) {
  const [width, height] = [plot.clientWidth, plot.clientHeight];
  if (!width || (width === plot.layout.width && height === plot.layout.height)) return;
  if (plot.redraw) plot.redraw();
  else Plotly.relayout(plot, { width, height });
}

const resizing = new ResizeObserver((changes) => changes.forEach(({ target }) => fit(target)));

// No script runs while the pages are laid out, so the plots take the paper's width beforehand.
// A pair's plots already fit. Widened, their legends would reflow and land on the curves.
for (const [event, width] of [["beforeprint", `${PRINTED_WIDTH}px`], ["afterprint", ""]]) {
  addEventListener(event, () => {
    for (const plot of document.querySelectorAll(".js-plotly-plot:not(.pair *)")) {
      plot.style.width = width;
      fit(plot);
    }
  });
}
