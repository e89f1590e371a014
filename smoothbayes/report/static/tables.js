// Sorting and filtering for each `.listing`, which sends a "filtered" event when its rows change.
"use strict";

const collator = new Intl.Collator("en", { numeric: true });

function sortRows(table, heading) {
  const numeric = heading.classList.contains("number");
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const keyed = [...table.tBodies[0].rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: numeric ? cell.dataset.value : cell.textContent.trim() };
  });
  const compare = numeric ? (a, b) => a - b : collator.compare;
  const emptyLast = (a, b) => (a === "") - (b === "");
  keyed.sort((a, b) => emptyLast(a.key, b.key) || direction * compare(a.key, b.key));
  table.tBodies[0].replaceChildren(...keyed.map(({ row }) => row));
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
}

function filterRows(listing) {
  const words = listing.querySelector("[type=search]").value.toLowerCase().split(/\s+/);
  const menus = [...listing.querySelectorAll("[data-filter]")].filter((menu) => menu.value);
  const rows = [...listing.querySelectorAll("tbody tr")];
  for (const row of rows) {
    const labels = [...row.querySelectorAll("td:not(.number)")].map((cell) => cell.textContent);
    const text = labels.join(" ").toLowerCase();
    row.hidden =
      !words.every((word) => text.includes(word)) ||
      !menus.every((menu) => row.dataset[menu.dataset.filter] === menu.value);
  }
  const shown = rows.filter((row) => !row.hidden).length;
  listing.querySelector("output").textContent = `${shown} of ${rows.length} shown`;
  listing.dispatchEvent(new Event("filtered"));
}

for (const listing of document.querySelectorAll(".listing")) {
  const table = listing.querySelector("table");
  for (const heading of table.tHead.rows[0].cells) {
    heading.addEventListener("click", () => sortRows(table, heading));
  }
  listing.querySelector(".controls").addEventListener("input", () => filterRows(listing));
  filterRows(listing);
}
