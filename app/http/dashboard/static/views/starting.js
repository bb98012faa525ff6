// The forms that start a sample or a fit.

import { post } from "../api.js";
import { card, empty, fill, h } from "../dom.js";
import { field, fields, form, select, submit, whole } from "../forms.js";
import { go } from "../page.js";

const TASKS = ["common", "surprising", "discriminative"];
const MOST_CLASSES = 100;
const classesOf = (dataset) => Object.keys(dataset.target?.classes ?? {});
const capital = (text) => text[0].toUpperCase() + text.slice(1);

export function sampleCard(dataset, distributions) {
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

export function fitCard(dataset) {
  const { target } = dataset;
  if (!target)
    return card(
      "Fit a model",
      empty(
        dataset.columns.length
          ? "Pick a target above, and Patternwell can learn rules that predict it."
          : "A fit needs a target, and this dataset has none.",
      ),
    );
  const classes = classesOf(dataset);
  const isTable = dataset.kind === "itemsets" && dataset.columns.length > 0 && dataset.format !== "libsvm";
  const several = classes.length > 2 && classes.length <= MOST_CLASSES;
  const aims = [
    ...(target.numeric && classes.length !== 2 ? [["squared", `The value of ${target.name}`]] : []),
    ...(several ? [["logistic", `Which of the ${classes.length} classes`]] : []),
    ...(classes.length === 2
      ? [["", classes.join(" or ")]]
      : classes.map((name) => [`=${name}`, `${name}, against the rest`])),
  ];
  const aim = select("aim", aims);
  const method = select("method", [
    ["subset", "Subset"],
    ["lasso", "LASSO"],
  ]);
  const most = whole("max_terms", { value: 10, placeholder: "30" });
  method.addEventListener("change", () => {
    const isLasso = method.value === "lasso";
    most.placeholder = isLasso ? "Any" : "30";
    // The LASSO has no model for several classes.
    const allClasses = [...aim.options].find((option) => option.value === "logistic");
    if (allClasses) allClasses.disabled = isLasso;
    if (isLasso && allClasses?.selected) aim.selectedIndex += 1;
  });

  async function fit({ aim, ...spec }) {
    const how = aim?.startsWith("=") ? { positive_class: aim.slice(1) } : { loss: aim };
    go("fits", (await post("/v1/fits", { dataset: dataset.id, ...how, ...spec }, 0.3)).id);
  }

  const parts = dataset.kind === "graphs" ? "edges" : isTable ? "conditions" : "items";
  return card(
    "Fit a model",
    h(
      "p.soft",
      {},
      `Search all patterns for a few terms that add up to a prediction of ${target.name}, and test them on held-out rows.`,
    ),
    form(
      fit,
      fields(
        field("Predict", aim, true),
        field("Method", method),
        field("Most terms", most),
        field(`Most ${parts} in a rule`, whole("max_length", { min: 1, value: 3 })),
      ),
      submit("Fit"),
    ),
  );
}
