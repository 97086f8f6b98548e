// Starts the page: its tables, downloads, charts and map.

async function loadPlotly() {
  const script = document.createElement("script");
  script.textContent = await (await unpack(document.getElementById("plotly.js").textContent)).text();
  document.head.append(script);
}

// Long names may break after their separators. A table that is still too wide gets smaller
// type, and then a block for each row.
function fitTable(box) {
  const headings = [...box.querySelectorAll("th")].map((cell) => cell.textContent);
  for (const cell of box.querySelectorAll("td")) cell.dataset.heading = headings[cell.cellIndex];
  for (const { firstChild: text } of box.querySelectorAll("th, td")) {
    if (text?.nodeType !== Node.TEXT_NODE) continue;
    text.replaceWith(...text.data.split(/(?<=[/_=]|,(?=[a-z]))/).flatMap((part) => [part, node("wbr", "")]));
  }
  const fit = () => {
    box.className = "table";
    for (const style of ["tight", "stacked"]) {
      if (box.scrollWidth > box.clientWidth) box.className = `table ${style}`;
    }
  };
  fit();
  redrawOnChange(box, fit);
}

async function download({ file, packed }) {
  const href = URL.createObjectURL(await (await unpack(packed)).blob());
  Object.assign(node("a", ""), { href, download: `${fileStem()}_${file}` }).click();
}

document.querySelectorAll(".table").forEach(fitTable);
for (const button of document.querySelectorAll("[data-file]")) {
  button.addEventListener("click", () => download(button.dataset));
}
await loadPlotly();
for (const element of document.querySelectorAll(".chart, .map")) {
  await (element.matches(".map") ? drawMap : drawChart)(element);
  await new Promise((resolve) => setTimeout(resolve)); // the top of the page shows meanwhile
}
document.body.dataset.ready = "true";
