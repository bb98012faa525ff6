"""A model as a table in plain words."""

from patternwell.specs.base import JsonObject
from patternwell.specs.columns import number_text, subject_text


def ramp_text(ramp: JsonObject) -> str:
    return f"{subject_text(ramp)} from {number_text(ramp['min'])} to {number_text(ramp['max'])}"


def part_of(term: JsonObject, value: float) -> float | dict[str, float]:
    """What a term with this value adds to the start. A ramp counts from its `min`."""
    steps = value - term["min"] if term.get("kind") == "ramp" else value
    if "coefficients" in term:
        return {label: steps * coefficient for label, coefficient in term["coefficients"].items()}
    return steps * term["coefficient"]


def start_of(model: JsonObject) -> float | dict[str, float]:
    """The sum of a row that holds no rule, with every ramp at its `min`."""
    ramps = [term for term in model["terms"] if term.get("kind") == "ramp"]
    if by_class := model.get("intercepts"):
        return {
            label: intercept + sum(ramp["coefficients"][label] * ramp["min"] for ramp in ramps)
            for label, intercept in by_class.items()
        }
    return float(model["intercept"] + sum(ramp["coefficient"] * ramp["min"] for ramp in ramps))


def meaning_of_sum(model: JsonObject) -> str:
    target, classes = model["target"], model["classes"]
    if not classes:
        return f"The sum predicts {target}."
    if isinstance(classes, list):
        return f"Each class of {target} has a sum. The largest wins, and their softmax gives the probabilities."
    if model["loss"] == "logistic":
        return f"The sum is the log-odds that {target} is {classes['positive']}: 0 is an even chance, and 2.2 is 90%."
    return f"{target} is {classes['positive']} if the sum is above 0."


def model_lines(model: JsonObject) -> list[JsonObject]:
    """The start and each term, with what it adds, when, and in how many training rows.

    With several classes, `add` gives way to a column `add: CLASS` for each.
    """

    def added(amount: float | dict[str, float]) -> JsonObject:
        if isinstance(amount, dict):
            return {f"add: {label}": number for label, number in amount.items()}
        return {"add": amount}

    lines = [{**added(start_of(model)), "when": "to start with", "rows": None}]
    for term in model["terms"]:
        amount = term.get("coefficients") or term["coefficient"]
        lines.append({**added(amount), "when": _when(term), "rows": term["support"]})
    return lines


def _when(term: JsonObject) -> str:
    if term.get("kind") == "ramp":
        return f"for each unit of {term['text']}"
    if term.get("kind") == "count":
        return f"times the {term['text']}"
    return f"if {term['text']}"


def addend_text(term: JsonObject) -> str:
    """Why a term of a prediction adds its `part`.

    >>> addend_text({"kind": "ramp", "text": "age from 20 to 60", "value": 35.0})
    'for age from 20 to 60, taken as 35'
    """
    if term.get("kind") == "ramp":
        return f"for {term['text']}, taken as {term['value']:.7g}"
    if term.get("kind") == "count":
        return f"for {term['value']:.0f} × {term['text'].removeprefix('number of ')}"
    return f"for {term['text']}"


def validation_sentences(point: JsonObject, empty_model: JsonObject | None) -> list[str]:
    """How the model at a point of the path did on held-out rows."""
    if not empty_model:
        return ["It was not validated, so nothing says how well it predicts new rows."]
    if not point["n_active"]:
        return ["It has no terms, and so predicts the same for every row."]
    if "cv_rmse" in point:
        error = f"{point['cv_rmse']:.4g} (RMSE), against {empty_model['cv_rmse']:.4g} with no terms"
        sentences = [f"On held-out rows it is typically off by {error}."]
        if "cv_r2" in point:
            sentences.append(f"It explains {max(point['cv_r2'], 0):.1%} of their variance (R² {point['cv_r2']:.3f}).")
        return sentences
    hits = f"{point['cv_accuracy']:.1%} of held-out rows, against {empty_model['cv_accuracy']:.1%} with no terms"
    sentences = [f"It gives the right class to {hits}."]
    if "cv_auc" in point:
        sentences.append(f"Its AUC on them is {point['cv_auc']:.3f}, where 0.5 is chance and 1 a perfect ranking.")
    return sentences


def model_text(model: JsonObject) -> str:
    lines = model_lines(model)
    sums = [name for name in lines[0] if name.startswith("add")]
    widths = {name: max(len(name), 10) for name in sums}
    texts = [meaning_of_sum(model), " ".join(name.rjust(widths[name]) for name in sums) + "  when"]
    for line in lines:
        numbers = " ".join(f"{line[name]:+{widths[name]}.4g}" for name in sums)
        rows = "" if line["rows"] is None else f"  ({line['rows']:,} rows)"
        texts.append(f"{numbers}  {line['when']}{rows}")
    return "\n".join(texts)
