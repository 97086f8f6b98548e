const FONT = { family: "system-ui, sans-serif", size: 12, color: "#1f2933" };
const AXIS = { gridcolor: "#eceff2", zeroline: false, automargin: true, minorloglabels: "complete" };
const PLOT_HEIGHT = 220;

function dataOf(element) {
  return JSON.parse(element.querySelector("script").textContent);
}

// Undoes `pack` of page.py.
async function unpack(text) {
  const packed = atob(text);
  const bytes = new Uint8Array(packed.length).map((_, index) => packed.charCodeAt(index));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

async function loadPlotly() {
  const script = document.createElement("script");
  script.textContent = await (await unpack(document.getElementById("plotly.js").textContent)).text();
  document.head.append(script);
}

// Large numbers read as 20k or 5M, and small ones as 0.02 or 2e-7 rather than as 20m or 200n.
function styleAxis(axis, values) {
  const large = values.some((value) => Math.abs(value) >= 1000);
  const small = values.some((value) => value > 0 && value < 1);
  const plain = !large || (small && axis.type === "log");
  const positive = values.filter((value) => value > 0);
  const span = positive.reduce((a, b) => Math.max(a, b), 0) / positive.reduce((a, b) => Math.min(a, b), Infinity);
  if (axis.type === "log" && span > 8 && span < 300) axis.dtick = "D2"; // at 1, 2 and 5
  if (axis.type !== "log" && values.every((value) => !value)) axis.range = [-0.05, 1];
  axis.title.standoff = 8;
  Object.assign(axis, AXIS, { tickformat: plain ? "~g" : "", hoverformat: large ? ",.10~g" : ".4~g" });
}

async function drawChart(element) {
  const { name, data, layout } = dataOf(element);
  const plot = element.querySelector(".plot");
  const names = data.filter((trace) => "name" in trace).map((trace) => trace.name);
  const widest = Math.max(0, ...names.map((text) => text.length));
  const perRow = Math.max(1, Math.floor((element.clientWidth - 70) / (6.4 * widest + 50)));
  const legendHeight = layout.showlegend ? Math.min(200, 20 * Math.ceil(names.length / perRow) + 8) : 0;
  styleAxis(layout.xaxis, data.flatMap((trace) => trace.x));
  styleAxis(layout.yaxis, data.flatMap((trace) => trace.y));
  Object.assign(layout, {
    font: FONT,
    height: PLOT_HEIGHT + 70 + legendHeight,
    margin: { l: 60, r: 10, t: 20, b: 50 + legendHeight },
    legend: { orientation: "h", y: -48 / PLOT_HEIGHT, yanchor: "top", tracegroupgap: 0, maxheight: 200 },
    hovermode: names.length > 8 ? "closest" : "x unified",
    hoverlabel: { namelength: -1 },
  });
  await Plotly.newPlot(plot, data, layout, {
    responsive: true,
    displaylogo: false,
    modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
    toImageButtonOptions: { filename: name, scale: 2 },
  });
  plot.on("plotly_restyle", () => hideAlike(plot));
}

// A line that is hidden in one chart's legend is hidden in the other charts of its section.
function hideAlike(source) {
  const wanted = new Map(source.data.map((trace) => [trace.legendgroup, trace.visible ?? true]));
  for (const plot of source.closest(".charts").querySelectorAll(".js-plotly-plot")) {
    const visible = plot.data.map((trace) => wanted.get(trace.legendgroup) ?? trace.visible ?? true);
    if (plot !== source) Plotly.update(plot, { visible });
  }
}

await loadPlotly();
for (const element of document.querySelectorAll(".chart, .map")) {
  await (element.matches(".map") ? drawMap : drawChart)(element);
  await new Promise((resolve) => setTimeout(resolve)); // the top of the page shows meanwhile
}
document.body.dataset.ready = "true";
