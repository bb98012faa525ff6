// A fit: its progress, the coefficient path, the validation curve, and the rules at any λ.

import { get, objectUrl } from "../api.js";
import { ACCENT, axis, chart, draw, line, logAxis, plain } from "../charts.js";
import {
  card,
  chips,
  count,
  empty,
  figures,
  fill,
  h,
  meter,
  number,
  percent,
  plural,
  problem,
  signed,
} from "../dom.js";
import { field } from "../forms.js";
import { action, copying, datasetLink, downloading, finished, query, remember, title, trail } from "../page.js";
import { numeric, table } from "../table.js";
import { predictionCard } from "./prediction.js";

const TRACES = 40;

const lambdaAxis = (path) =>
  logAxis(
    "λ: fewer rules on the left, more on the right",
    path.map((point) => point.lambda),
    { autorange: "reversed" },
  );

function drawValidation(element, path, shapes, onPick) {
  const x = path.map((point) => point.lambda);
  const validated = "cv_loss" in path[0];
  const edge = (sign) => ({
    x,
    y: path.map((point) => point.cv_loss + sign * point.cv_loss_error),
    mode: "lines",
    line: { width: 0 },
    hoverinfo: "skip",
  });
  const band = validated ? [edge(-1), { ...edge(1), fill: "tonexty", fillcolor: "#0f6b7222" }] : [];
  const curve = {
    x,
    y: path.map((point) => (validated ? point.cv_loss : point.n_active)),
    text: path.map((point) => plural(point.n_active, "rule")),
    mode: path.length > 1 ? "lines" : "markers",
    line: { color: ACCENT },
    hovertemplate: "%{text}<br>%{y:.4g}<extra></extra>",
  };
  draw(
    element,
    [...band, curve],
    { xaxis: lambdaAxis(path), yaxis: axis(validated ? "Held-out loss" : "Rules"), shapes, hovermode: "x" },
    onPick,
  );
}

function liveCurve() {
  const [points, element] = [[], chart("The path so far")];
  const holder = card("The path so far", element);
  let due = false;
  holder.hidden = true;
  function hear(event) {
    if (!("lambda" in event)) return;
    points.splice(0, points.length, ...points.filter((point) => point.index < event.index), event);
    holder.hidden = false;
    if (!due) setTimeout(() => drawValidation(element, points, [], (due = false)), 200);
    due = true;
  }
  return { element: holder, hear };
}

function picture(term, path, signal) {
  const image = h("img", { alt: `A drawing of ${term.text}`, onload: () => URL.revokeObjectURL(image.src) });
  objectUrl(path, signal).then(
    (url) => (image.src = url),
    () => image.remove(),
  );
  return [image, h("small", {}, term.text)];
}

function rulesTable(model, path, signal) {
  if (!model.terms.length) return empty("At this λ the model has no rules. Move the slider to the right for some.");
  const largest = Math.abs(model.terms[0].coefficient);
  const rule = (term) =>
    term.graph
      ? picture(term, `${path}/terms/${model.terms.indexOf(term)}.svg`, signal)
      : chips(term.conditions?.length < term.items?.length ? term.text.split(" & ") : (term.items ?? [term.text]));
  return table(
    "Rules",
    [
      { title: "If a row has", key: (term) => term.text, cell: rule },
      {
        title: "Add",
        numeric: true,
        key: (term) => term.coefficient,
        cell: (term) => [
          signed(term.coefficient),
          meter(Math.abs(term.coefficient) / largest, null, term.coefficient < 0),
        ],
      },
      numeric("Rows", (term) => term.support, count),
    ],
    model.terms,
  );
}

function scores(point, baseline) {
  const validation =
    "cv_accuracy" in point
      ? [`Held-out accuracy; ${percent(baseline.cv_accuracy)} with no rules`, percent(point.cv_accuracy)]
      : "cv_rmse" in point && [
          `Held-out error (RMSE); ${number(baseline.cv_rmse)} with no rules`,
          number(point.cv_rmse),
        ];
  return figures([["Rules", count(point.n_active)], ["λ", number(point.lambda)], validation]);
}

export async function showFit(main, id, signal) {
  const fit = await finished(main, "fits", id, signal, "Fitting rules", liveCurve());
  if (!fit) return;
  const { path } = fit;
  const [dataset, traced] = await Promise.all([
    get(`/v1/datasets/${fit.spec.dataset}`, signal),
    get(`/v1/fits/${id}/coefficients?limit=${TRACES}`, signal),
  ]);
  const asked = query().get("model");
  let k = /^\d+$/.test(asked) && asked < path.length ? Number(asked) : (fit.selected ?? path.length - 1);
  const modelPath = () => `/v1/fits/${id}/models/${k}`;
  const [summary, rules] = [h("div"), h("div")];
  const [coefficients, validation] = [chart("Each rule's weight along the path"), chart("The validation curve")];
  const slider = h("input", {
    type: "range",
    min: 0,
    max: path.length - 1,
    value: k,
    oninput: () => choose(Number(slider.value)),
  });
  const back = action("Back to the model that validation selected", () => choose(fit.selected), "button.plain.soft");
  const prediction = predictionCard(id);

  async function showModel() {
    const wanted = modelPath();
    slider.value = k;
    back.style.visibility = k === fit.selected ? "hidden" : "visible";
    slider.setAttribute("aria-valuetext", `${plural(path[k].n_active, "rule")}, λ ${number(path[k].lambda)}`);
    fill(summary, scores(path[k], fit.empty_model));
    const [x, shapes] = [path.map((point) => point.lambda), [line("x", path[k].lambda)]];
    const traces = traced.terms.map((term) => ({
      x,
      y: term.coefficients,
      text: plain(term.text),
      mode: "lines",
      line: { width: 1.5 },
      hovertemplate: "%{text}<br>%{y:.3g}<extra></extra>",
    }));
    draw(coefficients, traces, { xaxis: lambdaAxis(path), yaxis: axis("Weight"), shapes }, choose);
    drawValidation(validation, path, shapes, choose);
    try {
      const model = await get(wanted, signal);
      if (wanted !== modelPath()) return;
      const meaning = model.classes
        ? `A sum above 0 predicts ${model.target} = ${model.classes.positive}.`
        : `The sum predicts ${model.target}.`;
      fill(
        rules,
        h(
          "p.soft",
          {},
          `Start from ${number(model.intercept)}, and add the weight of each rule that matches. ${meaning}`,
        ),
        rulesTable(model, wanted, signal),
      );
      prediction.use(model, k);
    } catch (error) {
      fill(rules, problem(error));
    }
  }

  function choose(index) {
    remember("model", (k = index));
    showModel();
  }

  const isTable = dataset.columns.length > 0 && dataset.format !== "libsvm";
  const onward =
    fit.partial &&
    card(
      null,
      problem({
        title: `This path is partial: ${plural(path.length, "model")}, each of them certified`,
        detail: fit.error.detail,
      }),
    );
  trail(datasetLink(dataset), ["Fit", "fits", id]);
  fill(
    main,
    title(
      `Rules for ${dataset.target.name}`,
      `Each model is optimal over all patterns of up to ${plural(fit.spec.max_length, dataset.kind === "graphs" ? "edge" : "item")}.`,
      downloading("Download model", modelPath, "model.json"),
      isTable && downloading("Download SQL", () => `${modelPath()}/sql`, "model.sql"),
      copying(() => ["/v1/fits", fit.spec]),
    ),
    onward,
    card(
      null,
      h("div.columns", {}, summary, h("div", {}, field("Fewer or more rules", slider), fit.selected != null && back)),
    ),
    h("div.columns", {}, card("The rules", rules), prediction.element),
    path[0].lambda > 0 &&
      h(
        "div.columns",
        {},
        card(traced.next ? `Coefficient path: the first ${TRACES} rules to enter` : "Coefficient path", coefficients),
        card(fit.empty_model ? "Validation curve" : "Rules along the path", validation),
      ),
  );
  await showModel();
}
