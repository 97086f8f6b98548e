// The map of affordances and policy. Its data is made by option_map.py.

const FILLS = [
  "#a6cee3", "#fdbf6f", "#b2df8a", "#fbb4ae", "#cab2d6", "#ffee99",
  "#8dd3c7", "#e5c494", "#f4cae4", "#b3b3e6", "#d9e6a3", "#d0d0d0",
];
const POLICY = "policy";
const COUNT = "count";

function escaped(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function node(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

async function readMap({ packed }) {
  const map = await (await unpack(packed)).json();
  if (map.bits) map.bits = new Uint8Array(await (await unpack(map.bits)).arrayBuffer());
  return map;
}

function affords(map, state, column) {
  const width = Math.ceil(map.options.length / 8);
  return (map.bits[state * width + (column >> 3)] >> (7 - (column & 7))) & 1;
}

// The state in each cell, in one situation.
function statesOf(map, situation) {
  const states = new Map();
  map.situation.forEach((each, state) => each === situation && states.set(map.cell[state], state));
  for (const cell of map.solid) states.delete(cell);
  return states;
}

// Keeps the choice if the new entries have it, so that runs can be compared in one view.
function offer(select, entries, fallback) {
  const before = select.selectedOptions[0]?.text;
  select.replaceChildren(...entries.map(([value, text]) => new Option(text, value)));
  select.value = entries.find(([, text]) => text === before)?.[0] ?? fallback;
  select.parentElement.hidden = entries.length < 2;
}

function offerChoices(map, { situation, view }) {
  const apart = (marks) => new Set(marks.map(([, cell]) => cell)).size === marks.length;
  offer(situation, [...map.situation_names.entries()], Math.max(0, map.situation_marks.findIndex(apart)));
  const views = [[POLICY, "the option that the policy takes"], [COUNT, "how many options are affordable"]];
  const options = map.options.map((option, column) => [column, `where ${map.names[option]} is affordable`]);
  offer(view, map.bits ? [...views, ...options] : views, POLICY);
}

// How a view shows a state: a value on a scale of colours, and a label. `key` explains colours.
function lookOf(map, view, states) {
  const flat = (fills) => ({
    zmin: -0.5,
    zmax: fills.length - 0.5,
    colorscale: fills.flatMap((fill, n) => [[n / fills.length, fill], [(n + 1) / fills.length, fill]]),
  });
  if (view === POLICY) {
    const all = [...new Set(map.choice)].sort((a, b) => a - b);
    const here = new Set([...states.values()].map((state) => map.choice[state]));
    const ranked = all.length <= FILLS.length ? all : all.filter((option) => here.has(option));
    const fill = new Map(ranked.map((option, rank) => [option, rank % FILLS.length]));
    return {
      value: (state) => fill.get(map.choice[state]),
      label: (state) => map.names[map.choice[state]],
      scale: flat(FILLS),
      key: ranked.filter((x) => here.has(x)).map((x) => [FILLS[fill.get(x)], map.names[x]]),
    };
  }
  if (view === COUNT) {
    const most = map.count.reduce((a, b) => Math.max(a, b));
    return {
      value: (state) => map.count[state],
      label: (state) => String(map.count[state]),
      scale: { zmin: 0, zmax: most, colorscale: [[0, "#f7fbff"], [1, "#6baed6"]] },
      key: [["#f7fbff", "none"], ["#6baed6", `${most}, the most in any state`]],
    };
  }
  return {
    value: (state) => affords(map, state, Number(view)),
    label: () => "",
    scale: flat(["#f1f3f5", FILLS[2]]),
    key: [[FILLS[2], "affordable"], ["#f1f3f5", "not affordable"]],
  };
}

// One line with gaps, which is far quicker to draw than thousands of markers.
function arrows({ x, y }, headings, pixels) {
  const size = Math.min(0.3, 11 / pixels);
  const shape = [[0, -1], [0, 1], null, [-0.6, 0.3], [0, 1], [0.6, 0.3], null]; // [right, forward]
  const points = headings.flatMap((degrees, n) => {
    const [sin, cos] = [Math.sin, Math.cos].map((of) => size * of((degrees * Math.PI) / 180));
    return shape.map((p) => p && [x[n] + p[0] * cos + p[1] * sin, y[n] + p[0] * sin - p[1] * cos]);
  });
  return {
    x: points.map((p) => p && p[0]), y: points.map((p) => p && p[1]), mode: "lines", hoverinfo: "skip",
    line: { color: "#3e4c59", width: pixels > 24 ? 1.6 : 0.8, simplify: false },
  };
}

function traces(map, states, look, pixels) {
  const grid = (of) => Array.from({ length: map.rows }, (_, y) =>
    Array.from({ length: map.columns }, (_, x) => {
      const state = states.get(y * map.columns + x);
      return state === undefined ? null : of(state);
    }));
  const at = (cells, down = 0) => ({
    x: cells.map((cell) => cell % map.columns),
    y: cells.map((cell) => Math.floor(cell / map.columns) + down),
    hoverinfo: "skip",
  });
  const gap = pixels > 16 ? 2 : 0;
  const describe = (state) =>
    `state ${state}<br>takes <b>${escaped(map.names[map.choice[state]])}</b><br>${map.count[state]} affordable`;
  const cells = [...states.keys()];
  const labels = cells.map((cell) => look.label(states.get(cell)));
  const labelled = pixels >= 40 && labels.every((label) => 6.5 * label.length < pixels);
  const moving = cells.filter((cell) => (map.heading[states.get(cell)] ?? null) !== null);
  return [
    {
      type: "heatmap", z: grid(look.value), text: grid(describe), ...look.scale, xgap: gap, ygap: gap,
      showscale: false, hoverongaps: false, hovertemplate: "%{text}<extra></extra>",
    },
    { ...at(labelled ? cells : [], 0.3), mode: "text", text: labels.map(escaped), textfont: { size: 11 } },
    arrows(at(moving), moving.map((cell) => map.heading[states.get(cell)]), pixels),
  ];
}

function square(map, cell, style) {
  const [x, y] = [cell % map.columns, Math.floor(cell / map.columns)];
  return { type: "rect", x0: x - 0.5, x1: x + 0.5, y0: y - 0.5, y1: y + 0.5, line: { width: 0 }, ...style };
}

function scenery(map, situation, pixels) {
  const line = { color: FONT.color, width: Math.max(2, Math.min(4, pixels / 12)) };
  const wall = (cell) => square(map, cell, { type: "line", x0: (cell % map.columns) + 0.5, line });
  const border = { type: "rect", x0: -0.5, x1: map.columns - 0.5, y0: -0.5, y1: map.rows - 0.5, line };
  const solid = map.solid.map((cell) => square(map, cell, { fillcolor: "#52606d" }));
  const labels = new Map();
  for (const [label, cell] of [...map.landmarks, ...map.situation_marks[situation]]) {
    if (cell !== null) labels.set(cell, [...(labels.get(cell) ?? []), escaped(label)]);
  }
  const annotations = [...labels].map(([cell, words]) => {
    const [x, y] = [cell % map.columns, Math.floor(cell / map.columns)];
    const [right, low] = [words.length > 1 && x > map.columns / 2, pixels < 30 && y > map.rows / 2];
    return {
      x: x + (right ? 0.48 : -0.48), y: y + (low ? 0.48 : -0.48), showarrow: false,
      xanchor: right ? "right" : "left", yanchor: low ? "bottom" : "top",
      text: [`<b>${words[0]}</b>`, ...words.slice(1)].join(" "), bgcolor: "#ffffffd9", font: { size: 11 },
    };
  });
  return { shapes: map.drawn ? [...solid, ...map.walls.map(wall), border] : [], annotations };
}

function describeState(map, state, cell) {
  const taken = map.choice[state];
  const chip = (option) => node("span", map.names[option], option === taken ? "option taken" : "option");
  const place = map.drawn ? `, row ${Math.floor(cell / map.columns)}, column ${cell % map.columns}` : "";
  return [
    node("h3", `State ${state}${place}`),
    node("p", "The policy takes"),
    chip(taken),
    node("p", `Affordable: ${map.count[state]}${map.bits ? "" : " (the set is too large to list here)"}`),
    ...(map.bits ? map.options.filter((_, column) => affords(map, state, column)).map(chip) : []),
  ];
}

function keyOf(map, look) {
  const entries = look.key.slice(0, FILLS.length).map(([fill, text]) => {
    const entry = node("span", text, "swatch");
    entry.style.setProperty("--fill", fill);
    return entry;
  });
  const more = look.key.length - entries.length;
  const hint = map.drawn ? "Arrows show where the policy's first step leads on average." : "The states lie in order along the rows.";
  return [
    ...entries,
    ...(more ? [node("span", `and ${more} more`)] : []),
    node("p", `After ${map.env_steps.toLocaleString("en")} steps. ${hint} Click a cell to see its options.`, "note"),
  ];
}

// Plotly's own click event names the last cell hovered over, which lags behind a quick mouse.
function cellAt(plot, map, { clientX, clientY }) {
  const box = plot.querySelector(".nsewdrag").getBoundingClientRect();
  const along = ({ range: [from, to] }, share) => Math.round(from + share * (to - from));
  const x = along(plot.layout.xaxis, (clientX - box.left) / box.width);
  const y = along(plot.layout.yaxis, (box.bottom - clientY) / box.height);
  return x >= 0 && x < map.columns ? y * map.columns + x : null;
}

async function drawMap(element) {
  const maps = dataOf(element);
  const [run, situation, view] = element.querySelectorAll("select");
  const [plot, key, details] = [".plot", ".key", ".state"].map((name) => element.querySelector(name));
  let map, states, chosen;

  function draw() {
    states = statesOf(map, Number(situation.value));
    if (!states.has(chosen)) chosen = [...states.keys()][states.size >> 1];
    const look = lookOf(map, view.value, states);
    const pixels = Math.min((plot.clientWidth - 8) / map.columns, 560 / map.rows);
    const { shapes, annotations } = scenery(map, Number(situation.value), pixels);
    const axis = (range) => ({ range, visible: false, fixedrange: pixels > 30 });
    key.replaceChildren(...keyOf(map, look));
    details.replaceChildren(...(states.size ? describeState(map, states.get(chosen), chosen) : []));
    const layout = {
      font: FONT, showlegend: false, annotations, hoverlabel: { bgcolor: "white" }, hoverdistance: -1,
      width: pixels * map.columns + 8, height: pixels * map.rows + 8, margin: { l: 4, r: 4, t: 4, b: 4 },
      xaxis: axis([-0.5, map.columns - 0.5]), yaxis: axis([map.rows - 0.5, -0.5]), uirevision: run.value,
      shapes: [...shapes, square(map, chosen, { line: { color: "#0072b2", width: 3 } })],
    };
    return Plotly.react(plot, traces(map, states, look, pixels), layout, { displayModeBar: false });
  }

  async function load() {
    map = await readMap(maps[run.value]);
    offerChoices(map, { situation, view });
    await draw();
  }

  offer(run, maps.map(({ name }, index) => [index, name]), 0);
  await load();
  run.addEventListener("change", load);
  for (const select of [situation, view]) select.addEventListener("change", draw);
  addEventListener("resize", draw);
  plot.addEventListener("click", (event) => {
    const cell = cellAt(plot, map, event);
    if (!states.has(cell)) return;
    chosen = cell;
    draw();
  });
}
