// What stands behind a pair: its row of the table, its correlogram and its filter.
"use strict";

// The data, the fitted model, and the model without the pair's coupling.
const LINES = [
  { shape: "hvh", color: COLOURS[0], width: 1.4 },
  { color: COLOURS[5], width: 2 },
  { color: "#66707d", width: 1.2, dash: "dot" },
];

// The (pairs, lags) values that report/edges.py packs, each pair on a scale of its own.
async function unpacked(packed) {
  const levels = new Uint8Array((await inflate(packed.levels)).buffer);
  const lags = levels.length / packed.scales.length;
  return (pair) => {
    const [least, step] = packed.scales[pair];
    return Array.from(levels.subarray(pair * lags, (pair + 1) * lags), (n) => (n ? least + (n - 1) * step : null));
  };
}

async function drawCurves(plot, curves, pair, file) {
  const traces = curves.lines.map(async (line, n) => ({
    name: line.name,
    x: curves.milliseconds,
    y: (await (line.read ??= unpacked(line)))(pair),
    mode: "lines",
    line: LINES[n],
    hovertemplate: "%{x} ms: %{y:.3~g}<extra></extra>",
  }));
  const layout = {
    showlegend: true,
    xaxis: axis("Lag of the target after the source (ms)"),
    yaxis: axis(curves.label, { rangemode: "tozero" }),
  };
  const empty = "No spike or frame of this pair lies\nfar enough inside the observed time.";
  return draw(plot, await Promise.all(traces), layout, { file: `${file}-${curves.name}`, empty });
}

class Evidence {
  constructor(element, pairs) {
    Object.assign(this, { element, pairs, panel: element.querySelector(".pair"), ...readData(element, "curves") });
    this.listing = element.querySelector(".listing");
    this.part = (name) => this.panel.querySelector(`.${name}`);
    this.part("close").addEventListener("click", () => this.float(null));
    addEventListener("keydown", ({ key }) => key === "Escape" && this.float(null));
    addEventListener("beforeprint", () => this.float(null), { capture: true });
    this.listing?.addEventListener("focusin", ({ target }) => this.showRow(target.closest("[data-pair]")));
    this.listing?.addEventListener("click", ({ target }) => this.bringNear(target.closest("[data-pair]")));
    this.listing?.addEventListener("filtered", () => this.showFound());
  }

  // The address may name a pair by its rows, as the links of a tracked network do.
  start() {
    const rows = recalled(this.element, "pair");
    const pair = rows && this.pairs.pairOfRows(rows);
    return pair ? this.open(pair, "right") : this.showFound();
  }

  open(pair, side) {
    this.float(side);
    return this.show(pair);
  }

  // In a narrow window the panel lies below the table, where a click would seem to do nothing.
  bringNear(row) {
    const below = this.panel.getBoundingClientRect().top >= this.listing.getBoundingClientRect().bottom;
    if (row && below) this.float("right");
  }

  showRow(row) {
    return row && this.show(this.pairs.pairOfRows(row.dataset.pair));
  }

  // A pair that was typed is shown even if it is no edge. Otherwise the first row is.
  showFound() {
    const ends = endsOf(this.listing?.querySelector("[type=search]").value.trim() ?? "");
    const typed = ends && this.pairs.pairOfNames(ends);
    return typed ? this.show(typed) : this.showRow(this.listing?.querySelector("[data-pair]:not([hidden])"));
  }

  // Over the page, on the given side, or with null back in its place.
  float(side) {
    if (side) for (const other of document.querySelectorAll("[data-floating] .close")) other.click();
    if (side) this.panel.dataset.floating = side;
    else if (this.panel.dataset.floating) {
      delete this.panel.dataset.floating;
      remember(this.element, "pair", null);
    }
    for (const plot of this.panel.querySelectorAll(".js-plotly-plot")) fit(plot);
  }

  async show(pair) {
    const ends = this.pairs.ends(pair);
    const rows = ends.map((end) => this.pairs.rows[end]);
    const names = ends.map((end) => this.pairs.names[end]);
    const [title, ...summary] = this.pairs.describe(pair).split("\n");
    const row = this.listing?.querySelector(`[data-pair="${rows.join(" ")}"]`);
    this.listing?.querySelector("[aria-current]")?.removeAttribute("aria-current");
    row?.setAttribute("aria-current", "true");
    this.panel.hidden = false;
    this.part("title").textContent = title;
    this.part("summary").textContent = row ? "" : `${summary.join(", and ").replace(/^./, (letter) => letter.toUpperCase())}.`;
    const reason = this.pairs.reasons.get(pair);
    if (reason) this.part("summary").append(` ${reason.meaning}`);
    if (this.panel.dataset.floating) remember(this.element, "pair", rows.join(" "));
    this.part("row").replaceChildren(...(row ? this.facts(row) : []));
    for (const meaning of this.panel.querySelectorAll("[data-meaning]")) {
      meaning.hidden = !row?.querySelector(`[data-flag="${meaning.dataset.meaning}"]`);
    }
    const file = fileName(`${this.panel.dataset.file}-${names.join("-")}`);
    this.part("names").textContent = names.map((name) => (/^(0|[1-9]\d*)$/.test(name) ? name : JSON.stringify(name))).join(", ");
    this.part("saved").textContent = file;
    const place = this.held.indexOf(rows.join(" "));
    this.part("curves").hidden = place < 0;
    this.part("missing").hidden = place >= 0;
    if (place < 0) return;
    const plots = this.panel.querySelectorAll(".plot");
    await Promise.all(this.kinds.map((curves, n) => drawCurves(plots[n], curves, place, file)));
    this.panel.dataset.drawn = rows.join(" ");
  }

  // The row's numbers, each under its heading.
  facts(row) {
    const headings = this.listing.querySelector("thead tr").cells;
    return [...row.querySelectorAll(".number")].map((cell) => {
      const fact = document.createElement("div");
      fact.title = headings[cell.cellIndex].title;
      fact.appendChild(document.createElement("dt")).textContent = headings[cell.cellIndex].textContent;
      fact.appendChild(document.createElement("dd")).textContent = cell.textContent;
      return fact;
    });
  }
}
