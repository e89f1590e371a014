// The index's plot of effects between areas. Sessions are averaged within each animal first.
"use strict";

const MOST_AREA_PAIRS = 24; // more leave no room for each one's animals
const measures = readData(document.querySelector("#effects"), "effects");
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

function standardError(values) {
  const centre = mean(values);
  return Math.sqrt(mean(values.map((value) => (value - centre) ** 2)) / (values.length - 1));
}

// One entry for each shown session and pair of areas.
function effectsOf(measure, by) {
  const link = measure.directed ? "→" : "↔";
  return shownRows()
    .filter((row) => row.analysis === measure.analysis && Object.hasOwn(measure.sessions, row.session))
    .flatMap((row) =>
      measure.sessions[row.session].map(([source, target, value]) => ({
        areas: [source, target],
        pair: source === target ? `within ${source}` : `${source} ${link} ${target}`,
        session: row.session,
        animal: row.subject || null,
        // Species are never averaged, whatever else splits the animals.
        group: [by && (row[by] || NOT_GIVEN), row.species].filter(Boolean).join(", ") || "animals",
        value,
      })),
    );
}

// Fill the menu with the areas at hand, and give the one that is chosen.
function chooseArea(menu, effects) {
  const chosen = menu.value;
  const areas = [...new Set(effects.flatMap((effect) => effect.areas))].sort(collator.compare);
  menu.replaceChildren(new Option("all", ""), ...areas.map((area) => new Option(area, area)));
  menu.value = areas.includes(chosen) ? chosen : "";
  return menu.value;
}

// The pairs of areas that the most animals have, in the order of their names.
function commonestPairs(byPair) {
  const animals = (effects) => new Set(effects.map((effect) => effect.animal ?? effect.session)).size;
  const counted = [...byPair].map(([pair, effects]) => [pair, animals(effects)]);
  const commonest = counted.sort((a, b) => b[1] - a[1]).slice(0, MOST_AREA_PAIRS);
  return commonest.map(([pair]) => pair).sort(collator.compare);
}

// The traces of one group: its animals, and their means.
function groupTraces(name, effects, pairs, series, seriesCount) {
  const shared = { mode: "markers", cliponaxis: false, legendgroup: name, hovertemplate: "%{text}<br>%{y}<extra></extra>" };
  const animals = { ...shared, name: plain(name), marker: markerOf(series), x: [], y: [], text: [] };
  const marker = { ...markerOf(series), symbol: "diamond", size: 12, opacity: 1, line: { width: 1.5 } };
  const error_y = { array: [], color: marker.color };
  const means = { ...shared, marker, error_y, showlegend: false, x: [], y: [], text: [] };
  const add = (trace, x, y, text) => ["x", "y", "text"].forEach((key, n) => trace[key].push([x, y, plain(text)][n]));
  const width = 0.7 / seriesCount;
  for (const [pair, members] of groupBy(effects, (effect) => effect.pair)) {
    const centre = pairs.indexOf(pair) + spread(series, seriesCount, 0.7);
    const byAnimal = [...groupBy(members.filter(({ animal }) => animal), ({ animal }) => animal)];
    const values = byAnimal.map(([, own]) => mean(own.map((effect) => effect.value)));
    byAnimal.forEach(([animal, own], n) => {
      const x = centre + spread(n, values.length, 0.4 * width);
      add(animals, x, values[n], `Subject: ${animal}\nSessions: ${own.length}`);
    });
    for (const { session, value } of members.filter(({ animal }) => !animal)) {
      add(animals, centre - 0.3 * width, value, `Session ${session}, which names no subject`);
    }
    if (values.length > 1) {
      add(means, centre + 0.3 * width, mean(values), `Mean of ${values.length} animals`);
      error_y.array.push(standardError(values));
    }
  }
  return [animals, means];
}

function drawEffects(section, control) {
  const measure = measures[control("measure").selectedIndex];
  const all = effectsOf(measure, control("by").value);
  const area = chooseArea(control("area"), all);
  const byPair = groupBy(all.filter(({ areas }) => !area || areas.includes(area)), ({ pair }) => pair);
  const pairs = commonestPairs(byPair);
  const effects = pairs.flatMap((pair) => byPair.get(pair));
  const groups = [...groupBy(effects, (effect) => effect.group)];
  const traces = groups.flatMap(([name, own], n) => groupTraces(name, own, pairs, n, groups.length));
  draw(section.querySelector(".plot"), traces, {
    showlegend: groups.length > 1,
    xaxis: categoryAxis("Areas", pairs),
    yaxis: axis(`Mean ${measure.effect}\n(${measure.units.replace(" per ", "\nper ")})`, { rangemode: "tozero" }),
  }, {
    file: `${measure.analysis}-${measure.effect}-by-areas`,
    empty: "No pooled row that the filters\nlet through has this effect.",
  });
  const notes = [
    pairs.length < byPair.size && `These are the ${pairs.length} commonest of ${byPair.size} pairs of areas. Choose an area to see others.`,
    effects.some(({ animal }) => !animal) && "Sessions that name no subject are points of their own, and are left out of the means. Name their subjects in a sample sheet.",
  ];
  section.querySelector(".note").textContent = notes.filter(Boolean).join(" ");
}

keepDrawn(document.querySelector("#effects"), drawEffects);
