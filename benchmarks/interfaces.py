"""The same work through each interface, from a file to a result in hand. Each run has a file that no cache has seen."""

import itertools
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

import patternwell
from benchmarks.common import arguments, print_header, print_row, server, timed

COMMAND = str(Path(sys.executable).with_name("patternwell"))
#: A table, its target, and the patterns to draw.
INPUTS = [("titanic.csv", "Survived", 200), ("adult-train.csv", "column_15", 200_000)]
_COPIES = itertools.count(1)


def _median(work: Callable[[Path], object], file: Path) -> float:
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(3):
            (copy := Path(folder, file.name)).write_bytes(file.read_bytes() + b"\n" * next(_COPIES))
            seconds.append(timed(lambda copy=copy: work(copy), time.perf_counter)[0])
    return float(np.median(seconds))


def _command(*words: object) -> None:
    subprocess.run([COMMAND, *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)


def _browse(page: Page, url: str, file: Path, target: str, n: int | None) -> None:
    page.goto(url)
    page.set_input_files("input[type=file]", file)
    page.select_option("[name=target]", target)
    page.click("text=Set target")
    page.wait_for_selector("button:text-is('Fit')")
    if n:
        page.fill("[name=n]", str(n))
    page.click("text=Draw a sample" if n else "button:text-is('Fit')")
    page.wait_for_selector(".scatterlayer .point" if n else "[aria-label=Terms]")


def _doors(url: str, page: Page, target: str, n: int | None) -> list[Callable[[Path], object]]:
    """With `n` a sample, and without it a fit."""
    client = patternwell.Client(url)
    words = ["sample", "-n", n] if n else ["fit", "--max-terms", 10]

    def library(file: Path) -> object:
        dataset = patternwell.read(file, target=target)
        return patternwell.sample(dataset, n=n).table() if n else patternwell.fit(dataset, max_terms=10).model()

    def remote(file: Path) -> object:
        dataset = client.upload(file, target=target)
        return client.sample(dataset, n=n).table() if n else client.fit(dataset, max_terms=10).model()

    return [
        library,
        remote,
        lambda file: _command(*words, file, "--target", target),
        lambda file: _command(*words, file, "--target", target, "--url", url),
        lambda file: _browse(page, url, file, target, n),
    ]


def _predicting_doors(url: str, training: Path, target: str, export: Path) -> list[Callable[[Path], object]]:
    """Every row with its sum. The dashboard predicts only one row, and so has no door here."""
    client = patternwell.Client(url)
    fit = client.fit(client.upload(training, target=target), max_terms=10)
    model = fit.model()
    model.save(export)
    return [
        model.predict,
        lambda file: client.predict(fit, file),
        lambda file: _command("predict", export, file),
        lambda file: _command("predict", fit["id"], file, "--url", url),
    ]


def _finding_doors(url: str, kind: str, target: str) -> list[Callable[[Path], object]]:
    """`kind` is associations or subgroups."""
    client = patternwell.Client(url)
    return [
        lambda file: getattr(patternwell, kind)(patternwell.read(file, target=target)).table(),
        lambda file: getattr(client, kind)(client.upload(file, target=target)).table(),
        lambda file: _command(kind, file, "--target", target),
        lambda file: _command(kind, file, "--target", target, "--url", url),
    ]


def findings(tables: Path) -> None:
    print_header("Seconds", "Library", "Client", "Command", "Command with `--url`")
    with server() as http:
        for (name, target, _), kind in itertools.product(INPUTS, ("associations", "subgroups")):
            doors = _finding_doors(str(http.base_url), kind, target)
            print_row(f"{name}: {kind}", *(_median(door, tables / name) for door in doors))


def main(tables: Path) -> None:
    print_header("Seconds", "Library", "Client", "Command", "Command with `--url`", "Dashboard")
    with server() as http, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page()
        for (name, target, n), sampling in itertools.product(INPUTS, (True, False)):
            doors = _doors(str(http.base_url), page, target, n if sampling else None)
            print_row(
                f"{name}: {f'{n:,} patterns' if sampling else 'a model of 10 terms'}",
                *(_median(door, tables / name) for door in doors),
            )
        for name, target, _ in INPUTS:
            with tempfile.TemporaryDirectory() as folder:
                doors = _predicting_doors(str(http.base_url), tables / name, target, Path(folder, "model.json"))
                print_row(f"{name}: predicting each row", *(_median(door, tables / name) for door in doors), "")
    print(f"\n--help takes {_median(lambda file: _command('sample', '--help'), tables / INPUTS[0][0]):.2f} s")


if __name__ == "__main__":
    parts = {"all": main, "findings": findings}
    options = arguments(__doc__, parts)
    parts[options.part](options.shared / "data" / "tables")
