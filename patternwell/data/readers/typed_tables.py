"""Files that know their cells' types: ARFF, Parquet and workbooks. A data frame is read as its Parquet file is."""

import csv
import io
import re

import arff
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from patternwell.data.limits import check_size
from patternwell.data.report import Report
from patternwell.data.tables.table import Table, cell_text, distinct_names, match_name
from patternwell.errors import AmbiguousFile, InvalidFile, InvalidSpec
from patternwell.specs.datasets import ReadSpec

_ATTRIBUTE = r"""(?im)^[ \t]*(@attribute)\s+('[^'\n]*'|"[^"\n]*"|[^\s{]+)[ \t]*"""
_SIMPLE_TYPES = {"integer": "numeric", "real": "numeric", "date": "string"}


def arff_table(text: bytes, report: Report) -> Table:
    # Weka lets a range, a date format or a comment follow an attribute's type. The parser does not.
    def declaration(found: re.Match[str]) -> str:
        return f"{found[1]} {found[2]} {_SIMPLE_TYPES.get(found[3].lower(), found[3])}"

    content = re.sub(_ATTRIBUTE + r"(\{.*\}|\w+).*", declaration, text.decode())
    content = re.sub(r"(?im)^[ \t]*(@relation)\s.*", r"\1 data", content, count=1)
    try:
        parsed = arff.loads(content)
    except arff.ArffException as error:
        raise InvalidFile(f"The ARFF file is not valid. {error}", line=max(error.line, 0) or None) from None
    except (ValueError, IndexError, StopIteration):
        raise InvalidFile("The ARFF file is not valid. It needs @relation, @attribute lines and @data.") from None
    check_size(len(parsed["data"]))
    names, columns = distinct_names([name for name, _ in parsed["attributes"]], report), []
    for name, (_, kind), cells in zip(names, parsed["attributes"], zip(*parsed["data"], strict=True), strict=True):
        nominal = isinstance(kind, list)
        column = pl.Series(name, cells, pl.Float64 if kind == "NUMERIC" else pl.String)
        columns.append(column.cast(pl.Enum(column.drop_nulls().unique().sort())) if nominal else column)

    def line_of(row: int) -> int:
        lines = [at for at, line in enumerate(content.split("\n"), 1) if line.strip()[:1] not in ("", "%", "@")]
        return lines[row]

    return Table(pl.DataFrame(columns), line_of)


def parquet_table(data: bytes, report: Report) -> Table:
    try:
        check_size(pl.scan_parquet(data).select(pl.len()).collect().item())
        frame = pl.read_parquet(data)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InvalidFile(f"The Parquet file cannot be read: {error}") from None
    return frame_table(frame, report)


def frame_table(frame: pl.DataFrame, report: Report) -> Table:
    frame = frame.clone()
    frame.columns = distinct_names(frame.columns, report)
    # A float32 goes through its text, so that 0.1 stays 0.1, as it is in a CSV file of the same table.
    exact = pl.selectors.by_dtype(pl.Float32).cast(pl.String).cast(pl.Float64)
    return Table(frame.with_columns(exact, pl.selectors.categorical().cast(pl.String)))


def workbook_text(data: bytes, spec: ReadSpec, report: Report) -> bytes:
    """A sheet as CSV, with a line for each of its rows, so that it is read like any other."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if spec.sheet is not None:
            if not (found := match_name(spec.sheet, book.sheet_names)):
                raise InvalidSpec(f"There is no sheet {spec.sheet!r}. The sheets are {names}.", param="sheet")
            names = [found]
        sheets = [sheet for name in names if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height]
        check_size(len(sheets))
        sheets = [sheet for sheet in sheets if sheet.height > 2 and sheet.width > 1] or sheets
        if len(sheets) > 1:
            listed = ", ".join(repr(sheet.name) for sheet in sheets)
            raise AmbiguousFile(f"The sheets {listed} all hold data. Set `sheet` to one of them.", param="sheet")
        rows = sheets[0].to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InvalidFile(f"The workbook cannot be read: {error}") from None
    report.note(f"The sheet {sheets[0].name!r} was read.")
    margin = (sheets[0].start or (0, 0))[1]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(map(cell_text, row[margin:]) for row in rows)
    return text.getvalue().replace("\r", "").replace("\0", "").encode()
