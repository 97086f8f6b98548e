// A line chart, from `page_data` of charts.py. Its legend and readout are HTML rather than
// Plotly's, so that they wrap, take the keyboard, and leave the plot its size.

const PAPER = { scheme: "light", paper: "#ffffff", ink: "#000000", faint: "#616e7c", rule: "#e4e7eb" }; // of downloads
const MAX_READ_TOGETHER = 8; // lines; of more, the mouse reads the nearest
const ZOOMS = { "+": 0.5, "=": 0.5, "-": 2 };

function figure(value) {
  const size = Math.abs(value);
  if (size >= 1e12 || (size && size < 1e-4)) return value.toExponential(2);
  return value.toLocaleString("en", size >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
}

// Large numbers read as 20k or 5M, and small ones as 0.02 or 2e-7 rather than as 20m or 200n.
function tickLabel(value) {
  if (value >= 1e15 || value < 1e-3) return value.toExponential().replace("+", "");
  return value < 1000 ? String(value) : value.toLocaleString("en", { notation: "compact" }).replace("K", "k");
}

// The finest of the usual steps that gives no more than `most` labels. Plotly's own collide.
function logTicks([from, to], most) {
  const powers = Array.from({ length: Math.ceil(to) - Math.floor(from) + 1 }, (_, n) => Math.floor(from) + n);
  const within = (digits, stride = 1) => powers
    .filter((power) => power % stride === 0)
    .flatMap((power) => digits.map((digit) => Number(`${digit}e${power}`)))
    .filter((value) => Math.log10(value) >= from - 1e-9 && Math.log10(value) <= to + 1e-9);
  const fine = [[1, 2, 3, 4, 5, 6, 8], [1, 2, 5], [1, 3], [1]].map((digits) => within(digits));
  const tickvals = fine.find((ticks) => ticks.length <= most) ?? within([1], Math.ceil(powers.length / most));
  return tickvals.length < 2 ? {} : { tickvals, ticktext: tickvals.map(tickLabel) };
}

// The range that shows all `values`, in the axis's own units, which on a log axis are powers of ten.
// A single value is shown against zero, as there is no other scale to read it by.
function rangeOf({ log, floor }, values) {
  const places = values.filter((value) => value !== null && (!log || value > 0)).map((value) => (log ? Math.log10(value) : value));
  let [from, to] = [Math.min, Math.max].map((pick) => places.reduce((a, b) => pick(a, b), places[0] ?? 0));
  if (!log && to - from <= 1e-9 * Math.abs(to)) [from, to] = to ? [Math.min(from, 0), Math.max(to, 0)] : [0, 1];
  const margin = 0.05 * (to - from) || 0.5;
  return [floor && from < Math.log10(floor) + 1e-6 ? from : from - margin, to + margin];
}

// 20k where that tells the ticks apart, and else 20,001.
function tickFormat([from, to]) {
  const size = Math.max(Math.abs(from), Math.abs(to));
  if (size < 1000) return "~g";
  return to - from < size / 20 ? ",~f" : "";
}

// The range is always ours: Plotly forgets one of its own when a redraw changes nothing else.
function axisOf(axis, values, zoom, most, colours) {
  const range = zoom ? [...zoom] : rangeOf(axis, values);
  return {
    title: { text: escaped(axis.label), standoff: 8 }, type: axis.log ? "log" : "linear", range,
    gridcolor: colours.rule, zeroline: false, automargin: true, tickangle: 0, nticks: most + 1,
    ...(axis.log ? { tickformat: "~g", ...logTicks(range, most) } : { tickformat: tickFormat(range) }),
  };
}

function plotOf(chart, lines, zoom, colours, width) {
  const bands = lines.filter(({ band }) => band[0].length).map(({ band: [x, y], colours: own }) => ({
    x, y, mode: "none", fill: "toself",
    fillcolor: own[colours.scheme], opacity: chart.opacity * (colours.scheme === "dark" ? 1.4 : 1),
    hoverinfo: "skip", showlegend: false,
  }));
  const curves = lines.map(({ name, x, y, marked, dash, colours: own }) => ({
    name: escaped(name), x, y, mode: marked.includes(1) ? "lines+markers" : "lines", hoverinfo: "none",
    line: { color: own[colours.scheme], width: 2, dash },
    marker: { size: marked.map((mark) => 6 * mark), opacity: 1, line: { width: 0 } },
  }));
  const data = [...bands, ...curves];
  const spike = { showspikes: true, spikemode: "across", spikethickness: -1, spikedash: "dot", spikecolor: colours.faint };
  const layout = {
    ...canvasOf(colours), width, margin: { l: 60, r: 16, t: 10, b: 46 }, hoverdistance: -1,
    hovermode: lines.length > MAX_READ_TOGETHER ? "closest" : "x",
    xaxis: { ...axisOf(chart.x, data.flatMap(({ x }) => x), zoom.x, Math.floor((width - 70) / 60), colours), ...spike },
    yaxis: axisOf(chart.y, data.flatMap(({ y }) => y), zoom.y, 7, colours),
  };
  return { data, layout };
}

// The chart as it is zoomed and filtered, on white, with its title, the page's, and a legend of any length.
function saveImage(chart, lines, zoom, format) {
  const names = chart.legend ? lines.map(({ name }) => name) : [];
  const width = Math.max(720, 10 * chart.title.length + 40, 8 * document.title.length + 40, ...names.map((name) => 8 * name.length + 140));
  const [top, tall, below] = [84, 330, 70 + 20 * names.length];
  const { data, layout } = plotOf(chart, lines, zoom, PAPER, width);
  Object.assign(layout, {
    title: { text: escaped(chart.title), subtitle: { text: escaped(document.title) }, y: 1, yanchor: "top", pad: { t: 24 } },
    showlegend: chart.legend, margin: { l: 70, r: 20, t: top, b: below },
    legend: { x: 0, y: -56 / tall, yanchor: "top", maxheight: below },
  });
  const filename = `${fileStem()}_${chart.name}`;
  return Plotly.downloadImage({ data, layout }, { format, filename, width, height: top + tall + below, scale: 2 });
}

function sampleOf(line) {
  const sample = node("span", "", `sample ${line.dash}`);
  sample.style.color = line.colours[theme().scheme];
  return sample;
}

// Each line's value at `x`, with its interval.
function readingOf(chart, lines, x) {
  const rows = lines.flatMap((line) => {
    const [y, low, high] = [line.y, line.low, line.high].map((values) => values[line.x.indexOf(x)] ?? null);
    if (y === null) return [];
    const interval = low === null || high === null || low === high ? "" : ` (${figure(low)}\xa0to\xa0${figure(high)})`;
    const row = node("div", chart.legend ? `${line.name}: ` : "");
    row.prepend(sampleOf(line));
    row.append(node("span", figure(y), "value"), interval);
    return [row];
  });
  return [node("div", `${chart.x.label}: ${figure(x)}`, "note"), ...rows];
}

// A line that is hidden in one chart is hidden in all of its section.
function offerLegend(element, chart, hidden, draw) {
  const section = element.closest(".charts");
  const buttons = chart.lines.map((line) => {
    const button = node("button", line.name);
    button.title = "Click to hide or show. Shift-click to show it alone, or all again.";
    const choose = ({ shiftKey }) => {
      const others = chart.lines.map(({ name }) => name).filter((name) => name !== line.name);
      const alone = !hidden.has(line.name) && others.every((name) => hidden.has(name));
      const wanted = shiftKey
        ? [[line.name, false], ...others.map((name) => [name, !alone])]
        : [[line.name, !hidden.has(line.name)]];
      section.dispatchEvent(new CustomEvent("hide", { detail: wanted }));
    };
    button.addEventListener("click", choose);
    // Firefox leaves Shift out of the click that a key makes.
    button.addEventListener("keydown", (event) => event.key === "Enter" && (event.preventDefault(), choose(event)));
    return button;
  });
  const paint = () => chart.lines.forEach((line, n) => {
    buttons[n].replaceChildren(sampleOf(line), line.name);
    buttons[n].setAttribute("aria-pressed", !hidden.has(line.name));
  });
  section.addEventListener("hide", ({ detail }) => {
    for (const [name, hide] of detail) hidden[hide ? "add" : "delete"](name);
    paint();
    draw();
  });
  DARK.addEventListener("change", paint);
  paint();
  if (chart.legend) element.querySelector(".legend").append(...buttons);
}

async function drawChart(element) {
  const chart = dataOf(element);
  const [plot, readout, reset] = [".plot", ".readout", ".reset"].map((name) => element.querySelector(name));
  const hidden = new Set(chart.hidden);
  const shown = () => chart.lines.filter(({ name }) => !hidden.has(name));
  const scaled = (x) => (chart.x.log ? Math.log10(x) : x);
  let [zoom, cursor] = [{}, null];

  function draw() {
    const { data, layout } = plotOf(chart, shown(), zoom, theme(), plot.clientWidth);
    reset.hidden = !zoom.x && !zoom.y;
    return Plotly.react(plot, data, { ...layout, height: plot.clientHeight }, { displayModeBar: false, doubleClick: false, showTips: false });
  }

  function zoomTo(ranges) {
    zoom = ranges;
    draw();
  }

  function read(x, lines) {
    const [from, to] = plot.layout.xaxis.range;
    cursor = x;
    readout.replaceChildren(...(x === null ? [] : readingOf(chart, lines, x)));
    readout.style.inset = scaled(x) > (from + to) / 2 ? "4px auto auto 0" : "4px 0 auto auto";
  }

  function press(event) {
    const [from, to] = plot.layout.xaxis.range;
    const all = [...new Set(shown().flatMap(({ x }) => x))].sort((a, b) => a - b);
    const xs = all.filter((x) => scaled(x) >= from && scaled(x) <= to);
    const at = xs.indexOf(cursor);
    const steps = { ArrowRight: xs[at + 1] ?? cursor, ArrowLeft: xs[at < 0 ? xs.length - 1 : at - 1] ?? cursor, Home: xs[0], End: xs.at(-1) };
    const centre = at < 0 ? (from + to) / 2 : scaled(cursor);
    if (event.key in steps) {
      read(steps[event.key] ?? null, shown());
      Plotly.Fx.hover(plot, { xval: cursor, hovermode: "x" });
    } else if (event.key in ZOOMS) zoomTo({ ...zoom, x: [from, to].map((end) => centre + (end - centre) * ZOOMS[event.key]) });
    else if (event.key === "Escape") zoomTo({});
    else return;
    event.preventDefault();
  }

  await draw();
  offerLegend(element, chart, hidden, draw);
  redrawOnChange(plot, draw);
  plot.on("plotly_hover", ({ points }) => {
    const nearest = shown().filter(({ name }) => escaped(name) === points[0].data.name);
    read(points[0].x, shown().length > MAX_READ_TOGETHER ? nearest : shown());
  });
  plot.on("plotly_relayout", (changes) => {
    const dragged = ["x", "y"].filter((axis) => Object.keys(changes).some((key) => key.startsWith(`${axis}axis.range`)));
    if (dragged.length) zoomTo({ ...zoom, ...Object.fromEntries(dragged.map((axis) => [axis, plot.layout[`${axis}axis`].range])) });
  });
  plot.on("plotly_doubleclick", () => zoomTo({}));
  takeKeys(plot, press);
  for (const leaving of ["mouseleave", "blur"]) {
    plot.addEventListener(leaving, () => (read(null), Plotly.Fx.unhover(plot)));
  }
  reset.addEventListener("click", () => (zoomTo({}), plot.focus()));
  for (const button of element.querySelectorAll("[data-format]")) {
    button.addEventListener("click", () => saveImage(chart, shown(), zoom, button.dataset.format));
  }
}
