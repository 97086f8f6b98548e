// The map of affordances and policy. Its data is made by option_map.py.

const FILLS = {
  light: [
    "#a6cee3", "#fdbf6f", "#b2df8a", "#fbb4ae", "#cab2d6", "#ffee99",
    "#8dd3c7", "#e5c494", "#f4cae4", "#b3b3e6", "#d9e6a3", "#d0d0d0",
  ],
  dark: [
    "#1f5a82", "#8a4d0f", "#2f6b2a", "#8c3434", "#5d3f85", "#6f6410",
    "#14695f", "#5e4630", "#86336a", "#353a8c", "#4d5c1c", "#4f555c",
  ],
};
const MOST_FILLS = FILLS.light.length;
const POLICY = "policy";
const COUNT = "count";
const MARKS = [["circle", "●"], ["star", "★"], ["diamond", "◆"], ["square", "■"]]; // for Plotly, and in text
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ROOMY = 30; // pixels of a cell that has room for things in its corners
const IDLE = "No episode goes on here: it is over, or never gets this far.";

async function readMap({ packed }) {
  const map = await (await unpack(packed)).json();
  if (map.bits) map.bits = new Uint8Array(await (await unpack(map.bits)).arrayBuffer());
  return map;
}

function affords(map, state, column) {
  const width = Math.ceil(map.options.length / 8);
  return (map.bits[state * width + (column >> 3)] >> (7 - (column & 7))) & 1;
}

// An idle state, in which no episode goes on, has no option to show.
function isIdle(map, state) {
  return map.choice[state] === null;
}

function placeOf(map, cell) {
  return `row ${Math.floor(cell / map.columns)}, column ${cell % map.columns}`;
}

// What the domain says that an option does; see `Layout.descriptions`.
function meaningOf(map, option) {
  const name = map.names[option];
  const cell = Number(name.match(/\d+$/)?.[0]);
  const [landmark] = map.landmarks.find(([, at]) => at === cell) ?? [];
  const place = landmark ? `${landmark} (${placeOf(map, cell)})` : placeOf(map, cell);
  const known = new Map(Object.entries(map.descriptions ?? {}));
  return known.get(name) ?? known.get(name.replace(/\d+$/, "{cell}"))?.replaceAll("{cell}", place) ?? "";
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
  const going = new Set(map.situation.filter((_, state) => !isIdle(map, state)));
  const situations = [...map.situation_names.entries()].filter(([index]) => going.has(index));
  const apart = ([index]) => new Set(map.situation_marks[index].map(([, at]) => at)).size === map.situation_marks[index].length;
  offer(situation, situations, (situations.find(apart) ?? situations[0])[0]);
  const views = [[POLICY, "the option that the policy takes"], [COUNT, "how many options are affordable"]];
  const options = map.options.map((option, column) => [column, `where ${map.names[option]} is affordable`]);
  offer(view, map.bits ? [...views, ...options] : views, POLICY);
}

// How a view shows a state: a value on a scale of colours, and a label. `key` explains colours.
function lookOf(map, view, states) {
  const palette = FILLS[theme().scheme];
  const [none, full] = DARK.matches ? ["#222a33", "#1f6aa5"] : ["#eef2f6", "#6baed6"];
  const flat = (fills) => ({
    zmin: -0.5,
    zmax: fills.length - 0.5,
    colorscale: fills.flatMap((fill, n) => [[n / fills.length, fill], [(n + 1) / fills.length, fill]]),
  });
  if (view === POLICY) {
    const all = [...new Set(map.choice)].filter((option) => option !== null).sort((a, b) => a - b);
    const here = new Set([...states.values()].map((state) => map.choice[state]));
    const ranked = all.length <= MOST_FILLS ? all : all.filter((option) => here.has(option));
    const fill = new Map(ranked.map((option, rank) => [option, rank % MOST_FILLS]));
    return {
      value: (state) => fill.get(map.choice[state]),
      label: (state) => map.names[map.choice[state]],
      scale: flat(palette),
      key: ranked.filter((x) => here.has(x)).map((x) => [palette[fill.get(x)], map.names[x], meaningOf(map, x)]),
    };
  }
  if (view === COUNT) {
    const most = map.count.reduce((a, b) => Math.max(a, b));
    return {
      value: (state) => map.count[state],
      label: (state) => String(map.count[state]),
      scale: { zmin: 0, zmax: most, colorscale: [[0, none], [1, full]] },
      key: [[none, "none"], [full, `${most}, the most in any state`]],
    };
  }
  const option = map.options[view];
  return {
    value: (state) => affords(map, state, Number(view)),
    label: () => "",
    scale: flat([none, palette[2]]),
    key: [[palette[2], `${map.names[option]} is affordable`, meaningOf(map, option)], [none, "not affordable"]],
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
    line: { color: theme().ink, width: pixels > 24 ? 1.6 : 0.8, simplify: false },
  };
}

function placesOf(map, cells, right = 0, down = 0) {
  return {
    x: cells.map((cell) => (cell % map.columns) + right),
    y: cells.map((cell) => Math.floor(cell / map.columns) + down),
    hoverinfo: "skip",
  };
}

function traces(map, states, look, pixels) {
  const cells = [...states.keys()].filter((cell) => !isIdle(map, states.get(cell)));
  const grid = (of) => Array.from({ length: map.rows }, (_, y) =>
    Array.from({ length: map.columns }, (_, x) => {
      const state = states.get(y * map.columns + x);
      return state === undefined || isIdle(map, state) ? null : of(state);
    }));
  const gap = pixels > 16 ? 2 : 0;
  const describe = (state) =>
    `state ${state}<br>takes <b>${escaped(map.names[map.choice[state]])}</b><br>${map.count[state]} affordable`;
  const labels = cells.map((cell) => look.label(states.get(cell)));
  const labelled = pixels >= 40 && labels.every((label) => 6.5 * label.length < pixels);
  const moving = cells.filter((cell) => (map.heading[states.get(cell)] ?? null) !== null);
  const idle = [...states.keys()].filter((cell) => isIdle(map, states.get(cell)));
  return [
    {
      type: "heatmap", z: grid(look.value), text: grid(describe), ...look.scale, xgap: gap, ygap: gap,
      showscale: false, hoverongaps: false, hovertemplate: "%{text}<extra></extra>",
    },
    { ...placesOf(map, labelled ? cells : [], 0, 0.3), mode: "text", text: labels.map(escaped), textfont: { size: 11 } },
    arrows(placesOf(map, moving), moving.map((cell) => map.heading[states.get(cell)]), pixels),
    { ...placesOf(map, idle), mode: "text", text: "×", textfont: { size: Math.min(20, pixels), color: theme().faint } },
  ];
}

// The things of a situation that lie on the map, each with its symbols.
function marksOf(map, situation) {
  const marks = map.situation_marks[situation].map(([label, cell], n) => ({ label, cell, look: MARKS[n % MARKS.length] }));
  return marks.filter(({ cell }) => cell !== null);
}

// In a corner of the cell or, if that is too small, around it.
function markTrace(map, marks, pixels) {
  const [shift, size, fill] = pixels >= ROOMY ? [0.3, 12, ""] : [0, 28, "-open"];
  const symbol = marks.map(({ look }) => look[0] + fill);
  return {
    ...placesOf(map, marks.map(({ cell }) => cell), shift, -shift), mode: "markers", cliponaxis: false,
    marker: { symbol, size, color: theme().ink, line: { width: fill ? 2 : 0 } },
  };
}

function square(map, cell, style) {
  const [x, y] = [cell % map.columns, Math.floor(cell / map.columns)];
  return { type: "rect", x0: x - 0.5, x1: x + 0.5, y0: y - 0.5, y1: y + 0.5, line: { width: 0 }, ...style };
}

function scenery(map, pixels) {
  const line = { color: theme().ink, width: Math.max(2, Math.min(4, pixels / 12)) };
  const wall = (cell) => square(map, cell, { type: "line", x0: (cell % map.columns) + 0.5, line });
  const border = { type: "rect", x0: -0.5, x1: map.columns - 0.5, y0: -0.5, y1: map.rows - 0.5, line };
  const solid = map.solid.map((cell) => square(map, cell, { fillcolor: "#52606d" }));
  const shift = pixels >= ROOMY ? 0.28 : 0;
  const annotations = map.landmarks.filter(([, cell]) => cell !== null).map(([label, cell]) => ({
    x: (cell % map.columns) - shift, y: Math.floor(cell / map.columns) - shift, showarrow: false,
    xanchor: "center", yanchor: "middle", text: `<b>${escaped(label)}</b>`, borderpad: 0,
    bgcolor: theme().paper, font: { size: 11 },
  }));
  return { shapes: map.drawn ? [...solid, ...map.walls.map(wall), border] : [], annotations };
}

function describeState(map, state, cell) {
  const taken = map.choice[state];
  const heading = node("h3", `State ${state}${map.drawn ? `, ${placeOf(map, cell)}` : ""}`);
  if (isIdle(map, state)) return [heading, node("p", IDLE)];
  const chip = (option) =>
    Object.assign(node("span", map.names[option], option === taken ? "option taken" : "option"), { title: meaningOf(map, option) });
  return [
    heading,
    node("p", "The policy takes"),
    chip(taken),
    node("small", map.ending.includes(state) ? "Here its first step ends the episode." : meaningOf(map, taken)),
    node("p", `Affordable: ${map.count[state]}${map.bits ? "" : " (the set is too large to list here)"}`),
    ...(map.bits ? map.options.filter((_, column) => affords(map, state, column)).map(chip) : []),
  ];
}

function keyOf(map, look, marks, states) {
  const entries = look.key.slice(0, MOST_FILLS).map(([fill, text, meaning]) => {
    const entry = node("span", text, "swatch");
    entry.style.setProperty("--fill", fill);
    if (meaning) entry.append(" ", node("small", meaning));
    return entry;
  });
  const more = look.key.length - entries.length;
  const hint = map.drawn ? "Arrows show where the policy's first step leads on average." : "The states lie in order along the rows.";
  const symbols = marks.map(({ label, look }) => `${look[1]} ${label}`);
  if ([...states.values()].some((state) => isIdle(map, state))) symbols.push("× no episode goes on here");
  return [
    ...entries,
    ...(more ? [node("div", `and ${more} more`)] : []),
    ...symbols.map((text) => node("span", text, "mark")),
    node("p", `After ${map.env_steps.toLocaleString("en")} steps. ${hint} Click a cell, or use the arrow keys, to see its options.`, "note"),
  ];
}

// The next cell with a state in a direction, across any solid ones.
function cellBeside(map, states, cell, [right, down]) {
  let [x, y] = [(cell % map.columns) + right, Math.floor(cell / map.columns) + down];
  for (; x >= 0 && x < map.columns && y >= 0 && y < map.rows; x += right, y += down) {
    if (states.has(y * map.columns + x)) return y * map.columns + x;
  }
  return cell;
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
    const { shapes, annotations } = scenery(map, pixels);
    const marks = marksOf(map, Number(situation.value));
    const axis = (range) => ({ range, visible: false, fixedrange: pixels >= ROOMY });
    key.replaceChildren(...keyOf(map, look, marks, states));
    details.replaceChildren(...(states.size ? describeState(map, states.get(chosen), chosen) : []));
    const layout = {
      ...canvasOf(theme()), annotations, hoverdistance: -1,
      hoverlabel: { bgcolor: theme().paper, bordercolor: theme().faint, font: { color: theme().ink } },
      width: pixels * map.columns + 8, height: pixels * map.rows + 8, margin: { l: 4, r: 4, t: 4, b: 4 },
      xaxis: axis([-0.5, map.columns - 0.5]), yaxis: axis([map.rows - 0.5, -0.5]), uirevision: run.value,
      shapes: [...shapes, square(map, chosen, { line: { color: theme().accent, width: 3 } })],
    };
    return Plotly.react(plot, [...traces(map, states, look, pixels), markTrace(map, marks, pixels)], layout, { displayModeBar: false });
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
  redrawOnChange(plot, draw);
  takeKeys(plot, (event) => {
    if (!(event.key in MOVES)) return;
    event.preventDefault();
    chosen = cellBeside(map, states, chosen, MOVES[event.key]);
    draw();
  });
  plot.addEventListener("click", (event) => {
    const cell = cellAt(plot, map, event);
    if (!states.has(cell)) return;
    chosen = cell;
    draw();
  });
}
