"""Calls: work that a worker does for a waiting caller, and whose answer is not stored.

The API sends most of them. The last two come from a worker that asks others to help with its job.
"""

from typing import ClassVar, Literal

from pydantic import BaseModel

from patternwell.store.kinds import FitJob, SampleJob
from patternwell.store.parts import Piece

#: The file in its scratch folder that a call's handler writes the answer to.
ANSWER_FILE = "body"
PieceFormat = Literal["ndjson", "csv", "parquet"]


def call_key(name: str) -> str:
    """Where the blob store holds a call's input or answer, while the call is under way."""
    return f"calls/{name}"


class Call(BaseModel):
    #: Names its handler, also in the logs.
    name: ClassVar[str]


class PagedCall(Call):
    offset: int
    limit: int


class ListItems(PagedCall):
    name = "items"
    dataset: str


class ListRows(PagedCall):
    name = "rows"
    dataset: str
    items: list[str]


class MeasurePatterns(Call):
    name = "measures"
    dataset: str
    patterns_key: str  # of a JSON list of patterns, in the blob store


class WritePiece(Call):
    """Write a piece of a range of a job's entries in a download's format."""

    kind: str
    id: str
    piece: Piece
    part_size: int
    format: PieceFormat
    is_first: bool  # only the first piece of a CSV has a header


class DrawStreamPiece(WritePiece):
    name = "stream_piece"


class ConvertSamplePiece(WritePiece):
    name = "sample_piece"


class ConvertTablePiece(WritePiece):
    """A piece of a result that was stored by `store_table`."""

    name = "table_piece"


class ConvertFindingsPiece(WritePiece):
    """A piece of a list of rules or subgroups, whose CSV is meant for a spreadsheet."""

    name = "findings_piece"


class ListSubgroupRows(PagedCall):
    name = "subgroup_rows"
    files: str  # the list's folder in the blob store
    subgroup: int
    dataset: str


class ListSubgroupPositions(Call):
    name = "subgroup_positions"
    files: str  # the list's folder in the blob store
    subgroup: int


class JoinParquet(Call):
    name = "parquet"
    piece_keys: list[str]


class ListCodes(PagedCall):
    name = "codes"
    files: str  # the collection's folder in the blob store


class WriteFeatures(Call):
    name = "features"
    files: str  # the collection's folder in the blob store
    dataset: str  # the collection's own
    described_dataset: str
    format: Literal["json", "npz"]


class TraceCoefficients(PagedCall):
    name = "coefficients"
    files: str  # the fit's folder in the blob store


class Predict(Call):
    name = "predict"
    files: str  # the fit's folder in the blob store
    model: int
    rows_key: str  # of the file with the new rows, in the blob store
    with_terms: bool


class DrawParts(Call):
    name = "parts"
    job: SampleJob
    n_parts: int


class ValidateFolds(Call):
    name = "folds"
    job: FitJob
    lambdas: list[float]
    folds: list[int]
    max_bytes: int
