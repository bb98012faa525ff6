"""Finding SMILES: in a column of any name, and at the start of the lines of a .smi file."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from patternwell.data.readers.atoms import parse_smiles
from patternwell.data.tables.roles import roles_of
from patternwell.data.tables.table import Table, is_text
from patternwell.errors import InvalidSpec, ambiguous, reading
from patternwell.specs.datasets import ReadSpec

_GLANCE = 40
_ATOM = r"(?:Cl|Br|[BCNOPSFIbcnops*]|\[\d*[A-Za-z*][^\[\]\s]*\])"
_SMILES = re.compile(rf"{_ATOM}(?:{_ATOM}|[-=#$:/\\.()%\d~<>])*")
#: A bond, a branch, a ring or a chain: what the credit ratings, initials and country codes that pass for SMILES lack.
_STRUCTURE = re.compile(r"[=#(]|[A-Za-z\]](\d).*[A-Za-z].*\1|\[.*[-+@]|CC[NO]|[NO]CC|CCCC")


def smiles_names(names: Iterable[str]) -> list[str]:
    return [name for name in names if re.fullmatch(r"(?i)((canonical|isomeric)[ _]?)?smiles", name)]


def are_smiles(texts: Sequence[str]) -> bool:
    """Whether the values alone show molecules. RDKit is asked last, since it takes a while to load."""
    if not _STRUCTURE.search("\n".join(texts)):
        return False
    distinct = {text.strip() for text in texts} - {"", "NA"}
    written = list(filter(_SMILES.fullmatch, distinct))
    n_structured = sum(bool(_STRUCTURE.search(text)) for text in written)
    if not written or 3 * len(written) < 2 * len(distinct) or 5 * n_structured < len(written):
        return False
    return 3 * sum(parse_smiles(text) is not None for text in written) >= 2 * len(distinct)


def is_smi(text: bytes) -> bool:
    """Whether each line is a SMILES, alone or before blanks and its other words."""
    lines = [line.split(maxsplit=1) for line in text[: 2**14].decode(errors="replace").split("\n", 5 * _GLANCE)[:-1]]
    firsts = [words[0] for words in lines if words and not words[0].startswith("#")][:_GLANCE]
    if firsts and not _SMILES.fullmatch(firsts[0]):  # a header
        return not re.search("[,;|]", firsts[0]) and are_smiles(firsts[1:])
    return are_smiles(firsts)


def has_header(first_row: Sequence[str]) -> bool:
    """In a file of molecules, the row of names is the one with no molecule."""
    return not any(_SMILES.fullmatch(cell.strip()) and parse_smiles(cell) is not None for cell in first_row)


def plan_smi(text: bytes, plan: ReadSpec) -> ReadSpec:
    if plan.header is None:
        first_line = re.search(rb"(?m)^[ \t]*[^#\s].*", text)
        plan = plan.but(header=bool(first_line and has_header(first_line[0].decode().split())))
    return plan.but(format="smiles")


def plan_molecules(table: Table, plan: ReadSpec) -> ReadSpec:
    """A complete plan of the format `smiles`, or else the plan as it came."""
    if plan.format not in ("auto", "smiles") or (plan.format == "auto" and (plan.group_by or plan.order_by)):
        return plan
    is_asked = plan.format == "smiles" or bool(plan.covariates) or plan.largest_fragment
    if plan.item_column is not None:
        name = table.find(plan.item_column, "item_column")
        if is_asked or name in _smiles_columns(table, [name]):
            return plan.but(format="smiles", item_column=name)
        return plan

    roles = roles_of(table, plan)
    # A column that was given a type is meant as a column, unless its name says otherwise.
    set_aside = set() if is_asked else roles.types.keys() - smiles_names(roles.types)
    found = _smiles_columns(table, [name for name in roles.features if name not in set_aside])
    if not found and not is_asked:
        return plan
    texts = [cells.head(_GLANCE).cast(pl.String) for cells in table.frame if is_text(cells)]
    found = found or [cells.name for cells in texts if len(texts) == 1 or _mostly_parse(cells)]
    if len(found) == 1:
        return plan.but(format="smiles", item_column=found[0])
    if found:
        choices = [reading(f"the molecules in {name!r}", format="smiles", item_column=name) for name in found]
        raise ambiguous("Several columns hold SMILES.", *choices)
    raise InvalidSpec(
        f"Set item_column to the column of SMILES, out of {table.frame.columns[:30]}.", param="item_column"
    )


def _smiles_columns(table: Table, names: list[str]) -> list[str]:
    """Under the name `smiles` one molecule is evidence enough."""
    texts = [name for name in names if name not in table.sparse and is_text(table.cells(name))]

    def glance(name: str) -> list[str]:
        cells = table.cells(name)
        filled = cells.head(25 * _GLANCE).drop_nulls() if cells.has_nulls() else cells
        return filled.head(_GLANCE).to_list()

    named = [name for name in smiles_names(texts) if any(_SMILES.match(text.strip()) for text in glance(name))]
    return named or [name for name in texts if are_smiles(glance(name))]


def _mostly_parse(cells: pl.Series) -> bool:
    return 2 * sum(parse_smiles(text) is not None for text in cells) > len(cells)
