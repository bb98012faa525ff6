// Predicting one row with the model that is shown.

import { post } from "../api.js";
import { card, fill, h, number, percent, signed } from "../dom.js";
import { field, fields, form, submit } from "../forms.js";
import { action, copying, query, remember } from "../page.js";

/** The form's controls for a model, and how their values become a row. */
function inputsFor(model, values) {
  const input = (name, attributes) => h("input", { name, value: values[name], autocomplete: "off", ...attributes });
  const { format, columns, items } = model.encoding;
  if (columns.length && format !== "libsvm") {
    const used = new Set(model.terms.flatMap((term) => term.conditions.map((test) => test.column)));
    const controls = columns
      .filter((column) => used.has(column.name))
      .map(({ name, type }, at) => {
        const known =
          type === "flag"
            ? ["true", "false"]
            : items.filter((item) => item.startsWith(`${name}=`)).map((item) => item.slice(name.length + 1));
        const attributes =
          type === "number"
            ? { type: "number", step: "any" }
            : { list: `values-${at}`, placeholder: type === "date" && "2027-01-31 09:00" };
        return [
          field(name, input(name, attributes)),
          h(
            "datalist",
            { id: `values-${at}` },
            known.slice(0, 500).map((value) => h("option", { value })),
          ),
        ];
      });
    return [controls, (given) => given];
  }
  const one = (label, placeholder, parse) => [
    field(label, input("row", { placeholder }), true),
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

function answer(model, found) {
  const chance =
    found.probability != null &&
    h("p", {}, `The probability of ${model.target} = ${model.classes.positive} is ${percent(found.probability)}.`);
  const remark = (names, text) => names.length > 0 && h("p.soft", {}, `${text}: ${names.join(", ")}.`);
  return [
    h("p.answer", {}, `${model.target}: ${model.classes ? found.value : number(found.value, 4)}`),
    chance,
    found.terms.length
      ? h(
          "ul",
          {},
          found.terms.map((term) => h("li", {}, `${signed(term.coefficient)} for ${term.text}`)),
        )
      : h("p.soft", {}, "No rule matches."),
    remark(found.unseen, "Never seen in training"),
    remark(found.missing, "Left blank, so no rule on them matches"),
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
