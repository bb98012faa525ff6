// A sample or a collection: its table, support against lift, and the rows behind a pattern.

import { get, post } from "../api.js";
import { ACCENT, WARM, chart, draw, line, logAxis, plain } from "../charts.js";
import { card, chips, count, empty, fill, h, meter, number, percent, plural, problem } from "../dom.js";
import { field, form, select, submit } from "../forms.js";
import { action, copying, datasetLink, downloading, finished, go, query, remember, title, trail } from "../page.js";
import { numeric, table } from "../table.js";

const ROWS = 20;
/** The most draws that the server refines. */
const REFINABLE = 20_000;
/** A class's share of the rows that have a class. */
const share = (counts, label) => counts[label] / (Object.values(counts).reduce((sum, one) => sum + one) || 1);
const same = (items) => JSON.stringify(items);

export async function showSample(main, id, signal) {
  const sample = await finished(main, "samples", id, signal, "Drawing patterns");
  if (!sample) return;
  const [dataset, { distributions }] = await Promise.all([
    get(`/v1/datasets/${sample.spec.dataset}`, signal),
    get("/v1/distributions", signal),
  ]);
  const named = distributions.find((one) => one.name === sample.spec.distribution);
  const patterns = [...Map.groupBy(sample.patterns, (one) => same(one.items)).values()].map((draws) => ({
    ...draws[0],
    draws: draws.length,
  }));
  const shown = sample.next ? ` The first ${count(sample.patterns.length)} are shown, and the download has all.` : "";
  const about = `${named?.explanation ?? ""} ${plural(sample.n, "exact draw")} with the seed ${sample.seed}.${shown}`;
  // Only a supervised sample says which class to climb for, and the others' patterns are wanted as they were drawn.
  const refine = Boolean(named?.supervised) && sample.n <= REFINABLE;
  const shorten = form(
    async () =>
      go("collections", (await post("/v1/collections", { sample: id, select: "diverse", size: 10, refine })).id),
    submit("Make a short diverse list"),
  );
  trail(datasetLink(dataset), ["Sample", "samples", id]);
  show(main, signal, dataset, sample, "samples", patterns, `Sample: ${named?.name ?? "custom"}`, about, shorten);
}

export async function showCollection(main, id, signal) {
  const list = await finished(main, "collections", id, signal, "Choosing patterns");
  if (!list) return;
  const dataset = await get(`/v1/datasets/${list.spec.dataset}`, signal);
  const how = [
    list.spec.refine && "improved by local search",
    list.spec.select === "diverse" ? "chosen to cover different rows" : list.spec.select !== "all" && "selected",
  ];
  const about = list.exact_sample
    ? "The distinct patterns of an exact sample."
    : list.spec.sample
      ? `These were ${how.filter(Boolean).join(" and ")}, so they are no longer an exact sample.`
      : "From the most frequent closed sets.";
  trail(datasetLink(dataset), ...(list.spec.sample ? [["Sample", "samples", list.spec.sample]] : []), [
    "Short list",
    "collections",
    id,
  ]);
  show(main, signal, dataset, list, "collections", list.patterns, `A list of ${plural(list.n, "pattern")}`, about);
}

function show(main, signal, dataset, job, kind, patterns, heading, about, ...actions) {
  const classes = dataset.target?.classes ?? {};
  const names = Object.keys(classes).toSorted((a, b) => classes[a] - classes[b]);
  const drawnFor = job.favoured_classes?.[0] ?? job.spec.positive_class;
  const byDefault = drawnFor ?? names.find((name) => /^(1|true|yes)$/i.test(name)) ?? names[0];
  let label = names.length > 1 ? (names.find((name) => name === query().get("class")) ?? byDefault) : undefined;
  let picked = patterns.find((one) => same(one.items) === same(query().getAll("item")));
  const [list, scatter, behind] = [
    h("div"),
    chart("Each pattern's rows against the lift of its items. The table has the same figures."),
    card(null),
  ];
  const rate = (one) => share(one.class_support, label);
  const usual = () => share(classes, label);

  function pick(pattern) {
    remember("item", (picked = pattern).items);
    list
      .querySelectorAll("[data-items]")
      .forEach((one) => one.setAttribute("aria-current", one.dataset.items === same(pattern.items)));
    drawChart();
    showRows(behind, signal, dataset, pattern).then(() =>
      behind.querySelector("h2")?.scrollIntoView({ block: "nearest" }),
    );
  }

  function drawTable() {
    const button = (one) =>
      h(
        "button.plain",
        {
          type: "button",
          "data-items": same(one.items),
          "aria-current": String(one === picked),
          onclick: () => pick(one),
        },
        chips(one.items),
      );
    // A list of release 0.2.0, which has no `base`, kept its intervals even where the classes chose its patterns.
    const interval = (one) => {
      const { low, high, base } = one.class_rates?.[label] ?? {};
      return low == null || base == null ? undefined : `95% interval: ${percent(low)} to ${percent(high)}`;
    };
    const columns = [
      { title: "Pattern", key: (one) => one.items.join(" "), cell: button },
      numeric("Rows", (one) => one.support, count, "The rows that hold all its items"),
      numeric(
        "Items' lift",
        (one) => one.lift ?? Infinity,
        number,
        "How many times more often the items come together than by chance, whatever the class",
      ),
      label !== undefined && {
        title: `${dataset.target.name} = ${label}`,
        numeric: true,
        key: rate,
        hint: `The mark is at ${percent(usual())}, the share among all rows`,
        cell: (one) => h("span", { title: interval(one) }, percent(rate(one)), meter(rate(one), usual())),
      },
      label !== undefined &&
        numeric(
          `× base of ${percent(usual())}`,
          (one) => rate(one) / usual(),
          number,
          `The rate of ${dataset.target.name} = ${label} in its rows, over that in all rows`,
        ),
      patterns[0].draws && numeric("Draws", (one) => one.draws, count, "How often it was drawn"),
    ].filter(Boolean);
    fill(
      list,
      table("Patterns", columns, patterns, {
        sort: Number(query().get("sort") ?? (kind === "samples" ? -2 : 0)),
        onSort: (sort) => remember("sort", sort),
      }),
    );
  }

  function drawChart() {
    const points = patterns.filter((one) => one.lift);
    const [x, y] = [points.map((one) => one.support), points.map((one) => one.lift)];
    const text = points.map((one) => one.items.slice(0, 12).map(plain).join("<br>"));
    const color = label === undefined ? ACCENT : points.map((one) => (rate(one) < usual() ? WARM : ACCENT));
    const marker = {
      color,
      opacity: 0.75,
      size: points.map((one) => (one === picked ? 16 : 8)),
      line: { color: "#fff", width: 0.5 },
    };
    const trace = {
      x,
      y,
      text,
      marker,
      mode: "markers",
      hovertemplate: "%{text}<br>%{x:,} rows, items' lift %{y:.3g}<extra></extra>",
    };
    draw(
      scatter,
      [trace],
      { xaxis: logAxis("Rows (support)", x), yaxis: logAxis("Items' lift", [...y, 1]), shapes: [line("y", 1)] },
      (at) => pick(points[at]),
    );
    fill(
      legend,
      "Above the dotted line, items come together more often than by chance.",
      label !== undefined && ` Orange patterns have a lower rate of ${dataset.target.name} = ${label} than all rows.`,
    );
  }

  const onchange = (event) => {
    remember("class", (label = event.target.value));
    drawTable();
    drawChart();
  };
  const legend = h("small");
  const picker =
    label !== undefined && h("div.actions", {}, field("Show the rate of", select("class", names, label, { onchange })));
  fill(
    main,
    title(
      heading,
      about,
      actions,
      downloading("Download CSV", `/v1/${kind}/${job.id}/patterns?format=csv`, "patterns.csv"),
      copying(() => [`/v1/${kind}`, job.spec]),
    ),
    h(
      "div.columns.lopsided",
      {},
      card(
        null,
        h("div.title", {}, h("div", {}, h("h2", {}, plural(patterns.length, "distinct pattern"))), picker),
        list,
      ),
      h("div.stack", {}, card("Support against lift", scatter, legend), behind),
    ),
  );
  drawTable();
  drawChart();
  if (picked) showRows(behind, signal, dataset, picked);
  else fill(behind, h("h2", {}, "The rows behind a pattern"), empty("Pick a pattern in the table or in the chart."));
}

async function showRows(panel, signal, dataset, pattern, offset = 0) {
  const path = (start, limit) =>
    `/v1/datasets/${dataset.id}/rows?${new URLSearchParams([...pattern.items.map((item) => ["item", item]), ["offset", start], ["limit", limit]])}`;
  const wanted = (panel.dataset.wanted = path(offset, ROWS));
  try {
    const [page, limits] = await Promise.all([get(wanted, signal), get("/v1/limits", signal)]);
    if (panel.dataset.wanted !== wanted) return;
    const columns = [
      numeric("Row", (one) => one.row + 1, count, "Counted from 1"),
      {
        title: "Items",
        cell: (one) =>
          chips([...pattern.items, ...one.items.filter((item) => !pattern.items.includes(item))], pattern.items),
      },
      dataset.target && { title: dataset.target.name, cell: (one) => String(one.target) },
    ].filter(Boolean);
    const turn = (text, to) =>
      action(text, () =>
        showRows(panel, signal, dataset, pattern, to).then(() => panel.querySelector(".scroll").focus()),
      );
    const all = page.total > limits.max_page_size ? `the first ${count(limits.max_page_size)}` : "rows";
    fill(
      panel,
      h("h2", {}, `${plural(page.total, "row")} with ${pattern.items.join(" & ")}`),
      table("Rows", columns, page.rows),
      h(
        "p.actions",
        {},
        offset > 0 && turn("Previous", offset - ROWS),
        page.next && turn("Next", offset + ROWS),
        downloading(`Download ${all}`, path(0, limits.max_page_size), "rows.json"),
        copying(() => [wanted]),
      ),
    );
  } catch (error) {
    fill(panel, problem(error));
  }
}
