// Dropping in a file, and the datasets that are already there.

import { get, post, request } from "../api.js";
import { card, count, empty, fill, h, plural } from "../dom.js";
import { form, submit } from "../forms.js";
import { action, copying, datasetName, downloading, go, redraw } from "../page.js";
import { numeric, table } from "../table.js";
import { readingFields } from "./reading.js";

function uploader() {
  const input = h("input.unseen", { type: "file", onchange: () => input.files.length && sheet.requestSubmit() });
  const invitation = h("strong", {}, "Drop a file here, or choose one");
  const hover = (over) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", over);
  };
  const ondrop = (event) => {
    hover(false)(event);
    input.files = event.dataTransfer.files;
    sheet.requestSubmit();
  };
  const zone = h(
    "label.drop",
    { ondragover: hover(true), ondragleave: hover(false), ondrop },
    input,
    invitation,
    h("span.soft", {}, "A table or a spreadsheet, baskets, order lines, molecules, graphs or sequences"),
  );

  async function upload(options) {
    const [file] = input.files;
    if (!file) throw { title: "No file yet", detail: "Choose a file first." };
    fill(invitation, `Reading ${file.name}…`);
    const pairs = Object.entries({ name: file.name.slice(0, 200), ...options }).flatMap(([name, value]) =>
      [value].flat().map((one) => [name, one]),
    );
    try {
      go("datasets", (await post(`/v1/datasets?${new URLSearchParams(pairs)}`, file, 30)).id);
    } finally {
      fill(invitation, file.name);
    }
  }

  const sheet = form(
    upload,
    zone,
    h("details", {}, h("summary", {}, "Reading options"), readingFields(), submit("Read the file")),
  );
  return card(null, sheet);
}

async function remove(dataset) {
  if (!confirm(`Delete ${datasetName(dataset)}, with all its samples and fits?`)) return;
  await request(`/v1/datasets/${dataset.id}?cascade=true`, { method: "DELETE" });
  redraw();
}

export async function showHome(main, _, signal) {
  const path = "/v1/datasets?limit=100";
  const { items, total } = await get(path, signal);
  const columns = [
    { title: "Name", key: datasetName, cell: (one) => h("a", { href: `#/datasets/${one.id}` }, datasetName(one)) },
    { title: "Read as", cell: (one) => one.format ?? one.status },
    { title: "Target", cell: (one) => one.target?.name ?? "–" },
    numeric("Rows", (one) => one.n_rows ?? 0, count),
    numeric("Items", (one) => one.n_items ?? 0, count),
    {
      title: h("span.unseen", {}, "Actions"),
      numeric: true,
      cell: (one) => action("Delete", () => remove(one), "button.plain.soft"),
    },
  ];
  document.title = "Patternwell";
  const heading = h(
    "div.title",
    {},
    h("div", {}, h("h2", {}, total > items.length ? `The newest of ${plural(total, "dataset")}` : "Datasets")),
    h(
      "div.actions",
      {},
      downloading("Download list", path, "datasets.json"),
      copying(() => [path]),
    ),
  );
  fill(
    main,
    h(
      "div.hero",
      {},
      h("h1", {}, "Find the patterns in your data"),
      h("p.soft", {}, "See what goes together, or learn a few readable rules that predict a column."),
    ),
    uploader(),
    card(
      null,
      heading,
      total
        ? table("Datasets", columns, items)
        : empty("There are none yet. The first file that you drop in will appear here."),
    ),
  );
}
