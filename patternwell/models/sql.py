"""A model of a table as one SQL expression over that table's columns."""

from typing import Any, Literal

from patternwell.errors import InvalidSpec
from patternwell.specs.columns import TRUE

Output = Literal["score", "value", "probability"]
#: SQLite bounds the depth of an expression, and each + in a row adds one.
_GROUP = 200
_DATE_CODES = {"year": "%Y", "month": "%m", "weekday": "%w", "hour": "%H"}
_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday"
_DATE_NUMBERS = {name: at for at, name in (*enumerate(_MONTHS.split(), 1), *enumerate(_WEEKDAYS.split()))}


def model_sql(model: dict[str, Any], output: Output = "score") -> str:
    """`output` names the field of a prediction that the expression gives."""
    encoding, classes = model["encoding"], model["classes"]
    if not encoding["columns"] or encoding["format"] == "libsvm":
        raise InvalidSpec("Only a model of a table can be written as SQL.", param="model")
    if output == "probability" and model["loss"] != "logistic":
        raise InvalidSpec("Only the logistic loss gives probabilities.", param="output")
    types, missing = (
        {column["name"]: column["type"] for column in encoding["columns"]},
        encoding["options"].get("missing"),
    )
    terms = [repr(float(model["intercept"]))]
    for term in model["terms"]:
        tests = " AND ".join(_test(test, types[test["column"]], missing or []) for test in term["conditions"])
        terms.append(f"CASE WHEN {tests} THEN {term['coefficient']!r} ELSE 0 END")
    score = " + ".join("(" + "\n + ".join(terms[at : at + _GROUP]) + ")" for at in range(0, len(terms), _GROUP))
    score = f"({score})" if len(terms) > _GROUP else score
    if output == "probability":
        return f"(1 / (1 + EXP(-{score})))"
    if output == "value" and classes:
        return f"CASE WHEN {score} > 0 THEN {_quoted(classes['positive'])} ELSE {_quoted(classes['negative'])} END"
    return score


def _quoted(text: str, mark: str = "'") -> str:
    if "\0" in text:
        raise InvalidSpec(f"SQL cannot hold the name {text!r}.", param="model")
    return mark + text.replace(mark, 2 * mark) + mark


def _test(test: dict[str, Any], kind: str, missing: list[str]) -> str:
    """Cells are cast, because a table that was imported from CSV holds text, with '' or NA where a value is missing."""
    column, value = _quoted(test["column"], '"'), test["value"]
    text, guards = f"TRIM(CAST({column} AS TEXT))", []
    if kind == "flag" or (kind == "category" and value in ("true", "false")):
        spellings = sorted(TRUE) if kind == "flag" else [value, *(("1", "1.0") if value == "true" else ("0", "0.0"))]
        return f"LOWER({text}) IN ({', '.join(map(_quoted, spellings))})"
    if kind == "category":
        return (
            f"{text} IN ({_quoted(value)}, {_quoted(f'{value}.0')})"
            if value.isdecimal()
            else f"{text} = {_quoted(value)}"
        )
    if kind == "date":
        number, value = (
            f"CAST(STRFTIME('{_DATE_CODES[test['part']]}', SUBSTR({text}, 1, 19)) AS INTEGER)",
            _DATE_NUMBERS.get(value, value),
        )
    else:
        number, guards = (
            f"CAST({column} AS DOUBLE PRECISION)",
            [f"SUBSTR(LTRIM({text}, '+-.'), 1, 1) BETWEEN '0' AND '9'"],
        )
        guards += [f"{text} NOT IN ({_quoted(marker)}, {_quoted(f'{marker}.0')})" for marker in missing]
    bounds = [
        f"{number} {sign} {float(bound)!r}"
        for sign, bound in (("=", value), (">=", test["min"]), ("<", test["max"]))
        if bound is not None
    ]
    return " AND ".join(guards + bounds)
