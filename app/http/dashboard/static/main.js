// The part of the address after # names the view, and holds its state.

import { release } from "./charts.js";
import { card, empty, fill, h, problem } from "./dom.js";
import { action, title, trail } from "./page.js";
import { showDataset } from "./views/dataset.js";
import { showFit } from "./views/fit.js";
import { showHome } from "./views/home.js";
import { showCollection, showSample } from "./views/patterns.js";

const VIEWS = new Map([
  ["", showHome],
  ["datasets", showDataset],
  ["samples", showSample],
  ["collections", showCollection],
  ["fits", showFit],
]);
const main = document.querySelector("main");
let leaving;

async function route() {
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  const [, kind = "", id = ""] = location.hash.split("?")[0].split("/");
  release(main);
  trail();
  fill(main, empty("Loading…")).focus({ preventScroll: true });
  scrollTo(0, 0);
  try {
    if (!VIEWS.has(kind) || (kind && !/^\w+$/.test(id))) throw { title: "Not found", detail: "There is no such page." };
    await VIEWS.get(kind)(main, id, signal);
  } catch (error) {
    if (signal.aborted) return;
    fill(
      main,
      title("This page cannot be shown", null, action("Try again", route)),
      card(null, problem(error), h("a", { href: "#/" }, "Back to the start")),
    );
  }
}

addEventListener("hashchange", route);
route();
