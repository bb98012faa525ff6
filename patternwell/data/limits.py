"""The most that a file may hold. Past a limit, reading stops at once."""

from patternwell.errors import InvalidFile, TooLarge

MAX_BYTES = 2**31 - 1  # after decompression
MAX_ROWS = 50_000_000
MAX_ITEMS = 5_000_000
MAX_COLUMNS = 20_000
MAX_LINE_BYTES = 16 * 2**20


def check_size(n_rows: int, n_items: int = 0, n_columns: int = 0) -> None:
    if not n_rows:
        raise InvalidFile("There are no rows of data.")
    for count, limit, what in (
        (n_rows, MAX_ROWS, "rows"),
        (n_items, MAX_ITEMS, "distinct items"),
        (n_columns, MAX_COLUMNS, "columns"),
    ):
        if count > limit:
            raise TooLarge(f"There are {count:,} {what}, and the limit is {limit:,}.")


def check_cells(n_rows: int, n_columns: int, max_bytes: int) -> None:
    """A file that packs its cells is as large as they are once unpacked, at 8 bytes each."""
    if 8 * n_rows * n_columns > max_bytes:
        raise TooLarge(
            f"The {n_rows:,} rows of {n_columns:,} columns take {8 * n_rows * n_columns:,} bytes once decompressed, "
            f"and the limit is {max_bytes:,}. Give fewer rows or columns."
        )
