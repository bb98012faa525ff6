// Building elements. A string always becomes a text node, so nothing from the data is ever markup.

export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export const count = (value) => value.toLocaleString("en");
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (value) => `${(100 * value).toFixed(value > 0 && value < 0.01 ? 2 : value < 0.1 ? 1 : 0)}%`;

export function number(value, digits = 3) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size >= 1e9 || (size && size < 1e-4)) return value.toExponential(digits - 1);
  return value.toLocaleString(
    "en",
    size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits },
  );
}

export const signed = (value) => (value > 0 ? "+" : "") + number(value);

export const card = (title, ...children) => h("section.card", {}, title && h("h2", {}, title), children);
export const empty = (text) => h("p.empty", {}, text);
export const chips = (items, marked = items) =>
  h(
    "span.chips",
    {},
    items.map((item) => h(marked.includes(item) ? "span.chip" : "span.chip.other", {}, item)),
  );
export const figures = (entries) =>
  h(
    "dl.figures",
    {},
    entries.filter(Boolean).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );

export const problem = (error) =>
  h(
    "div.error",
    { role: "alert" },
    h("strong", {}, error.title ?? "Something went wrong"),
    error.detail ?? String(error),
  );

/** A bar for a share from 0 to 1, with a mark at `usual`. */
export function meter(share, usual, low = share < usual) {
  const mark = usual != null && h("b", { style: `left: ${100 * usual}%` });
  return h(
    low ? "span.meter.low" : "span.meter",
    { "aria-hidden": "true" },
    h("i", { style: `width: ${100 * share}%` }),
    mark,
  );
}

let toastTimer;
export function toast(text) {
  const element = fill(document.getElementById("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(element), 4000);
}
