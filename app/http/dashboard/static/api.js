// The public API. An error is thrown as its problem document.

import { h, problem } from "./dom.js";
import { field, submit } from "./forms.js";

const KEY = "patternwell-key";
const address = (path) => new URL(`.${path}`, document.baseURI).href;
let asking;

/** One dialog serves all requests that were turned down. The key lasts as long as the tab. */
function askForKey() {
  asking ??= new Promise((resolve, reject) => {
    const input = h("input", { type: "password", required: true, autocomplete: "off", pattern: "[ -~]+" });
    const wrong =
      sessionStorage.getItem(KEY) && problem({ title: "That key was not accepted", detail: "Check it and try again." });
    const onsubmit = () => {
      sessionStorage.setItem(KEY, input.value.trim());
      asking = null;
      resolve();
    };
    const oncancel = () => {
      asking = null;
      reject({ title: "An API key is needed", detail: "Reload the page to enter one." });
    };
    const content = [
      h("h2", { id: "key-title" }, "This server needs an API key"),
      h("p.soft", {}, "It is kept until you close this tab."),
    ];
    const dialog = h(
      "dialog",
      { oncancel, onclose: () => dialog.remove(), "aria-labelledby": "key-title" },
      h("form", { method: "dialog", onsubmit }, content, wrong, field("API key", input), submit("Continue")),
    );
    document.body.append(dialog);
    dialog.showModal();
  });
  return asking;
}

export async function request(path, options = {}) {
  for (;;) {
    const key = sessionStorage.getItem(KEY);
    const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
    const response = await fetch(address(path), { ...options, headers }).catch((error) => {
      throw error.name === "AbortError"
        ? error
        : { title: "The server is out of reach", detail: "Check that it is running, and try again.", status: 503 };
    });
    if (response.ok) return response;
    if (response.status !== 401) {
      throw await response
        .json()
        .catch(() => ({
          title: response.statusText,
          detail: `The server answered ${response.status}.`,
          status: response.status,
        }));
    }
    if (key === sessionStorage.getItem(KEY)) await askForKey();
  }
}

export const get = async (path, signal) => (await request(path, { signal })).json();

/** A job that takes longer than a moment comes back unfinished, and its own view follows it. */
export async function post(path, body, wait = 1) {
  const options = {
    method: "POST",
    body: body instanceof Blob ? body : JSON.stringify(body),
    headers: { Prefer: `wait=${wait}` },
  };
  return (await request(path, options)).json();
}

export const ended = (job) => !["queued", "running"].includes(job.status);

/** Pass on a job's events until it ends, and return it. A broken connection is opened again. */
export async function follow(path, onEvent, signal) {
  for (;;) {
    try {
      const reader = (await request(`${path}/events`, { signal })).body
        .pipeThrough(new TextDecoderStream())
        .getReader();
      for (let rest = "", chunk; !(chunk = await reader.read()).done;) {
        const lines = (rest + chunk.value).split("\n");
        rest = lines.pop();
        for (const line of lines) if (line.startsWith("data:")) onEvent(JSON.parse(line.slice(5)));
      }
      const job = await get(path, signal);
      if (ended(job)) return job;
    } catch (error) {
      if (signal.aborted || error.status < 500) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

/** A plain link could not carry the key. */
export const objectUrl = async (path, signal) => URL.createObjectURL(await (await request(path, { signal })).blob());

export async function download(path, name) {
  const href = await objectUrl(path);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The command never holds the key itself. */
export function curl(path, body) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const key = sessionStorage.getItem(KEY) && '-H "Authorization: Bearer $PATTERNWELL_API_KEY"';
  return ["curl", quoted(address(path)), key, body && `-d ${quoted(JSON.stringify(body))}`].filter(Boolean).join(" ");
}
