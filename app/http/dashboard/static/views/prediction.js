// Predicting one row with the model that is shown.

import { post } from "../api.js";
import { card, fill, h, number, percent, problem, signed } from "../dom.js";
import { field, fields, form, submit } from "../forms.js";
import { action, copying, query, remember } from "../page.js";
import { table } from "../table.js";
import { subject, sumsOf } from "./model.js";

const input = (name, values, attributes) =>
  h("input", { name, value: values[name], autocomplete: "off", ...attributes });

/** A control for each column that the model uses. */
function columnInputs(model, values) {
  const { columns, items } = model.encoding;
  const subjects = model.terms.flatMap((term) => [term, ...(term.conditions ?? [])]);
  return columns
    .filter(({ name }) => subjects.some((subject) => subject.column === name))
    .map(({ name, type }, at) => {
      const named = subjects.filter((test) => test.column === name && !test.part);
      const categories = new Set([
        ...named.flatMap((test) => test.values ?? test.value ?? []),
        ...items.filter((item) => item.startsWith(`${name}=`)).map((item) => item.slice(name.length + 1)),
      ]);
      const known = type === "flag" ? ["true", "false"] : [...categories].sort();
      const attributes =
        type === "number"
          ? { type: "number", step: "any" }
          : { list: `values-${at}`, placeholder: type === "date" && "2027-01-31 09:00" };
      return [
        field(name, input(name, values, attributes)),
        h(
          "datalist",
          { id: `values-${at}` },
          known.slice(0, 500).map((value) => h("option", { value })),
        ),
      ];
    });
}

/** The form's controls for a model, and how their values become a row. */
function inputsFor(model, values) {
  const { format, columns, items, options } = model.encoding;
  const asGiven = (given) => given;
  if (columns.length && model.kind === "graphs") {
    const smiles = input(options.item_column ?? "smiles", values, { placeholder: "CC(=O)O" });
    return [[field("A molecule, as SMILES", smiles, true), columnInputs(model, values)], asGiven];
  }
  if (columns.length && format !== "libsvm") return [columnInputs(model, values), asGiven];
  const one = (label, placeholder, parse) => [
    field(label, input("row", values, { placeholder }), true),
    ({ row = "" }) => parse(row),
  ];
  const split = (text, mark) =>
    text
      .split(mark)
      .map((item) => item.trim())
      .filter(Boolean);
  if (["smiles", "sdf"].includes(format)) return one("A molecule, as SMILES", "CC(=O)O", (text) => text);
  if (model.kind === "graphs")
    return one("A graph, as JSON", '{"vertices": ["C", "O"], "edges": [[0, 1, "="]]}', JSON.parse);
  if (model.kind === "sequences")
    return one("Events, with ; between events and , within one", items.slice(0, 3).join("; "), (text) =>
      split(text, ";").map((event) => split(event, ",")),
    );
  return one("Items, with commas between them", items.slice(0, 3).join(", "), (text) => split(text, ","));
}

function reason(term) {
  if (term.kind === "ramp") return `${term.text}, taken as ${number(term.value, 7)}`;
  if (term.kind === "count") return `${term.value} × ${subject(term)}`;
  return term.text;
}

/** The start, each term's part, and the total. With several classes, a column for each. */
function sumTable(model, found) {
  const lines = [
    { text: "To start with", amount: found.start },
    ...found.terms.map((term) => ({ text: reason(term), amount: term.part })),
    { text: "Sum", amount: found.score, isTotal: true },
  ];
  const shown = (line, text) => (line.isTotal ? h("strong", {}, text) : text);
  const amounts = sumsOf(model).map((label) => ({
    title: label ?? "Adds",
    numeric: true,
    cell: (line) => shown(line, signed(label == null ? line.amount : line.amount[label])),
  }));
  return table("The sum", [{ title: "Term", cell: (line) => shown(line, line.text) }, ...amounts], lines);
}

function chances(model, found) {
  if (found.probabilities) {
    const ranked = Object.entries(found.probabilities).sort((a, b) => b[1] - a[1]);
    return h("p", {}, `Probabilities: ${ranked.map(([label, chance]) => `${label} ${percent(chance)}`).join(", ")}.`);
  }
  if (found.probability == null) return null;
  return h("p", {}, `The probability of ${model.target} = ${model.classes.positive} is ${percent(found.probability)}.`);
}

function answer(model, found) {
  if (found.error) return problem({ title: "This row cannot be read", detail: found.error });
  const remark = (names, text) => names.length > 0 && h("p.soft", {}, `${text}: ${names.join(", ")}.`);
  return [
    h("p.answer", {}, `${model.target}: ${model.classes ? found.value : number(found.value, 4)}`),
    chances(model, found),
    sumTable(model, found),
    remark(found.unseen, "Never seen in training"),
    remark(found.missing, "Left blank, and so taken as missing"),
  ];
}

function rememberedRow() {
  try {
    return JSON.parse(query().get("row"));
  } catch {
    return null;
  }
}

export function predictionCard(fit) {
  const element = card(null);
  let values = rememberedRow();

  function use(model, k) {
    const [controls, rowOf] = inputsFor(model, values ?? {});
    const [path, result] = [`/v1/fits/${fit}/predictions?model=${k}`, h("div", { "aria-live": "polite" })];
    async function predict(given) {
      remember("row", JSON.stringify((values = given)));
      fill(result);
      const body = { rows: [rowOf(given)] };
      const [found] = (await post(path, body)).predictions;
      const save = () =>
        h("a", {
          href: `data:application/json,${encodeURIComponent(JSON.stringify(found))}`,
          download: "prediction.json",
        }).click();
      fill(
        result,
        answer(model, found),
        h(
          "p.actions",
          {},
          action("Download", save),
          copying(() => [path, body]),
        ),
      );
    }
    const sheet = form(predict, fields(controls), submit("Predict"));
    fill(element, h("h2", {}, "Predict one row"), sheet, result);
    if (values) sheet.requestSubmit();
  }

  return { element, use };
}
