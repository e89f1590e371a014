// What the interactive plots share.
"use strict";

// Okabe and Ito's palette. Symbols differ too, so that no reader depends on colour alone.
const COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000"];
const SYMBOLS = ["circle", "square", "triangle-up", "triangle-down", "cross", "x"];

function markerOf(series) {
  const [color, symbol] = [COLOURS, SYMBOLS].map((list) => list[series % list.length]);
  return { color, symbol, size: 8, opacity: 0.75 };
}

function readData(parent, name) {
  return JSON.parse(parent.querySelector(`script[data-name=${name}]`).textContent);
}

// Plotly reads some HTML and TeX in its labels, and a user's text must stay text.
function plain(text) {
  const entities = { "&": "&amp;", "<": "&lt;", ">": "&gt;", $: "&#36;", "\n": "<br>" };
  return String(text).replace(/[&<>$\n]/g, (character) => entities[character]);
}

function rounded(value, digits) {
  return String(Number(value.toPrecision(digits))).replace("-", "−");
}

function axis(title, more = {}) {
  const look = { gridcolor: "#eceff3", zerolinecolor: "#9aa3ae", exponentformat: "power", ticks: "outside" };
  return { title: { text: plain(title), standoff: 8 }, ...look, ...more };
}

// Categories lie at 0, 1, 2..., so that points can spread around them.
function categoryAxis(title, names) {
  const every = Math.ceil(names.length / 50);
  const tickvals = [...names.keys()].filter((place) => place % every === 0);
  const ticktext = tickvals.map((place) => plain(names[place]));
  const range = [-0.6, names.length - 0.4];
  return axis(title, { tickvals, ticktext, range, showgrid: false, zeroline: false, automargin: true });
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

function draw(plot, traces, layout, config = {}) {
  const { fontFamily: family, color } = getComputedStyle(plot);
  const look = { font: { family, color, size: 12 }, margin: { l: 95, r: 20, t: 28, b: 50 } };
  return Plotly.react(plot, traces, { ...look, hovermode: "closest", ...layout }, {
    responsive: true,
    displaylogo: false,
    showTips: false,
    modeBarButtons: [["zoom2d", "pan2d", "toImage"]],
    toImageButtonOptions: { format: "svg" },
    ...config,
  });
}
