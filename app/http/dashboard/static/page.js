// What every view has: an address, a title with its actions, and a way to wait for its job.

import { curl, download, ended, follow, get, post } from "./api.js";
import { card, fill, h, percent, problem, toast } from "./dom.js";

export const go = (kind, id) => (location.hash = `#/${kind}/${id}`);
export const query = () => new URLSearchParams(location.hash.split("?")[1]);

/** Keep part of a view's state in its address, without drawing the view again. */
export function remember(name, values) {
  const state = query();
  state.delete(name);
  for (const value of [values].flat()) state.append(name, value);
  history.replaceState(null, "", `${location.hash.split("?")[0]}?${state}`);
}

export function trail(...links) {
  fill(
    document.getElementById("trail"),
    links.map(([text, kind, id]) => h("a", { href: `#/${kind}/${id}` }, text)),
  );
}

export const datasetName = (dataset) => dataset.name ?? `Dataset ${dataset.id.slice(0, 6)}`;
export const datasetLink = (dataset) => [datasetName(dataset), "datasets", dataset.id];

export function action(text, work, tag = "button") {
  const onclick = () =>
    Promise.resolve()
      .then(work)
      .catch((error) => toast(error.detail ?? String(error)));
  return h(tag, { type: "button", onclick }, text);
}

export const downloading = (text, path, name) =>
  action(text, () => download(typeof path === "function" ? path() : path, name));

/** `target` gives the path, and for a POST the body. Over plain HTTP a browser has no clipboard to offer. */
export const copying = (target) =>
  action("Copy as curl", async () => {
    const command = curl(...target());
    if (!navigator.clipboard) return prompt("Copy this command:", command);
    await navigator.clipboard.writeText(command);
    toast("The command is on the clipboard.");
  });

export function title(text, subtitle, ...actions) {
  document.title = `${text} · Patternwell`;
  return h("div.title", {}, h("div", {}, h("h1", {}, text), h("p.soft", {}, subtitle)), h("div.actions", {}, actions));
}

/** Show a job's progress until it ends. `live` may add an element, and hears each event. */
export async function finished(main, kind, id, signal, doing, live) {
  const path = `/v1/${kind}/${id}`;
  let job = await get(path, signal);
  if (!ended(job)) {
    const [bar, state] = [h("progress", { "aria-label": doing }), h("span")];
    const cancel = action("Cancel", () => post(`${path}/cancel`));
    fill(
      main,
      title(
        doing,
        state,
        cancel,
        copying(() => [path]),
      ),
      card(null, bar),
      live?.element,
    );
    const show = (event) => {
      if (event.progress) bar.value = event.progress;
      fill(
        state,
        event.status === "queued"
          ? "Waiting for a worker."
          : `${percent(event.progress)} done. You can leave this page and come back.`,
      );
      live?.hear(event);
    };
    show(job);
    job = await follow(path, show, signal);
  }
  if (job.status === "succeeded" || job.partial) return job;
  const again =
    kind !== "datasets" &&
    action(
      "Run it again",
      () => post(`/v1/${kind}`, { ...job.spec, time_limit: null }, 0).then(redraw),
      "button.primary",
    );
  const back = h(
    "a",
    { href: job.spec.dataset ? `#/datasets/${job.spec.dataset}` : "#/" },
    job.spec.dataset ? "Back to the dataset" : "Back to the start",
  );
  fill(
    main,
    title(
      job.status === "cancelled" ? "Cancelled" : "This did not finish",
      null,
      again,
      copying(() => [path]),
    ),
    card(null, problem(job.error), back),
  );
  return null;
}

export const redraw = () => dispatchEvent(new HashChangeEvent("hashchange"));
