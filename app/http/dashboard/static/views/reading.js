// The options for reading a file, on upload and when it is read again.

import { field, fields, select, whole } from "../forms.js";
import { h } from "../dom.js";

const FORMATS = [
  "baskets",
  "orders",
  "events",
  "table",
  "arff",
  "fimi",
  "libsvm",
  "json",
  "matrix",
  "gspan",
  "tu",
  "smiles",
  "sdf",
  "sequences",
];
const AUTO = ["", "Recognise"];
/** What an option goes back to when its field is left blank. */
export const BLANK = {
  format: "auto",
  header: null,
  separator: null,
  quote: null,
  skip_columns: null,
  leave_out: null,
  decimal: null,
  dates: null,
  bins: 5,
  sheet: null,
  group_by: null,
  item_column: null,
  order_by: null,
  quantity: null,
  price: null,
  encoding: null,
};

export function readingFields(given = {}) {
  const spec = { ...given, separator: { ",": "comma", ";": "semicolon" }[given.separator] ?? given.separator };
  const choice = (label, name, options) => field(label, select(name, options, String(spec[name])));
  const text = (label, name) => field(label, h("input", { name, value: spec[name] }));
  return fields(
    choice("Format", "format", [AUTO, ...FORMATS]),
    choice("First row", "header", [AUTO, ["true", "Column names"], ["false", "Data"]]),
    choice("Separator", "separator", [AUTO, "comma", "semicolon", "|", ":", "tab", "space", "one-space"]),
    choice("Quotes", "quote", [AUTO, "double", "single", "brackets"]),
    field("Leading cells to skip", whole("skip_columns", { value: spec.skip_columns })),
    text("Lines to leave out", "leave_out"),
    choice("Decimal mark", "decimal", [AUTO, [".", "Point"], [",", "Comma"]]),
    choice("Dates", "dates", [AUTO, ["dmy", "Day first"], ["mdy", "Month first"]]),
    field("Bins for numbers", whole("bins", { min: 2, value: spec.bins, placeholder: BLANK.bins })),
    choice("Numbers become", "binning", [
      ["quantiles", "Intervals"],
      ["thresholds", "Thresholds"],
    ]),
    text("Sheet", "sheet"),
    text("Order or case column", "group_by"),
    text("Item column", "item_column"),
    text("Time column", "order_by"),
    text("Quantity column", "quantity"),
    text("Price column", "price"),
    text("Text encoding", "encoding"),
  );
}
