"""Results as tables for people to read."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from patternwell.models.wording import addend_text, meaning_of_sum, model_lines
from patternwell.specs.base import JsonObject
from patternwell.specs.datasets import TargetInfo

#: A table shows so many lines, and says how to get the rest.
MAX_LINES = 100
_MAX_CLASS_NAME = 20
_GAP = 3  # between two columns
_LEAST_TEXT_WIDTH = 20
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")

Cell = str | float | None
#: One line of a table: its cells by the titles of their columns.
Line = dict[str, Cell]


def show_patterns(
    patterns: list[JsonObject],
    *,
    total: int,
    target: TargetInfo | None,
    favoured: Sequence[str],
    scores: Mapping[str, float] | None = None,
) -> None:
    """`favoured` has the classes that the patterns were drawn for."""
    lines = [_pattern_line(pattern) for pattern in patterns[:MAX_LINES]]
    notes = ["Items' lift: how many times as often the items come together as by chance."]
    if target and target.classes and len(target.classes) > 1:
        shown = favoured or ([target.positive_class(None)] if len(target.classes) == 2 else list(target.classes))
        for line, pattern in zip(lines, patterns, strict=False):
            line |= _class_cells(pattern["class_support"], target.classes, shown)
        notes.append(f"Rate: the share of its rows with that {target.name}. Base: of all rows. Ratio: rate / base.")
    notes += [f"{name.replace('_', ' ').capitalize()}: {score:.3g}" for name, score in (scores or {}).items()]
    _print_table(lines, text_column="pattern", total=total, notes=notes)


def show_rules(answer: JsonObject) -> None:
    """`answer` is the API's, for a list of associations."""
    lines = [_rule_line(rule) for rule in answer["rules"][:MAX_LINES]]
    legend = [
        f"Confidence: how often it comes true. Base: how often its last item is in any of the {answer['n_rows']:,} "
        "rows. Lift: their ratio.",
        _promise(answer),
    ]
    _print_table(lines, text_column="rule", total=answer["n"], notes=(legend if lines else []) + answer["notes"])


def show_subgroups(answer: JsonObject) -> None:
    """`answer` is the API's, for a list of subgroups."""
    label = answer["spec"]["positive_class"]
    measure, shown = ("mean", _amount) if label is None else ("rate", _percent)
    base = shown(answer["base"])
    lines: list[Line] = [
        {
            "subgroup": one["text"],
            "rows": one["support"],
            measure: shown(one["mean"]),
            "base": base,
            "interval": f"{shown(one['low'])} to {shown(one['high'])}",
            "p": _p_value(one["p_value"]),
        }
        for one in answer["subgroups"][:MAX_LINES]
    ]
    subject = answer["target"] if label is None else f"{answer['target']} = {label}"
    notes = [f"In all {answer['n_rows']:,} rows, the {measure} of {subject} is {base}."]
    notes += [_promise(answer)] if lines else []
    _print_table(lines, text_column="subgroup", total=answer["n"], notes=notes + answer["notes"])


def show_model(model: JsonObject, notes: list[str]) -> None:
    lines: list[Line] = [
        {title: _signed(cell) if title.startswith("add") else cell for title, cell in line.items()}
        for line in model_lines(model)
    ]
    _print_table(lines, text_column="when", total=len(lines), notes=[meaning_of_sum(model), *notes])


def show_predictions(predictions: Iterable[JsonObject]) -> None:
    remaining = iter(predictions)
    lines = [_prediction_line(row, prediction) for row, prediction in enumerate(islice(remaining, MAX_LINES))]
    n_hidden = sum(1 for _ in remaining)
    if not any(line["probability"] is not None for line in lines):
        for line in lines:
            del line["probability"]
    _print_table(lines, text_column="made of", total=len(lines) + n_hidden)


def _pattern_line(pattern: JsonObject) -> Line:
    return {
        "pattern": " & ".join(pattern["items"]),
        "rows": pattern["support"],
        "of all": f"{pattern['frequency']:.1%}",
        "items' lift": pattern["lift"],
    }


def _class_cells(class_supports: dict[str, int], class_sizes: dict[str, int], shown: Sequence[str]) -> Line:
    """The figures of the class, among those to be `shown`, whose rate is furthest above its base."""
    support = sum(class_supports.values())  # among the rows that have a class
    if not support:
        return dict.fromkeys(["class", "rate", "base", "ratio"])
    n_rows = sum(class_sizes.values())
    label = max(shown, key=lambda label: class_supports[label] / support - class_sizes[label] / n_rows)
    rate = class_supports[label] / support
    base = class_sizes[label] / n_rows
    return {"class": label[:_MAX_CLASS_NAME], "rate": _percent(rate), "base": _percent(base), "ratio": rate / base}


def _rule_line(rule: JsonObject) -> Line:
    line: Line = {
        "rule": rule["text"],
        "rows": rule["support"],
        "confidence": _percent(rule["confidence"]),
        "base": _percent(rule["base"]),
        "lift": rule["lift"],
    }
    if "value" in rule:
        line["value"] = _amount(rule["value"])
    return line | {"p": _p_value(rule["p_value"])}


def _promise(answer: JsonObject) -> str:
    return f"The chance that any of these is a false finding is at most {100 * answer['spec']['alpha']:.3g}%."


def _p_value(p: float) -> str:
    return "<1e-99" if p < 1e-99 else f"{p:.1g}"


def _amount(number: float) -> str:
    return _signed(number).removeprefix("+")


def _percent(share: float) -> str:
    return f"{share:.2%}" if 0 < share < 0.01 else f"{share:.1%}"


def _prediction_line(row: int, prediction: JsonObject) -> Line:
    """With several classes, the sum is that of the class that wins."""
    if "error" in prediction:
        return {"row": row, "value": None, "probability": None, "sum": None, "made of": prediction["error"]}
    value = prediction["value"]

    def shown(amount: float | dict[str, float]) -> str:
        return _signed(amount[value] if isinstance(amount, dict) else amount)

    parts = [f"{shown(term['part'])} {addend_text(term)}" for term in prediction["terms"]]
    return {
        "row": row,
        "value": value if isinstance(value, str) else _amount(value),
        "probability": prediction["probability"],
        "sum": shown(prediction["score"]),
        "made of": "; ".join([f"{shown(prediction['start'])} to start with", *parts]),
    }


def _signed(amount: float) -> str:
    return f"{amount:+,.0f}" if 1000 <= abs(amount) < 1e9 else f"{amount:+.4g}"


def _print_table(lines: list[Line], *, text_column: str, total: int, notes: Iterable[str] = ()) -> None:
    """Only `text_column` wraps. Every string goes to rich as `Text`, so a name from the data is never markup."""
    # rich is loaded here, since output to a pipe has no use for it.
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    titles = list(lines[0]) if lines else []
    for title in titles:
        if title == text_column:
            table.add_column(Text(title), overflow="fold")
        else:
            table.add_column(Text(_as_text(title)), justify="right", no_wrap=True)
    for line in lines:
        table.add_row(*(Text(_as_text(cell)) for cell in line.values()))
    if total > len(lines):
        notes = [f"… and {total - len(lines):,} more. Redirect the output, or give --output csv, for all.", *notes]

    console = Console()
    # A column for each of many classes may not fit. The terminal then wraps the lines, where rich would cut numbers.
    others = [title for title in titles if title != text_column]
    widths = [max(len(title), *(len(_as_text(line[title])) for line in lines)) + _GAP for title in others]
    console.width = max(console.width, sum(widths) + _LEAST_TEXT_WIDTH)
    if lines:
        console.print(table)
    for note in notes:
        console.print(Text(_as_text(note)), style="dim")


def _as_text(cell: Cell) -> str:
    """Control characters are replaced, so that a name from the data cannot command the terminal."""
    if cell is None:
        return ""
    if isinstance(cell, str):
        return _CONTROL_CHARACTER.sub("\ufffd", cell)
    if isinstance(cell, int):
        return f"{cell:,}"
    return f"{cell:,.0f}" if 1000 <= abs(cell) < 1e9 else f"{cell:.3g}"
