"""Reading files beside polars and mlxtend: `python -m benchmarks.ingest tables` or `baskets`."""

import csv
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import patternwell
from benchmarks.common import apart, arguments, measured, print_header, print_row, server, timed


def mixed_table(n_rows: int) -> pl.DataFrame:
    """Eight columns of decimals, four of integers and eight of categories, with some blanks."""
    rng = np.random.default_rng(0)
    columns = {f"real{k}": np.round(rng.lognormal(k, 1, n_rows), 3) for k in range(8)}
    columns |= {f"count{k}": rng.poisson(3**k, n_rows) for k in range(4)}
    frame = pl.DataFrame(columns).with_columns(pl.when(pl.col("count0") < 4).then("real0"))
    names = pl.Series([f"kind {k}" for k in range(200)])
    return frame.with_columns(names.gather(rng.zipf(1.5, n_rows) % (2 + 3 * k * k)).alias(f"text{k}") for k in range(8))


def mlxtend_encode(path: Path) -> Any:
    from mlxtend.preprocessing import TransactionEncoder

    with path.open(newline="") as file:
        rows = list(csv.reader(file))
    return TransactionEncoder().fit(rows).transform(rows, sparse=True)


def best_of_five(reader: Callable[[Path], Any], small: Path, path: Path) -> tuple[float, float]:
    """Wall seconds and added MB. The small file loads the code."""
    reader(small)
    runs = [measured(lambda: reader(path) is None, time.perf_counter) for _ in range(5)]
    return min(run[0] for run in runs), runs[0][2]


def compare(files: dict[str, Path], small: Path, peer: Callable[[Path], Any]) -> None:
    print_header("File", "MB", "Peer, s", "Ours, s", "Ours / peer", "Our added MB", "Over HTTP, s")
    for name, path in files.items():
        (theirs, _), (ours, added) = (apart(best_of_five, reader, small, path) for reader in (peer, patternwell.read))
        size, upload = path.stat().st_size / 2**20, ""
        if size < 512:
            with server(workers=1) as client:
                upload = timed(partial(client.post, "/v1/datasets", content=path.read_bytes()), time.perf_counter)[0]
        print_row(name, size, theirs, ours, ours / theirs, added, upload)


def tables(folder: Path, shared: Path) -> None:
    files = {f"{n:,} × 20": folder / f"{n}.csv" for n in (1000, 100_000, 1_000_000, 10_000_000)}
    for path in files.values():
        mixed_table(int(path.stem)).write_csv(path)
    compare(files, folder / "1000.csv", pl.read_csv)


def baskets(folder: Path, shared: Path) -> None:
    groceries = shared / "data" / "tables" / "groceries.csv"
    retail = (shared / "data" / "fimi" / "retail.dat").read_bytes().replace(b" \n", b"\n").replace(b" ", b",")
    files = {}
    for name, content in (("groceries", groceries.read_bytes()), ("retail", retail)):
        for copies in (1, 10, 100) if name == "groceries" else (1, 10):
            (path := folder / f"{name}{copies}.csv").write_bytes(content * copies)
            files[f"{name} × {copies}"] = path
    compare(files, groceries, mlxtend_encode)


if __name__ == "__main__":
    parts = {"tables": tables, "baskets": baskets}
    options = arguments(__doc__, parts)
    with tempfile.TemporaryDirectory() as folder:
        parts[options.part](Path(folder), options.shared)
