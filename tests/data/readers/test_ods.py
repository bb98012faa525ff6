import io
import zipfile

import pytest

from tests.data.helpers import left_out, read_twice, rows

NAMESPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
)
TABLE = [["kind", "mass"], *(["ab"[k % 2], k * 1.5] for k in range(12))]


def cell(value):
    kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
    return f"<table:table-cell office:value-type={kind}><text:p>{value}</text:p></table:table-cell>"


def blank_cells(count):
    return f'<table:table-cell table:number-columns-repeated="{count}"/>'


def blank_rows(count):
    return f'<table:table-row table:number-rows-repeated="{count}">{blank_cells(1024)}</table:table-row>'


def row(*cells):
    return f"<table:table-row>{''.join(cells)}</table:table-row>"


def ods(*parts):
    sheet = f'<table:table table:name="Sheet1">{"".join(parts)}</table:table>'
    body = f"<office:body><office:spreadsheet>{sheet}</office:spreadsheet></office:body>"
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f"<office:document-content {NAMESPACES}>{body}</office:document-content>")
    return packed.getvalue()


TWIN = "\n".join(f"{kind},{mass}" for kind, mass in TABLE).encode()


def test_a_sheet_is_read_as_its_text_is():
    assert rows(read_twice(ods(*(row(*map(cell, cells)) for cells in TABLE)))) == rows(read_twice(TWIN))


@pytest.mark.parametrize("column", [2, 1000])
def test_a_far_cell_is_left_out_under_its_own_row_number(column):
    table = [row(blank_cells(2), *map(cell, cells), blank_cells(1020)) for cells in TABLE]
    dataset = read_twice(ods(blank_rows(3), *table, blank_rows(1_000_000), row(blank_cells(column), cell("x"))))
    assert rows(dataset) == rows(read_twice(TWIN))
    assert left_out(dataset) == [1_000_017]
