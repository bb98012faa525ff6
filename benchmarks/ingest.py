"""Reading files beside peers: `python -m benchmarks.ingest tables`, `baskets`, `shapes` or `structures`."""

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
from patternwell.errors import TooLarge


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


def pandas_baskets(path: Path) -> object:
    import pandas as pd

    lines = pd.read_csv(path).query("quantity > 0")
    return (lines["quantity"] * lines["price"]).groupby([lines["order_id"], lines["product"]]).sum()


def pandas_sequences(path: Path) -> object:
    import pandas as pd

    log = pd.read_csv(path, parse_dates=["timestamp"])
    return log.sort_values(["case", "timestamp"]).groupby("case")["activity"].agg(list)


def rdkit_graphs(path: Path) -> object:
    from rdkit import Chem, rdBase

    rdBase.DisableLog("rdApp.*")
    graphs = []
    for molecule in filter(None, map(Chem.MolFromSmiles, pl.read_csv(path)["smiles"])):
        atoms = [(atom.GetSymbol(), atom.GetIsAromatic(), atom.GetFormalCharge()) for atom in molecule.GetAtoms()]
        bonds = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), bond.GetBondType()) for bond in molecule.GetBonds()]
        graphs.append((atoms, bonds))
    return graphs


def shop_lines(n_lines: int) -> pl.DataFrame:
    """Five lines to an order, over 4,000 products, with one return in a hundred."""
    rng = np.random.default_rng(0)
    products = pl.Series([f"product {k}" for k in range(4000)])
    columns = {
        "order_id": np.sort(rng.integers(0, n_lines // 5, n_lines)),
        "product": products.gather(rng.zipf(1.3, n_lines) % len(products)),
        "quantity": np.where(rng.random(n_lines) < 0.01, -1, rng.integers(1, 9, n_lines)),
        "price": rng.integers(1, 999, n_lines) / 100,
        "timestamp": pl.from_epoch(pl.Series(rng.integers(17 * 10**8, 18 * 10**8, n_lines))).dt.strftime("%F %T"),
    }
    return pl.DataFrame(columns)


def structures(folder: Path, shared: Path) -> None:
    for n_lines in (1000, 1_000_000):
        lines = shop_lines(n_lines)
        lines.drop("timestamp").write_csv(folder / f"orders{n_lines}.csv")
        lines.select(case="order_id", activity="product", timestamp="timestamp").write_csv(folder / f"log{n_lines}.csv")
    compare({"1,000,000 order lines": folder / "orders1000000.csv"}, folder / "orders1000.csv", pandas_baskets)
    compare({"1,000,000 events": folder / "log1000000.csv"}, folder / "log1000.csv", pandas_sequences)
    molecules = shared / "data" / "graphs" / "smiles"
    compare({"Tox21": molecules / "tox21.csv"}, molecules / "FreeSolv_SAMPL.csv", rdkit_graphs)


def write_wide_csv(path: Path, n_columns: int) -> None:
    values = np.round(np.random.default_rng(0).uniform(0, 10, (100, n_columns)), 1)
    pl.DataFrame(values, [f"gene{k}" for k in range(n_columns)]).write_csv(path)


def write_sparse_arff(path: Path, n_columns: int) -> None:
    rng = np.random.default_rng(0)
    lines = ["@relation words", *(f"@attribute w{k} numeric" for k in range(n_columns)), "@data"]
    for _ in range(n_columns // 2):
        words = np.sort(rng.choice(n_columns, n_columns // 1000 + 1, replace=False))
        lines.append("{" + ",".join(f"{word} {rng.integers(1, 5)}" for word in words) + "}")
    path.write_text("\n".join(lines))


def write_workbook(path: Path, stray_row: int) -> None:
    import xlsxwriter

    table = mixed_table(20)
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([table.columns, *table.rows()]):
            sheet.write_row(at, 0, row)
        sheet.write(stray_row - 1, table.width - 1, "x")


def write_constant_parquet(path: Path, n_rows: int) -> None:
    zeros = pl.zeros(n_rows, pl.Float64, eager=True)
    pl.DataFrame({f"x{k}": zeros for k in range(40)}).write_parquet(path)


def outcome(path: Path) -> str:
    try:
        return f"{len(patternwell.read(path).items):,} items"
    except TooLarge as error:
        return error.code


def shapes(folder: Path, shared: Path) -> None:
    """Files whose cost could follow their shape, and not their data."""
    cases = [
        ("CSV, 100 × 20,000 numbers", write_wide_csv, 200, 20_000),
        ("Sparse ARFF, 5,000 × 10,000", write_sparse_arff, 200, 10_000),
        ("Workbook with a cell in row 1,048,576", write_workbook, 2000, 2**20),
        ("Parquet, 10,000,000 × 40", write_constant_parquet, 100, 10**7),
    ]
    print_header("File", "KB", "Result", "Seconds", "Added MB")
    for name, write, small_size, size in cases:
        small = folder / "small"
        path = folder / "large"
        write(small, small_size)
        write(path, size)
        print_row(name, path.stat().st_size / 1024, outcome(path), *apart(best_of_five, outcome, small, path))


if __name__ == "__main__":
    parts = {"tables": tables, "baskets": baskets, "shapes": shapes, "structures": structures}
    options = arguments(__doc__, parts)
    with tempfile.TemporaryDirectory() as folder:
        parts[options.part](Path(folder), options.shared)
