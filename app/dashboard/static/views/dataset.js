// How a file was read, its target, and the forms that start a sample or a fit.

import { get, post } from "../api.js";
import { card, count, empty, figures, fill, h, meter, number, percent, plural, problem } from "../dom.js";
import { field, fields, form, select, submit, whole } from "../forms.js";
import { copying, datasetLink, datasetName, downloading, finished, go, title, trail } from "../page.js";
import { numeric, table } from "../table.js";
import { BLANK, readingFields } from "./reading.js";

const TASKS = ["common", "surprising", "discriminative"];
const classesOf = (dataset) => Object.keys(dataset.target?.classes ?? {});
const capital = (text) => text[0].toUpperCase() + text.slice(1);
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
  const control = dataset.columns.length
    ? select("target", [["", "No target"], ...dataset.columns.map((column) => column.name)], target?.name)
    : h("input", { name: "target", value: dataset.spec.target, placeholder: "A column's name" });
  if (!dataset.columns.length && !["smiles", "sdf", "orders", "sequences"].includes(dataset.format))
    return card(null, summary);
  const picker = form(
    (values) => reread(dataset, { target: values.target ?? null }),
    h("div.actions", {}, field("Target", control), h("button", { type: "submit" }, "Set target")),
    h("small", {}, about),
  );
  return card(null, h("div.columns", {}, summary, picker));
}

function sampleCard(dataset, distributions) {
  if (dataset.kind !== "itemsets")
    return card(
      "Sample patterns",
      empty(`Sampling needs a table or baskets. Patterns in ${dataset.kind} come from a fit.`),
    );
  const classes = classesOf(dataset);
  const usable = (one) => !one.supervised || classes.length > 1;
  const others = distributions.filter((one) => !TASKS.includes(one.name) && usable(one));
  const choice = (value, name, disabled, ...more) =>
    h(
      "label.choice",
      {},
      h("input", { type: "radio", name: "task", value, checked: value === TASKS[0], disabled }),
      h("strong", {}, name),
      more,
    );
  const explanation = h("small");
  const other = select(
    "other",
    others.map((one) => one.name),
    "frq^3",
    { "aria-label": "The paper's distribution" },
  );
  const extra = h("div", {}, other, explanation);
  const positive =
    classes.length > 1 &&
    field(
      "Class to mark",
      select("positive_class", [...(classes.length === 2 ? [["", "Automatic"]] : []), ...classes]),
    );
  const chosen = (task) => distributions.find((one) => one.name === (task === "other" ? other.value : task));

  async function draw({ task, n, seed, max_length, min_support, positive_class }) {
    const spec = {
      dataset: dataset.id,
      distribution: chosen(task).name,
      n,
      seed,
      constraints: { max_length, min_support },
    };
    go("samples", (await post("/v1/samples", chosen(task).supervised ? { ...spec, positive_class } : spec)).id);
  }

  const sheet = form(
    draw,
    h(
      "fieldset",
      {},
      h("legend.unseen", {}, "What to look for"),
      TASKS.map(chosen).map((one) =>
        choice(
          one.name,
          capital(one.name),
          !usable(one),
          h("small", {}, one.explanation, !usable(one) && " Needs a target with classes."),
        ),
      ),
      choice("other", "One of the paper's distributions", false, extra),
    ),
    fields(
      field("Draws", whole("n", { min: 1, value: 200 })),
      field("Seed", whole("seed", { placeholder: "Random" })),
      positive,
    ),
    submit("Draw a sample"),
    h(
      "details",
      {},
      h("summary", {}, "Constraints"),
      fields(
        field("Most items", whole("max_length", { min: 1, placeholder: "Default" })),
        field("Fewest rows", whole("min_support", { min: 1, placeholder: "Default" })),
      ),
    ),
  );
  const update = () => {
    const task = sheet.elements.task.value;
    extra.hidden = task !== "other";
    fill(explanation, chosen("other").explanation);
    if (positive) positive.hidden = !chosen(task).supervised;
  };
  sheet.addEventListener("change", update);
  update();
  return card("Sample patterns", sheet);
}

function fitCard(dataset) {
  const { target } = dataset;
  if (!target)
    return card(
      "Fit rules",
      empty(
        dataset.columns.length
          ? "Pick a target above, and Patternwell can learn rules that predict it."
          : "A fit needs a target, and this dataset has none.",
      ),
    );
  const classes = classesOf(dataset);
  const aims = [
    ...(target.numeric && classes.length !== 2 ? [["squared", `The value of ${target.name}`]] : []),
    ...(classes.length === 2
      ? [["", classes.join(" or ")]]
      : classes.map((name) => [`=${name}`, `${name}, against the rest`])),
  ];

  async function fit({ aim, ...spec }) {
    const how = aim === "squared" ? { loss: aim } : { positive_class: aim?.slice(1) };
    go("fits", (await post("/v1/fits", { dataset: dataset.id, ...how, ...spec }, 0.3)).id);
  }

  return card(
    "Fit rules",
    h(
      "p.soft",
      {},
      `Search all patterns for a few whose weights add up to a prediction of ${target.name}, and test them on held-out rows.`,
    ),
    form(
      fit,
      fields(
        field("Predict", select("aim", aims)),
        field("Most rules", whole("max_terms", { value: 10, placeholder: "Any" })),
        field(
          dataset.kind === "graphs" ? "Most edges in a rule" : "Most items in a rule",
          whole("max_length", { min: 1, value: 3 }),
        ),
      ),
      submit("Fit"),
    ),
  );
}

function resultsCard(results) {
  const what = {
    samples: (one) =>
      `Sample of ${count(one.spec.n)}, ${typeof one.spec.distribution === "string" ? one.spec.distribution : "custom"}`,
    collections: (one) =>
      one.spec.select === "all" ? "Collection" : `Short list, ${one.spec.select.replace("_", " ")}`,
    fits: (one) =>
      `Fit, ${one.spec.max_terms == null ? "any number of rules" : `up to ${plural(one.spec.max_terms, "rule")}`}`,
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
    h("details", {}, h("summary", {}, "Read it another way"), again),
  );
}

export async function showDataset(main, id, signal) {
  const dataset = await finished(main, "datasets", id, signal, "Reading the file");
  if (!dataset) return;
  const path = `/v1/datasets/${id}`;
  const recent = async (kind) =>
    (await get(`/v1/${kind}`, signal)).items.filter((one) => one.spec.dataset === id).map((one) => ({ ...one, kind }));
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
