// How a file was read, its target, and what has been made of it.

import { get, post } from "../api.js";
import { card, count, empty, figures, fill, h, meter, number, percent, plural, problem } from "../dom.js";
import { field, form, select } from "../forms.js";
import { copying, datasetLink, datasetName, downloading, finished, go, title, trail } from "../page.js";
import { numeric, table } from "../table.js";
import { BLANK, readingFields } from "./reading.js";
import { fitCard, sampleCard } from "./starting.js";

const reread = async (dataset, changes) =>
  go("datasets", (await post(`/v1/datasets/${dataset.id}/reread`, changes, 30)).id);

function targetCard(dataset) {
  const { target } = dataset;
  const shares = Object.entries(target?.classes ?? {}).map(
    ([name, rows]) => `${name}: ${percent(rows / dataset.n_rows)} of the rows`,
  );
  const about = !target
    ? "The column to predict, or to compare patterns by."
    : shares.length && shares.length <= 4
      ? shares.join("; ")
      : plural(target.n_values, "distinct value");
  const summary = figures([
    ["Rows", count(dataset.n_rows)],
    ["Distinct items", count(dataset.n_items)],
    ["Read as", dataset.format],
  ]);
  if (dataset.format === "libsvm" || (target && !dataset.spec.target))
    return card(null, h("div.columns", {}, summary, figures([[about, `Target: ${target.name}`]])));
  const isTable = dataset.columns.length > 0 && dataset.kind === "itemsets";
  const control = isTable
    ? select("target", [["", "No target"], ...dataset.columns.map((column) => column.name)], target?.name)
    : h("input", { name: "target", value: dataset.spec.target, placeholder: "A column's name" });
  if (!dataset.columns.length && !["smiles", "sdf", "orders", "events", "sequences"].includes(dataset.format))
    return card(null, summary);
  const picker = form(
    (values) => reread(dataset, { target: values.target ?? null }),
    h("div.actions", {}, field("Target", control), h("button", { type: "submit" }, "Set target")),
    h("small", {}, about),
  );
  return card(null, h("div.columns", {}, summary, picker));
}

function resultsCard(results) {
  const what = {
    samples: (one) =>
      `Sample of ${count(one.spec.n)}, ${typeof one.spec.distribution === "string" ? one.spec.distribution : "custom"}`,
    collections: (one) =>
      one.spec.select === "all" ? "Collection" : `Short list, ${one.spec.select.replace("_", " ")}`,
    fits: (one) =>
      `${one.spec.method === "subset" ? "Short model" : "LASSO path"}, ${one.spec.max_terms == null ? "any number of terms" : `up to ${plural(one.spec.max_terms, "term")}`}`,
  };
  const when = (one) => new Date(one.created_at).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  const columns = [
    { title: "Result", cell: (one) => h("a", { href: `#/${one.kind}/${one.id}` }, what[one.kind](one)) },
    {
      title: "When",
      numeric: true,
      key: (one) => one.created_at,
      cell: (one) => (one.status === "succeeded" ? when(one) : one.status),
    },
  ];
  return card(
    "Recent results",
    results.length
      ? table("Results", columns, results, { sort: -2 })
      : empty("Samples and fits of this dataset will be listed here."),
  );
}

function leftOut({ count: total, rows }) {
  const columns = [numeric("Line", (one) => one.line, count), { title: "Why", cell: (one) => one.why }];
  return h("details", {}, h("summary", {}, `${plural(total, "row")} left out`), table("Left out", columns, rows));
}

function readingCard(dataset) {
  const columns = [
    { title: "Column", cell: (one) => one.name },
    { title: "Type", cell: (one) => one.type },
    { title: "Cut at", cell: (one) => one.cuts?.map((cut) => number(cut, 6)).join(" · ") ?? one.parts?.join(", ") },
    numeric(
      "Missing",
      (one) => one.n_missing,
      (rows) => (rows ? count(rows) : ""),
    ),
  ];
  const again = form(
    (values) => reread(dataset, { ...BLANK, ...values }),
    readingFields(dataset.spec),
    h("button", { type: "submit" }, "Read again"),
  );
  return card(
    "How it was read",
    dataset.columns.length > 0 && table("Columns", columns, dataset.columns),
    h(
      "ul.soft",
      {},
      dataset.notes.map((note) => h("li", {}, note)),
    ),
    dataset.left_out?.count > 0 && leftOut(dataset.left_out),
    h("details", {}, h("summary", {}, "Read it another way"), again),
  );
}

export async function showDataset(main, id, signal) {
  const dataset = await finished(main, "datasets", id, signal, "Reading the file");
  if (!dataset) return;
  const path = `/v1/datasets/${id}`;
  const recent = async (kind) =>
    (await get(`/v1/${kind}?dataset=${id}`, signal)).items.map((one) => ({ ...one, kind }));
  const [{ distributions }, ...results] = await Promise.all([
    get("/v1/distributions", signal),
    ...["samples", "collections", "fits"].map(recent),
  ]);
  const commonest = h("div", {}, empty("Loading…"));
  trail(datasetLink(dataset));
  fill(
    main,
    title(
      datasetName(dataset),
      null,
      downloading("Download summary", path, "dataset.json"),
      copying(() => [path]),
    ),
    targetCard(dataset),
    h(
      "div.columns",
      {},
      sampleCard(dataset, distributions),
      h("div.stack", {}, fitCard(dataset), resultsCard(results.flat())),
    ),
    h("div.columns", {}, readingCard(dataset), card("The commonest items", commonest)),
  );
  const share = {
    title: "Of all",
    numeric: true,
    cell: (one) => [percent(one.support / dataset.n_rows), meter(one.support / dataset.n_rows)],
  };
  const columns = [{ title: "Item", cell: (one) => one.item }, numeric("Rows", (one) => one.support, count), share];
  await get(`${path}/items?limit=12`, signal).then(
    ({ items }) => fill(commonest, table("Items", columns, items)),
    (error) => fill(commonest, problem(error)),
  );
}
