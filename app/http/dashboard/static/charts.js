// Charts, by plotly. Its script is large, so it loads only when a chart is first drawn.

import { fill, h, problem } from "./dom.js";

export const ACCENT = "#0f6b72";
export const WARM = "#b4500f";
const PALETTE = [ACCENT, WARM, "#5b54b8", "#3d8b37", "#c23b6e", "#2f7fd0", "#a58200", "#7b5b45", "#00a0a0", "#8a94a0"];
let loading;

const plotly = () =>
  (loading ??= new Promise((onload, onerror) =>
    document.head.append(h("script", { src: "dashboard/plotly/plotly.min.js", onload, onerror })),
  ));

/** plotly takes some HTML in its labels. */
export const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
export const chart = (label) => h("div.chart", { role: "img", "aria-label": label });
export const axis = (text, more) => ({
  title: { text, standoff: 8 },
  gridcolor: "#e9efef",
  zerolinecolor: "#b9c8ca",
  automargin: true,
  fixedrange: true,
  ...more,
});

/** Ticks at 1, 2 and 5 times a power of ten, or at fewer places over a wide range. */
export function logAxis(text, values, more) {
  const span = Math.log10(Math.max(...values) / Math.min(...values));
  return axis(text, {
    type: "log",
    exponentformat: "SI",
    minorloglabels: "complete",
    ...(span > 0.7 && span < 5 && { dtick: span > 2.5 ? 1 : "D2" }),
    ...more,
  });
}

export const line = (direction, at) => {
  const [own, other] = direction === "x" ? "xy" : "yx";
  return {
    type: "line",
    [`${own}0`]: at,
    [`${own}1`]: at,
    [`${other}ref`]: "paper",
    [`${other}0`]: 0,
    [`${other}1`]: 1,
    line: { color: "#55676d", width: 1.2, dash: "dot" },
  };
};

export async function draw(element, traces, layout, onPick) {
  try {
    await plotly();
  } catch {
    loading = null;
    return fill(element, problem({ title: "The chart could not be loaded", detail: "Reload the page to try again." }));
  }
  if (!element.isConnected) return;
  const font = { family: getComputedStyle(element).fontFamily, size: 12, color: "#55676d" };
  const shared = {
    font,
    margin: { l: 10, r: 10, t: 8, b: 10 },
    showlegend: false,
    colorway: PALETTE,
    hovermode: "closest",
    hoverlabel: { align: "left", bgcolor: "#fff", font: { color: "#17262b" } },
  };
  await Plotly.react(element, traces, { ...shared, ...layout }, { displayModeBar: false, responsive: true });
  element.removeAllListeners("plotly_click");
  if (onPick) element.on("plotly_click", (event) => onPick(event.points[0].pointIndex));
}

export const release = (root) => root.querySelectorAll(".js-plotly-plot").forEach((element) => Plotly.purge(element));
