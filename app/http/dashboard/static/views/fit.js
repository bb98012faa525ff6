// A fit: its progress, the validation curve, and the model of any size or at any λ.

import { get } from "../api.js";
import { ACCENT, axis, chart, draw, line, logAxis, plain } from "../charts.js";
import { card, count, figures, fill, h, number, percent, plural, problem } from "../dom.js";
import { field } from "../forms.js";
import { action, copying, datasetLink, downloading, finished, query, remember, title, trail } from "../page.js";
import { modelTable } from "./model.js";
import { predictionCard } from "./prediction.js";

const TRACES = 40;

const isLasso = (path) => "lambda" in path[0];
const place = (point) => point.lambda ?? point.n_active;
const pathAxis = (path) =>
  isLasso(path)
    ? logAxis("λ: fewer terms on the left, more on the right", path.map(place), { autorange: "reversed" })
    : axis("Terms", { dtick: Math.ceil(path.length / 12), zeroline: false });

function drawValidation(element, path, shapes, onPick) {
  const x = path.map(place);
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
    text: path.map((point) => plural(point.n_active, "term")),
    mode: isLasso(path) && path.length > 1 ? "lines" : "lines+markers",
    line: { color: ACCENT },
    hovertemplate: "%{text}<br>%{y:.4g}<extra></extra>",
  };
  draw(
    element,
    [...band, curve],
    { xaxis: pathAxis(path), yaxis: axis(validated ? "Held-out loss" : "Terms"), shapes, hovermode: "x" },
    onPick,
  );
}

function liveCurve() {
  const [points, element] = [[], chart("The path so far")];
  const holder = card("The path so far", element);
  let due = false;
  holder.hidden = true;
  function hear(event) {
    if (!("n_active" in event)) return;
    points.splice(0, points.length, ...points.filter((point) => point.index < event.index), event);
    holder.hidden = false;
    if (!due) setTimeout(() => drawValidation(element, points, [], (due = false)), 200);
    due = true;
  }
  return { element: holder, hear };
}

function scores(point, baseline) {
  return figures([
    ["Terms", count(point.n_active)],
    "lambda" in point && ["λ", number(point.lambda)],
    "cv_accuracy" in point && [
      `Held-out accuracy; ${percent(baseline.cv_accuracy)} with no terms`,
      percent(point.cv_accuracy),
    ],
    "cv_auc" in point && ["AUC; 0.5 is chance", point.cv_auc.toFixed(3)],
    "cv_rmse" in point && [`Held-out error (RMSE); ${number(baseline.cv_rmse)} with no terms`, number(point.cv_rmse)],
    "cv_r2" in point && ["Variance explained (R²)", point.cv_r2.toFixed(3)],
  ]);
}

function drawCoefficients(element, path, terms, shapes, onPick) {
  const traces = terms.map((term) => ({
    x: path.map(place),
    y: term.coefficients,
    text: plain(term.text),
    mode: "lines",
    line: { width: 1.5 },
    hovertemplate: "%{text}<br>%{y:.3g}<extra></extra>",
  }));
  draw(element, traces, { xaxis: pathAxis(path), yaxis: axis("Weight"), shapes }, onPick);
}

export async function showFit(main, id, signal) {
  const fit = await finished(main, "fits", id, signal, "Fitting a model", liveCurve());
  if (!fit) return;
  const { path } = fit;
  const lasso = isLasso(path);
  const [dataset, traced] = await Promise.all([
    get(`/v1/datasets/${fit.spec.dataset}`, signal),
    lasso && get(`/v1/fits/${id}/coefficients?limit=${TRACES}`, signal),
  ]);
  const asked = query().get("model");
  let k = /^\d+$/.test(asked) && asked < path.length ? Number(asked) : (fit.selected ?? path.length - 1);
  const modelPath = () => `/v1/fits/${id}/models/${k}`;
  const [summary, terms] = [h("div"), h("div")];
  const [coefficients, validation] = [chart("Each term's weight along the path"), chart("The validation curve")];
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
    const at = lasso ? `, λ ${number(path[k].lambda)}` : "";
    slider.setAttribute("aria-valuetext", plural(path[k].n_active, "term") + at);
    fill(summary, scores(path[k], fit.empty_model));
    const shapes = [line("x", place(path[k]))];
    if (lasso) drawCoefficients(coefficients, path, traced.terms, shapes, choose);
    drawValidation(validation, path, shapes, choose);
    try {
      const model = await get(wanted, signal);
      if (wanted !== modelPath()) return;
      fill(terms, modelTable(model, wanted, signal));
      prediction.use(model, k);
    } catch (error) {
      fill(terms, problem(error));
    }
  }

  function choose(index) {
    remember("model", (k = index));
    showModel();
  }

  const isTable = dataset.kind === "itemsets" && dataset.columns.length > 0 && dataset.format !== "libsvm";
  const longest = plural(fit.spec.max_length, dataset.kind === "graphs" ? "edge" : isTable ? "condition" : "item");
  const onward =
    fit.partial &&
    card(
      null,
      problem({
        title: `This path is partial: ${plural(path.length, "model")}, each of them complete`,
        detail: fit.error.detail,
      }),
    );
  trail(datasetLink(dataset), ["Fit", "fits", id]);
  fill(
    main,
    title(
      `A model of ${dataset.target.name}`,
      lasso
        ? `A LASSO path. Each model is optimal over all patterns of up to ${longest}.`
        : `The best model that was found for each size, with rules of up to ${longest}.`,
      downloading("Download model", modelPath, "model.json"),
      isTable && downloading("Download SQL", () => `${modelPath()}/sql`, "model.sql"),
      copying(() => ["/v1/fits", fit.spec]),
    ),
    onward,
    card(
      null,
      h("div.columns", {}, summary, h("div", {}, field("Fewer or more terms", slider), fit.selected != null && back)),
      fit.notes?.map((note) => h("p.soft", {}, note)),
      fit.selected === 0 &&
        fit.empty_model &&
        h("p.soft", {}, "No terms predicted held-out rows clearly better than none."),
    ),
    h("div.columns", {}, card("The model", terms), prediction.element),
    lasso &&
      path[0].lambda > 0 &&
      h(
        "div.columns",
        {},
        card(traced.next ? `Coefficient path: the first ${TRACES} terms to enter` : "Coefficient path", coefficients),
        card(fit.empty_model ? "Validation curve" : "Terms along the path", validation),
      ),
    !lasso && fit.empty_model && path.length > 1 && card("Validation curve", validation),
  );
  await showModel();
}
