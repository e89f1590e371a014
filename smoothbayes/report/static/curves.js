// The correlogram and the filter behind the edge that is chosen in a table.
"use strict";

function drawCurve(plot, curves, edge) {
  const [x, y] = [curves.milliseconds, curves.values[edge]];
  const trace = {
    x,
    y,
    mode: "lines",
    line: { shape: "hvh", color: COLOURS[0], width: 1.8 },
    hovertemplate: "%{x} ms: %{y}<extra></extra>",
  };
  draw(plot, [trace], {
    title: { text: curves.title, x: 0.5, font: { size: 13 } },
    xaxis: axis("Lag of the target after the source (ms)"),
    yaxis: axis(curves.label, { rangemode: "tozero" }),
  });
}

for (const element of document.querySelectorAll(".edges")) {
  const kinds = readData(element, "curves");
  const plots = element.querySelectorAll(".curves .plot");
  const choose = (row) => {
    if (!row) return;
    element.querySelector("[aria-current]")?.removeAttribute("aria-current");
    row.setAttribute("aria-current", "true");
    const [rank, first, second] = [...row.cells].map((cell) => cell.textContent);
    element.querySelector(".curves h4").textContent = `Edge ${rank}: source ${first}, target ${second}`;
    kinds.forEach((curves, n) => drawCurve(plots[n], curves, Number(row.dataset.curve)));
  };
  element.addEventListener("focusin", ({ target }) => choose(target.closest("[data-curve]")));
  choose(element.querySelector("[data-curve]"));
}
