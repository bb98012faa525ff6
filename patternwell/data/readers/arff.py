"""ARFF as Weka reads it. Commas and white space both part values, `%` starts a comment, and `?` alone is missing."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from patternwell.data.limits import check_cells, check_size
from patternwell.data.report import Report
from patternwell.data.tables.sparse import SPARSE_SHARE, WIDE, SparseColumn
from patternwell.data.tables.table import Table, distinct_names
from patternwell.errors import InvalidFile
from patternwell.specs.columns import FALSE, TRUE

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+"
_TOKENS = re.compile(_TOKEN)
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_WEIGHT = r"^(.*[^\s,])[\s,]*\{\s*([^\s,{}']+)\s*\}$"
#: Java's letters for the parts of a date, longest first.
_DATE_FIELDS = {"yyyy": "%Y", "yyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "EEEE": "%A"}
_DATE_LETTERS = dict(zip("yMdDHhmsSaEzZX", "YmdjHIMSfpaZzz", strict=True))
_MISSING = "?"


class _Attribute(NamedTuple):
    name: str
    kind: str  # numeric, nominal, string or date
    levels: tuple[str, ...] | None = None
    date_pattern: str | None = None


class _Entries(NamedTuple):
    """The values that the file spells out, ordered by column."""

    starts: np.ndarray  # by column
    rows: np.ndarray
    columns: np.ndarray
    texts: pl.Series  # null where missing


def arff_table(text: bytes, report: Report, max_bytes: int) -> Table:
    data_mark = re.search(rb"(?im)^[ \t]*@data\b.*\n?", text)
    attributes = _attributes(text[: data_mark.start()].decode()) if data_mark else []
    if not data_mark or not attributes:
        raise InvalidFile("The ARFF file is not valid. It needs @relation, @attribute lines and @data.")
    lines = pl.Series([text[data_mark.end() :].decode()]).str.split("\n").explode().fill_null("")
    if b"%" in text[data_mark.end() :]:
        lines = lines.str.extract(rf"^((?:{_QUOTED}|[^%])*)")
    lines = lines.str.strip_chars()
    line_numbers = (lines != "").arg_true().to_numpy() + text.count(b"\n", 0, data_mark.end()) + 1
    lines = lines.filter(lines != "")
    n_rows = len(lines)
    check_size(n_rows, n_columns=len(attributes))

    def fault(row: int, what: str) -> InvalidFile:
        return InvalidFile(f"Line {line_numbers[row]} {what}", line=int(line_numbers[row]))

    lines, weights = _without_weights(lines)
    entries = _entries(lines, len(attributes), fault)
    values = _values(entries, attributes, fault)
    header = [attribute.name for attribute in attributes]
    names = distinct_names(header, report)
    kept_sparse = _kept_sparse(entries, values, attributes, n_rows)
    check_cells(n_rows, len(names) - int(kept_sparse.sum()), max_bytes)

    columns = []
    sparse = {}
    placeholder = pl.repeat(None, n_rows, eager=True)
    for k, (name, attribute) in enumerate(zip(names, attributes, strict=True)):
        own = slice(entries.starts[k], entries.starts[k + 1])
        column = SparseColumn(entries.rows[own], values[own], attribute.levels)
        if kept_sparse[k]:
            sparse[name] = column
            columns.append(placeholder.alias(name))
        elif attribute.kind in ("numeric", "nominal"):
            columns.append(column.dense(name, n_rows))
        else:
            texts = placeholder.cast(pl.String).alias(name).scatter(column.rows, entries.texts[own])
            columns.append(_dates(texts, attribute.date_pattern, fault) if attribute.date_pattern else texts)
    by_name = dict(zip(names, attributes, strict=True))
    types = {"numeric": "number", "date": "date"}
    return Table(
        pl.DataFrame(columns),
        lambda row: int(line_numbers[row]),
        source_names=dict(zip(names, header, strict=True)),
        declared={name: types[one.kind] for name, one in by_name.items() if one.kind in types},
        date_formats={name: order for name, one in by_name.items() if (order := _day_and_month(one.date_pattern))},
        missing=[_MISSING],
        weights=weights,
        sparse=sparse,
        max_bytes=max_bytes,
    )


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return _ESCAPE.sub(lambda found: _ESCAPED.get(found[1], found[1]), token[1:-1])


def _attributes(header: str) -> list[_Attribute]:
    declarations: list[tuple[int, list[str]]] = []
    for line, written in enumerate(header.split("\n"), 1):
        tokens = [token for token in _TOKENS.findall(written) if token[0] != "%"]
        if tokens and tokens[0].startswith("@"):
            declarations.append((line, tokens))
        elif tokens and declarations:  # a long list of values may go on over several lines
            declarations[-1][1].extend(tokens)
    return [_attribute(line, tokens) for line, tokens in declarations if tokens[0].lower() == "@attribute"]


def _attribute(line: int, tokens: list[str]) -> _Attribute:
    if len(tokens) < 3:
        raise InvalidFile(f"Line {line} needs an attribute's name and its type.", line=line)
    name = _unquoted(tokens[1])
    kind = tokens[2].lower().partition("[")[0]  # a range may follow a type
    if kind == "{" and "}" in tokens:
        return _Attribute(name, "nominal", levels=tuple(dict.fromkeys(map(_unquoted, tokens[3 : tokens.index("}")]))))
    if kind in ("numeric", "real", "integer"):
        return _Attribute(name, "numeric")
    if kind == "string":
        return _Attribute(name, kind)
    if kind == "date":
        return _Attribute(name, kind, date_pattern=_unquoted(tokens[3]) if tokens[3:] else None)
    raise InvalidFile(
        f"Line {line} gives {name!r} the type {tokens[2]!r}. It must be numeric, string, date, or values in braces. "
        "Put quotes around a name with spaces.",
        line=line,
    )


def _without_weights(lines: pl.Series) -> tuple[pl.Series, np.ndarray | None]:
    """A row may end in its weight, as `{5}`. Other rows weigh 1."""
    if not lines.str.contains(r".\{[^{}]*\}$").any():
        return lines, None
    written = lines.str.extract(_WEIGHT, 2)
    weights = written.fill_null("1").cast(pl.Float64, strict=False).to_numpy(writable=True)
    return lines.str.replace(_WEIGHT, "${1}"), weights if written.count() else None


def _entries(lines: pl.Series, width: int, fault: Callable[[int, str], InvalidFile]) -> _Entries:
    is_sparse = lines.str.starts_with("{").to_numpy()
    if not is_sparse.any() and not lines.str.contains(r"""[\s'"]|,$""").any():
        by_line = lines.str.split(",")  # the same tokens, several times faster
    else:
        by_line = lines.str.extract_all(_TOKEN)
    lengths = by_line.list.len().to_numpy().astype(np.int64)
    is_closed = lines.str.strip_chars_end(", ").str.ends_with("}").to_numpy()
    is_faulty = np.where(is_sparse, (lengths % 2 == 1) | ~is_closed, lengths != width)
    if is_faulty.any():
        row = int(is_faulty.argmax())
        if is_sparse[row]:
            raise fault(row, "must be pairs of an attribute's number and a value, in braces.")
        raise fault(row, f"has {lengths[row]} values, and there are {width} attributes.")

    tokens = by_line.explode()
    rows = np.repeat(np.arange(len(lines)), lengths)
    columns = np.arange(len(rows)) - (np.cumsum(lengths) - lengths)[rows]
    places = np.arange(len(rows))
    if is_sparse.any():  # after the brace, a value stands at each even place, and its column before it
        places = np.flatnonzero(~is_sparse[rows] | ((columns % 2 == 0) & (columns > 0)))
        rows = rows[places]
        numbered = tokens.gather(np.maximum(places - 1, 0)).cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
        columns = np.where(is_sparse[rows], numbered, columns[places])
        outside = np.flatnonzero((columns < 0) | (columns >= width))
        if len(outside):
            number = tokens[int(places[outside[0]]) - 1]
            raise fault(rows[outside[0]], f"has {number!r} where an attribute's number from 0 to {width - 1} belongs.")
    order = np.argsort(columns.astype(np.uint16), kind="stable")
    rows = rows[order]
    columns = columns[order]
    twice = np.flatnonzero((rows[1:] == rows[:-1]) & (columns[1:] == columns[:-1]))
    if len(twice):
        raise fault(rows[twice[0]], f"gives attribute {columns[twice[0]]} twice.")
    starts = np.searchsorted(columns, np.arange(width + 1))
    return _Entries(starts, rows, columns, _texts(tokens.gather(places[order])))


def _texts(tokens: pl.Series) -> pl.Series:
    texts = tokens.set((tokens == _MISSING) | (tokens == ""), None)
    quoted = texts.filter(texts.str.starts_with("'") | texts.str.starts_with('"')).unique().to_list()
    return texts.replace(quoted, list(map(_unquoted, quoted))) if quoted else texts


def _values(
    entries: _Entries, attributes: Sequence[_Attribute], fault: Callable[[int, str], InvalidFile]
) -> np.ndarray:
    """Each entry's number, or its place among its attribute's values. NaN if it is missing, or neither."""
    values = entries.texts.cast(pl.Float64, strict=False).to_numpy(writable=True)
    domains = {levels: at for at, levels in enumerate(dict.fromkeys(one.levels for one in attributes))}
    known = [(at, level, float(place)) for levels, at in domains.items() for place, level in enumerate(levels or ())]
    nominal = np.flatnonzero(np.array([one.kind == "nominal" for one in attributes])[entries.columns])
    if len(nominal):
        domain_of = np.array([domains[one.levels] for one in attributes])
        found = pl.DataFrame({"domain": domain_of[entries.columns[nominal]], "text": entries.texts.gather(nominal)})
        places = pl.DataFrame(known, {"domain": pl.Int64, "text": pl.String, "place": pl.Float64}, orient="row")
        values[nominal] = found.join(places, on=["domain", "text"], how="left", maintain_order="left")["place"]
    is_checked = np.array([one.kind in ("numeric", "nominal") for one in attributes])[entries.columns]
    is_stated = (entries.texts.is_not_null() & (entries.texts != "NaN")).fill_null(False).to_numpy()
    faulty = np.flatnonzero(is_checked & is_stated & np.isnan(values))
    if len(faulty):
        at = int(faulty[entries.rows[faulty].argmin()])
        attribute = attributes[entries.columns[at]]
        expected = "is no number" if attribute.kind == "numeric" else "is not among its declared values"
        raise fault(entries.rows[at], f"has {entries.texts[at][:60]!r} for {attribute.name!r}, which {expected}.")
    return values


def _kept_sparse(entries: _Entries, values: np.ndarray, attributes: Sequence[_Attribute], n_rows: int) -> np.ndarray:
    """In a wide table of nearly all zeros, the columns that say whether something is there. They stay as they are."""
    width = len(attributes)
    n_stated = np.bincount(entries.columns[values != 0], minlength=width)
    if width < WIDE or n_stated.sum() > (1 - SPARSE_SHARE) * width * n_rows:
        return np.zeros(width, bool)
    has_negatives = np.bincount(entries.columns[values < 0], minlength=width) > 0
    return np.array(list(map(_may_be_flag, attributes))) & ~has_negatives & (2 * n_stated <= n_rows)


def _may_be_flag(attribute: _Attribute) -> bool:
    if attribute.levels is None:
        return attribute.kind == "numeric"
    return len(attribute.levels) == 2 and attribute.levels[0].lower() in FALSE and attribute.levels[1].lower() in TRUE


def _dates(texts: pl.Series, pattern: str, fault: Callable[[int, str], InvalidFile]) -> pl.Series:
    def translated(found: re.Match[str]) -> str:
        if found[1] is not None:
            return found[1] or "'"
        letter = found[0][0]
        return _DATE_FIELDS.get(found[0][:4]) or (f"%{_DATE_LETTERS[letter]}" if letter in _DATE_LETTERS else found[0])

    format = re.sub(r"'([^']*)'|([A-Za-z])\2*", translated, pattern.replace("%", "%%"))
    moments = {}
    for text in texts.drop_nulls().unique(maintain_order=True):
        try:
            moments[text] = datetime.strptime(text, format).replace(tzinfo=None)
        except (ValueError, re.error):
            row = int((texts == text).arg_true()[0])
            raise fault(row, f"has {text[:60]!r} for {texts.name!r}, whose dates are written {pattern}.") from None
    return texts.replace_strict(moments, default=None, return_dtype=pl.Datetime)


def _day_and_month(pattern: str | None) -> str | None:
    """The format to expect new rows' dates in, if theirs could be read in two ways."""
    if pattern and (found := re.match(r"(d+\W+MM?|MM?\W+d+)\W", pattern)):
        return "%d/%m/%Y" if found[0].startswith("d") else "%m/%d/%Y"
    return None
