"""Molecules, through RDKit: tables with a column of SMILES, and SDF.

A vertex is a heavy atom, labelled as in SMILES: `C`, `c` if aromatic, `N+` if charged. An edge is `-`, `=`, `#` or `:`.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import polars as pl

from patternwell.data.graphs import Graphs
from patternwell.data.readers.graph_files import from_objects
from patternwell.data.report import Report
from patternwell.data.tables.learning import read_target
from patternwell.data.tables.table import Table, as_text
from patternwell.data.target import Target
from patternwell.data.text import line_at
from patternwell.errors import InvalidFile, InvalidSpec
from patternwell.specs.datasets import ReadSpec

_BONDS = {"SINGLE": "-", "DOUBLE": "=", "TRIPLE": "#", "AROMATIC": ":"}
_NOTE = "Each molecule is a graph of its heavy atoms, with their aromaticity and charge. Salts keep all their parts."


def _chem() -> Any:
    try:
        from rdkit import Chem, rdBase
    except ImportError:
        advice = "Install Patternwell with its `molecules` extra, or set `format` to table."
        raise InvalidSpec(f"Reading molecules needs RDKit. {advice}", param="format") from None
    rdBase.DisableLog("rdApp.*")
    return Chem


def smiles_columns(names: Iterable[str]) -> list[str]:
    return [name for name in names if re.fullmatch(r"(?i)((canonical|isomeric)[ _]?)?smiles", name)]


def parse_smiles(text: str | None) -> Any:
    """None for what is no molecule. RDKit would take a blank for one, and a second word for its name."""
    return _chem().MolFromSmiles(text.strip()) if text and len(text.split()) == 1 and text.isascii() else None


def read_smiles(table: Table, spec: ReadSpec, report: Report) -> Graphs:
    column = _smiles_column(table, spec)
    rows = []
    for row, text in enumerate(as_text(table.frame[column])):
        if (molecule := parse_smiles(text)) is None:
            raise table.fault(row, f"has {(text or '')[:80]!r} in {column!r}, which RDKit cannot read as a molecule.")
        rows.append(_graph(molecule))
    report.notes += [f"The SMILES are in {column!r}; other columns give no features.", _NOTE]
    return from_objects(rows, report, target=read_target(table, spec), reading={"item_column": column})


def _smiles_column(table: Table, spec: ReadSpec) -> str:
    if spec.item_column is not None:
        return table.find(spec.item_column, "item_column")
    texts = table.frame.select(pl.col(pl.String)).head(20)
    found = smiles_columns(table.frame.columns) or [
        cells.name
        for cells in texts
        if texts.width == 1 or 2 * sum(parse_smiles(text) is not None for text in cells) > len(cells)
    ]
    if len(found) != 1:
        raise InvalidSpec(
            f"Set item_column to the column of SMILES, out of {(found or table.frame.columns)[:30]}.",
            param="item_column",
        )
    return found[0]


def read_sdf(text: bytes, spec: ReadSpec, report: Report) -> Graphs:
    starts = [0, *(found.end() for found in re.finditer(rb"(?m)^\$\$\$\$.*\n", text))]
    rows, fields = [], []
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        if not text[start:end].strip():
            continue
        (supplier := _chem().SDMolSupplier()).SetData(text[start:end].decode())
        if (molecule := next(supplier, None)) is None:
            line = line_at(text, start)
            raise InvalidFile(f"Line {line} starts a molecule that RDKit cannot read.", line=line)
        rows.append(_graph(molecule))
        fields.append({name: molecule.GetProp(name) for name in molecule.GetPropNames()})
    report.note(_NOTE)
    return from_objects(rows, report, target=_sdf_target(fields, spec, lambda row: line_at(text, starts[row])))


def _sdf_target(fields: Sequence[dict[str, str]], spec: ReadSpec, line_of: Callable[[int], int]) -> Target | None:
    if spec.target is None or not fields:
        return None
    if not any(fields):
        raise InvalidSpec("The molecules have no data fields to take a target from.", param="target")
    return read_target(Table(pl.DataFrame(fields, infer_schema_length=None), line_of), spec)


def _graph(molecule: Any) -> dict[str, Any]:
    vertices, edges = [], []
    for at in range(molecule.GetNumAtoms()):
        atom = molecule.GetAtomWithIdx(at)
        symbol, charge = atom.GetSymbol() if atom.GetAtomicNum() else "*", atom.GetFormalCharge()
        vertices.append((symbol.lower() if atom.GetIsAromatic() else symbol) + ("+" * charge or "-" * -charge))
    for at in range(molecule.GetNumBonds()):
        bond = molecule.GetBondWithIdx(at)
        edges.append([bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), _BONDS.get(bond.GetBondType().name, "~")])
    return {"vertices": vertices, "edges": edges}
