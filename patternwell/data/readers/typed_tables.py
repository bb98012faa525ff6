"""Files that know their cells' types: ARFF, Parquet and workbooks. A data frame is read as its Parquet file is."""

import csv
import io

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from patternwell.data.limits import check_size
from patternwell.data.report import Report
from patternwell.data.tables.table import cell_text, match_name
from patternwell.errors import AmbiguousFile, InvalidFile, InvalidSpec
from patternwell.specs.datasets import ReadSpec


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
