// Tables that sort by any column.

import { count, fill, h } from "./dom.js";

const PAGE = 100;

/**
 * A column has a `title`, a `cell` for each row, and perhaps a `key` to sort by, a `hint`, and `numeric`.
 * `sort` is a column's position from 1, negative for falling. `onSort` hears each change.
 */
export function table(label, columns, rows, { sort = 0, onSort = () => {} } = {}) {
  let shown = PAGE;
  const body = h("tbody");
  const more = h("button", { type: "button", onclick: () => draw((shown += 5 * PAGE)) });
  const heads = columns.map((column, at) => {
    const onclick = () => {
      sort = Math.abs(sort) === at + 1 ? -sort : (column.numeric ? -1 : 1) * (at + 1);
      onSort(sort);
      draw();
    };
    const text = column.key ? h("button.plain", { type: "button", onclick }, column.title) : column.title;
    return h(column.numeric ? "th.number" : "th", { scope: "col", title: column.hint }, text);
  });

  function draw() {
    const key = columns[Math.abs(sort) - 1]?.key;
    const ordered = key
      ? rows.toSorted((a, b) => Math.sign(sort) * (key(a) < key(b) ? -1 : key(a) > key(b) ? 1 : 0))
      : rows;
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    if (key) heads[Math.abs(sort) - 1].setAttribute("aria-sort", sort > 0 ? "ascending" : "descending");
    fill(
      body,
      ordered.slice(0, shown).map((row) =>
        h(
          "tr",
          {},
          columns.map((column) => h(column.numeric ? "td.number" : "td", {}, column.cell(row))),
        ),
      ),
    );
    fill(more, `Show more (${count(rows.length - shown)} left)`).hidden = shown >= rows.length;
  }

  draw();
  return h(
    "div.scroll",
    { role: "region", "aria-label": label, tabindex: 0 },
    h("table", {}, h("thead", {}, h("tr", {}, heads)), body),
    more,
  );
}

export const numeric = (title, key, format, hint) => ({
  title,
  key,
  hint,
  numeric: true,
  cell: (row) => format(key(row)),
});
