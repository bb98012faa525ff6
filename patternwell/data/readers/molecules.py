"""Files of molecules: tables with a column of SMILES, .smi files, and SDF."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.data.graphs import Graphs
from patternwell.data.limits import check_size
from patternwell.data.readers.atoms import chem, graphs_of, parse_smiles
from patternwell.data.report import Report
from patternwell.data.tables.groups import Groups
from patternwell.data.tables.markers import markers_of
from patternwell.data.tables.table import Table, as_text, distinct_names
from patternwell.errors import InvalidFile
from patternwell.specs.datasets import MAX_LISTED_ROWS, ReadSpec

if TYPE_CHECKING:
    from rdkit.Chem import Mol

_NO_MOLECULE = "There is no molecule."
#: With more than this share of unreadable molecules, the file is more likely damaged or misunderstood.
_MOST_UNREADABLE = 1 / 3


def smi_table(text: bytes, has_header: bool, report: Report) -> Table:
    """Words between spaces. Where lines differ in their numbers of words, all after the SMILES is one name."""
    lines = pl.Series("text", text.decode().split("\n")).str.strip_chars().to_frame().with_row_index("line", 1)
    lines = lines.filter(pl.col("text") != "", ~pl.col("text").str.starts_with("#"))
    check_size(lines.height)
    spaced = lines["text"].str.replace_all(r"\s+", " ")
    widths = spaced.str.count_matches(" ", literal=True) + 1
    width = widths[0] if widths.n_unique() == 1 or (has_header and (widths <= widths[0]).all()) else 2
    check_size(lines.height, n_columns=width)
    frame = spaced.str.splitn(" ", width).struct.unnest()
    frame.columns = distinct_names([cell or "" for cell in frame.row(0)] if has_header else [""] * width, report)
    return Table(frame[int(has_header) :], lambda row: lines["line"][row + has_header], has_header)


def read_molecules(source: Table | bytes, plan: ReadSpec, report: Report) -> tuple[Dataset, Table]:
    """From a table with SMILES or from SDF text: the molecules with their target and weights, and their columns."""
    if isinstance(source, Table):
        graphs, table = read_smiles(source, plan, report), source
    else:
        graphs, table = read_sdf(source, plan, report)
    _list_unreadable(table, report)
    return Groups.of(table, plan.but(group_by=None), report).labelled(graphs, plan, report), table


def read_smiles(table: Table, plan: ReadSpec, report: Report, rdkit_hydrogens: bool = False) -> Graphs:
    """A row that is no molecule is an empty graph, and one of the report's `void_rows`."""
    column = table.find(plan.item_column or "", "item_column")
    cells = as_text(table.cells(column)).str.strip_chars()
    texts = cells.replace(list(markers_of(table, column, plan, numeric=False)), None).to_list()

    def molecules() -> Iterator["Mol | None"]:
        for row, text in enumerate(texts):
            if (molecule := parse_smiles(text, rdkit_hydrogens)) is None:
                report.void_rows[row] = f"RDKit cannot read {text[:80]!r} as a molecule." if text else _NO_MOLECULE
            yield molecule

    report.note(f"The SMILES are in {column!r}.")
    return _graphs(molecules(), plan, report, rdkit_hydrogens)


def read_sdf(text: bytes, plan: ReadSpec, report: Report, rdkit_hydrogens: bool = False) -> tuple[Graphs, Table]:
    """The molecules, as `read_smiles` gives them, and their data fields."""
    records = re.split(r"(?m)^\$\$\$\$.*\n", text.decode())
    lines: list[int] = []
    fields: list[dict[str, str]] = []
    needs_fields = bool(plan.target or plan.weight or plan.covariates)

    def molecules() -> Iterator["Mol | None"]:
        line = 1
        for record in records:
            if record.strip():
                supplier = chem().SDMolSupplier()
                supplier.SetData(record)
                if (molecule := next(supplier, None)) is None:
                    report.void_rows[len(lines)] = "RDKit cannot read the molecule that starts here."
                lines.append(line)
                fields.append(_fields(record) if needs_fields else {})
                yield molecule
            line += record.count("\n") + 1

    check_size(sum(bool(record.strip()) for record in records))
    graphs = _graphs(molecules(), plan, report, rdkit_hydrogens)
    return graphs, Table(_frame(fields, report), lines.__getitem__)


def _fields(record: str) -> dict[str, str]:
    """From the text, since RDKit gives none for a molecule that it cannot read."""
    return dict(re.findall(r"(?m)^>[^<\n]*<(.*)>.*\n((?:.*\S.*\n?)*)", record.rpartition("M  END")[2]))


def _frame(fields: Sequence[dict[str, str]], report: Report) -> pl.DataFrame:
    keys = list(dict.fromkeys(key for own in fields for key in own)) or [""]
    names = distinct_names(keys, report)
    columns = {name: [own.get(key) for own in fields] for name, key in zip(names, keys, strict=True)}
    return pl.DataFrame(columns, dict.fromkeys(names, pl.String)).select(pl.all().str.strip_chars())


def _graphs(molecules: Iterable["Mol | None"], plan: ReadSpec, report: Report, rdkit_hydrogens: bool) -> Graphs:
    graphs = graphs_of(molecules, plan.largest_fragment, with_hydrogens=rdkit_hydrogens)
    salts = "Only its largest fragment is kept." if plan.largest_fragment else "Salts keep all their parts."
    report.note(f"Each molecule is a graph of its heavy atoms, with their aromaticity and charge. {salts}")
    kept = {"item_column", "largest_fragment", "covariates", "missing"}
    return replace(graphs, reading=plan.model_dump(include=kept, exclude_defaults=True))


def _list_unreadable(table: Table, report: Report) -> None:
    """Put the rows that are no molecules in `left_out`, or refuse a file in which there are many."""
    void = report.void_rows
    unreadable = [row for row, why in void.items() if why != _NO_MOLECULE]
    n_written = table.frame.height - len(void) + len(unreadable)
    if not n_written:
        raise InvalidFile("No row holds a molecule.")
    if len(unreadable) > _MOST_UNREADABLE * n_written:
        counts = f"{len(unreadable):,} of {n_written:,}"
        raise table.fault(unreadable[0], f"is the first of {counts} that are no molecules. {void[unreadable[0]]}")
    listed = list(void)[:MAX_LISTED_ROWS]
    for row in listed:
        table.leave_out([row], void[row].removesuffix("."), report)
    report.leave_out([], "", len(void) - len(listed))
