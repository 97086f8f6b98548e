// What the charts and the map share.

const DARK = matchMedia("screen and (prefers-color-scheme: dark)");

function dataOf(element) {
  return JSON.parse(element.querySelector("script").textContent);
}

// Undoes `pack` of page.py.
async function unpack(text) {
  const packed = atob(text);
  const bytes = new Uint8Array(packed.length).map((_, index) => packed.charCodeAt(index));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

// Plotly reads tags in text.
function escaped(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function node(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// The page's colours of the moment, from page.css.
function theme() {
  const style = getComputedStyle(document.documentElement);
  const names = ["paper", "ink", "faint", "rule", "accent"];
  const entries = names.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]);
  return { scheme: DARK.matches ? "dark" : "light", ...Object.fromEntries(entries) };
}

function canvasOf({ paper, ink }) {
  const font = { family: "system-ui, sans-serif", size: 12, color: ink };
  return { font, paper_bgcolor: paper, plot_bgcolor: paper, showlegend: false };
}

// Calls `draw` when the element's width or the theme has changed.
function redrawOnChange(element, draw) {
  let width = element.clientWidth;
  new ResizeObserver(() => {
    if (element.clientWidth !== width) requestAnimationFrame(draw);
    width = element.clientWidth;
  }).observe(element);
  DARK.addEventListener("change", draw);
}

// Gives a plot the keyboard after Tab, and after a click, which Plotly keeps from moving the focus.
// A key with a modifier stays the browser's: Alt+Left goes back, and Ctrl+Plus enlarges the page.
function takeKeys(plot, press) {
  plot.addEventListener("pointerdown", () => plot.focus({ preventScroll: true, focusVisible: false }));
  plot.addEventListener("keydown", (event) => event.altKey || event.ctrlKey || event.metaKey || press(event));
}

// How the names of the page's downloads begin.
const fileStem = () => document.title.replace(/[^\p{L}\p{N}=.-]+/gu, "_").slice(0, 100);
