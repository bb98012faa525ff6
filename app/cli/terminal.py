"""Results as tables for people to read."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

#: A table shows so many lines, and says how to get the rest.
MAX_LINES = 100


def _cell(value: Any) -> Text:
    """A name from the data is neither markup nor a command to the terminal."""
    if isinstance(value, float):
        value = f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"
    return Text(printable(f"{value:,}" if isinstance(value, int) else "" if value is None else value))


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\ufffd", text)


def _show(lines: list[dict[str, Any]], wide: str, total: int, notes: Iterable[str] = ()) -> None:
    columns = [
        Column(_cell(title), overflow="fold") if title == wide else Column(_cell(title), justify="right", no_wrap=True)
        for title in (lines[0] if lines else ())
    ]
    table, console = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False), Console()
    for line in lines:
        table.add_row(*map(_cell, line.values()))
    console.print(table)
    rest = [f"… and {total - len(lines):,} more. Redirect the output, or give --output csv, for all."]
    for note in (*rest[: total > len(lines)], *notes):
        console.print(_cell(note), style="dim")


def show_patterns(patterns: list[dict[str, Any]], total: int, scores: dict[str, float] | None) -> None:
    def line(pattern: dict[str, Any]) -> dict[str, Any]:
        shown = {
            "pattern": " & ".join(pattern["items"]),
            "rows": pattern["support"],
            "of all": f"{pattern['frequency']:.1%}",
        }
        shown["lift"] = pattern["lift"]
        if classes := pattern.get("class_support"):
            commonest = max(classes, key=classes.__getitem__)
            shown["mostly"] = f"{commonest[:20]} {classes[commonest] / max(pattern['support'], 1):4.0%}"
        return shown

    notes = [f"{name.replace('_', ' ').capitalize()}: {score:.3g}" for name, score in (scores or {}).items()]
    _show(list(map(line, patterns[:MAX_LINES])), "pattern", total, notes)


def show_model(model: dict[str, Any], notes: list[str]) -> None:
    lines = [{"add": f"{model['intercept']:+.4g}", "when": "always", "rows": None}]
    lines += [
        {"add": f"{term['coefficient']:+.4g}", "when": f"if {term['text']}", "rows": term["support"]}
        for term in model["terms"]
    ]
    classes = model["classes"]
    meaning = (
        f"{model['target']} = {classes['positive']} if the sum is above 0."
        if classes
        else f"The sum predicts {model['target']}."
    )
    _show(lines, "when", len(lines), [meaning, *notes])


def show_predictions(predictions: Iterable[dict[str, Any]]) -> None:
    def line(row: int, one: dict[str, Any]) -> dict[str, Any]:
        chance = {} if one["probability"] is None else {"probability": one["probability"]}
        return {
            "row": row,
            "value": one["value"],
            **chance,
            "matched": "; ".join(term["text"] for term in one["terms"]),
        }

    rest = iter(predictions)
    lines = [line(*entry) for entry in enumerate(islice(rest, MAX_LINES))]
    _show(lines, "matched", len(lines) + sum(1 for _ in rest))
