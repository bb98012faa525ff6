// A model as a table: the start, and what each term adds when.

import { objectUrl } from "../api.js";
import { chips, count, empty, h, meter, signed } from "../dom.js";
import { table } from "../table.js";

/** The classes that have a sum each, or else one null for the only sum. */
export const sumsOf = (model) => (Array.isArray(model.classes) ? model.classes : [null]);
const coefficient = (term, label) => (label == null ? term.coefficient : term.coefficients[label]);
/** What a term is about: of a count, the subgraph. */
export const subject = (term) => (term.kind === "count" ? term.text.replace(/^number of /, "") : term.text);

function start(model, label) {
  const ramps = model.terms.filter((term) => term.kind === "ramp");
  const intercept = label == null ? model.intercept : model.intercepts[label];
  return ramps.reduce((sum, ramp) => sum + coefficient(ramp, label) * ramp.min, intercept);
}

function meaning({ target, classes, loss }) {
  if (!classes) return `The sum predicts ${target}.`;
  if (Array.isArray(classes)) return `Each class of ${target} has a sum, and the largest wins.`;
  if (loss !== "logistic") return `${target} is ${classes.positive} if the sum is above 0.`;
  return `The sum is the log-odds that ${target} is ${classes.positive}: 0 is an even chance, and 2.2 is 90%.`;
}

function picture(term, path, signal) {
  const image = h("img", { alt: `A drawing of ${term.text}`, onload: () => URL.revokeObjectURL(image.src) });
  objectUrl(path, signal).then(
    (url) => (image.src = url),
    () => image.remove(),
  );
  return [image, h("small", {}, subject(term))];
}

/** A name may itself hold " & ", so the text is cut only where that gives one piece for each condition. */
function pieces(term) {
  if (!term.conditions) return term.items ?? [subject(term)];
  const cut = term.text.split(" & ");
  if (cut.length === term.conditions.length) return cut;
  return term.items?.length === term.conditions.length ? term.items : [term.text];
}

function termsTable(model, path, signal) {
  const lead = { ramp: "for each unit of", count: "for each" };
  const when = (term) => [
    h("span.soft", {}, `${lead[term.kind] ?? "if"} `),
    term.graph ? picture(term, `${path}/terms/${model.terms.indexOf(term)}.svg`, signal) : chips(pieces(term)),
  ];
  // A ramp's bar shows all that it adds from end to end, so that it compares with a rule's.
  const reach = (term) => Math.abs(term.coefficient) * (term.kind === "ramp" ? term.max - term.min : 1);
  const largest = Math.max(...model.terms.map(reach));
  const added = (label) => ({
    title: label == null ? "Add" : `Add: ${label}`,
    numeric: true,
    key: (term) => coefficient(term, label),
    cell: (term) => [
      signed(coefficient(term, label)),
      label == null && meter(reach(term) / largest, null, term.coefficient < 0),
    ],
  });
  const rows = { title: "Rows", numeric: true, key: (term) => term.support, cell: (term) => count(term.support) };
  return table(
    "Terms",
    [{ title: "When", key: (term) => term.text, cell: when }, ...sumsOf(model).map(added), rows],
    model.terms,
  );
}

export function modelTable(model, path, signal) {
  const starts = sumsOf(model).map((label) => signed(start(model, label)) + (label == null ? "" : ` for ${label}`));
  const hasRamps = model.terms.some((term) => term.kind === "ramp");
  return [
    h("p.soft", {}, `Start from ${starts.join(", ")}. ${meaning(model)}`),
    model.terms.length
      ? termsTable(model, path, signal)
      : empty("This model has no terms: it predicts the same for every row."),
    hasRamps && h("small", {}, "Units count from the first number of their range, and stop at the second."),
  ];
}
