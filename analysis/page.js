const FONT = { family: "system-ui, sans-serif", size: 12, color: "#1f2933" };
const AXIS = { gridcolor: "#eceff2", zeroline: false, automargin: true, exponentformat: "SI" };

function dataOf(element) {
  return JSON.parse(element.querySelector("script").textContent);
}

async function unpackPlotly() {
  const packed = atob(document.getElementById("plotly.js").textContent);
  const bytes = new Uint8Array(packed.length).map((_, index) => packed.charCodeAt(index));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const script = document.createElement("script");
  script.textContent = await new Response(stream).text();
  document.head.append(script);
}

function drawChart(element) {
  const { name, data, layout } = dataOf(element);
  const names = data.filter((trace) => "name" in trace).map((trace) => trace.name);
  const widest = Math.max(0, ...names.map((text) => text.length));
  const perRow = Math.max(1, Math.floor(element.clientWidth / (7 * widest + 90)));
  const legendHeight = Math.min(200, 20 * Math.ceil(names.length / perRow));
  for (const key of ["xaxis", "yaxis"]) {
    const logarithmic = layout[key].type === "log";
    Object.assign(layout[key], AXIS, { minexponent: 3 }, logarithmic && { exponentformat: "power" });
  }
  Object.assign(layout, {
    font: FONT,
    height: 290 + legendHeight,
    margin: { l: 60, r: 10, t: 24, b: 56 + legendHeight },
    showlegend: true,
    legend: { orientation: "h", y: -56 / 210, yanchor: "top", tracegroupgap: 0, maxheight: 200 },
    hovermode: names.length > 8 ? "closest" : "x unified",
    hoverlabel: { namelength: -1 },
  });
  return Plotly.newPlot(element.querySelector(".plot"), data, layout, plotConfig(name));
}

function plotConfig(filename) {
  return {
    responsive: true,
    displaylogo: false,
    modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
    toImageButtonOptions: { filename, scale: 2 },
  };
}

await unpackPlotly();
await Promise.all([...document.querySelectorAll(".chart")].map(drawChart));
document.body.dataset.ready = "true";
