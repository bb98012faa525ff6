"""The TU Dortmund format: several files, which number vertices and graphs from 1 across the whole dataset."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from patternwell.data.graphs import UNLABELLED, Graphs, Labels
from patternwell.data.limits import MAX_ROWS
from patternwell.data.report import Report
from patternwell.data.target import Target
from patternwell.data.text import as_utf8
from patternwell.data.tokens import Tokens, tokenize
from patternwell.errors import InvalidFile, InvalidSpec, ambiguous, reading


def is_tu(files: Mapping[str, bytes]) -> bool:
    return any(name.endswith("_A.txt") for name in files)


def read_tu(
    files: Mapping[str, bytes], target: str | None, report: Report, labelled: bool = True, first_labels: bool = False
) -> Graphs:
    """`target` is a position among several. `first_labels` reads only the first of several columns of labels."""
    parts = _Parts(files)
    targets = parts.target(target) if labelled else None
    n_graphs = parts.n_graphs()
    owners = parts.ids("graph_indicator", width=1, most=n_graphs or MAX_ROWS)[0][:, 0]
    ends, edge_lines = parts.ids("A", width=2, most=len(owners))
    report.note("Vertices and edges have their labels, and any attributes are not used.")
    return Graphs.from_parts(
        n_graphs or int(owners.max(initial=-1)) + 1,
        owners,
        parts.labels("node_labels", len(owners), first_labels),
        ends,
        parts.labels("edge_labels", len(ends), first_labels),
        report,
        lambda edge, what: parts.fault("A", edge_lines[edge], what),
        target=targets,
    )


class _Parts:
    """The files NAME_part.txt, by their part."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        prefixes = [name.removesuffix("_A.txt") for name in files if name.endswith("_A.txt")]
        if len(prefixes) != 1 or f"{prefixes[0]}_graph_indicator.txt" not in files:
            raise InvalidFile("A TU dataset is a zip file with one NAME_A.txt and its NAME_graph_indicator.txt.")
        self._files, self._prefix = files, prefixes[0]
        self._target_part = next(filter(self._has, ("graph_labels", "graph_attributes")), None)

    def _name(self, part: str) -> str:
        return f"{self._prefix}_{part}.txt"

    def _has(self, part: str) -> bool:
        return self._name(part) in self._files

    def _text(self, part: str) -> bytes:
        return as_utf8(self._files[self._name(part)], None, Report())

    def _tokens(self, part: str) -> Tokens:
        return tokenize(self._text(part), b" \t,").without_lines()

    def fault(self, part: str, line: int, what: str) -> InvalidFile:
        return InvalidFile(f"Line {line} of {self._name(part)} {what}", line=int(line))

    def n_graphs(self) -> int | None:
        return self._text(self._target_part).rstrip().count(b"\n") + 1 if self._target_part else None

    def target(self, position: str | None) -> Target | None:
        if self._target_part is None:
            if position is not None:
                raise InvalidSpec("The dataset has no file of graph labels or attributes.", param="target")
            return None
        lines = pl.Series("target", self._text(self._target_part).decode().rstrip().split("\n")).str.split(",")
        widths = lines.list.len()
        width = widths[0]
        if (widths != width).any():
            raise self.fault(self._target_part, (widths != width).arg_true()[0] + 1, f"must hold {width} value(s).")
        choices = [reading(f"the target in column {at}", target=str(at)) for at in range(1, width + 1)]
        if position is None and width > 1:
            raise ambiguous(f"{self._name(self._target_part)} has several targets for each graph. Pick one.", *choices)
        places = {None: 0, "-1": width - 1} | {str(at + 1): at for at in range(width)}
        if position not in places:
            raise InvalidSpec(f"target is a position from 1 to {width} here.", param="target", readings=choices)
        return Target.from_series(lines.list.get(places[position]), lambda row: row + 1)

    def ids(self, part: str, width: int, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The numbers on each line, counted from 0, and the lines that they are on."""
        tokens = self._tokens(part)
        numbers = pl.Series(tokens.names, dtype=pl.String).cast(pl.Int64, strict=False).fill_null(0).to_numpy()
        wrong = tokens.lengths != width
        if not wrong.any():
            found = numbers[tokens.codes].reshape(-1, width)
            wrong = ((found < 1) | (found > most)).any(axis=1)
        if wrong.any():
            raise self.fault(part, tokens.lines[wrong.argmax()], f"must hold {width} number(s) from 1 to {most}.")
        return found - 1, tokens.lines

    def labels(self, part: str, count: int, only_first: bool) -> Labels:
        """Several columns make one label, as `0,1`."""
        if not self._has(part):
            return Labels([UNLABELLED], np.zeros(count, np.int32))
        tokens = self._tokens(part)
        if len(tokens.lines) != count:
            raise InvalidFile(f"{self._name(part)} has {len(tokens.lines)} lines, where {count} are needed.")
        if only_first or len(tokens.codes) == count:
            return Labels(tokens.names, tokens.firsts)
        whole_lines = tokenize(self._text(part), b"").without_lines()
        names = [",".join(line.replace(",", " ").split()) for line in whole_lines.names]
        is_filled = np.array([bool(name) for name in names])
        return Labels(names, whole_lines.codes[is_filled[whole_lines.codes]])
