"""A graph term on one line, in the manner of SMILES: branches in brackets, and rings closed by number."""

import re
from collections.abc import Callable, Sequence
from typing import Any

Edges = Sequence[Sequence[Any]]
_BY_NUMBER = {"*": 0, "H": 1, "si": 14, "as": 33, "se": 34, "te": 52}


def _line(
    vertices: Sequence[str],
    edges: Edges,
    atom: Callable[[str], str],
    bond: Callable[[str], str],
    ring: Callable[[int], str],
) -> str:
    """The edges come in the order of a depth-first search."""
    texts = [atom(label) for label in vertices]
    for number, (source, target, label) in enumerate((edge for edge in edges if edge[1] < edge[0]), 1):
        texts[target] += ring(number)
        texts[source] += bond(label) + ring(number)

    def below(vertex: int) -> str:
        branches = [bond(label) + below(target) for source, target, label in edges if source == vertex < target]
        return texts[vertex] + "".join(f"({branch})" for branch in branches[:-1]) + "".join(branches[-1:])

    return below(0)


def _ring_digits(number: int) -> str:
    return str(number) if number < 10 else f"%{number}"


def spelled(vertices: Sequence[str], edges: Edges, molecular: bool) -> str:
    if molecular:
        return _line(vertices, edges, lambda label: label if label.isalpha() else f"[{label}]", str, _ring_digits)
    return _line(vertices, edges, "[{}]".format, lambda label: "-" if label == "*" else f"-{label}-", "@{}".format)


def smarts(vertices: Sequence[str], edges: Edges) -> str:
    """It matches just the molecules that the term does, so a neutral atom says that it has no charge."""

    def atom(label: str) -> str:
        symbol = re.sub(r"[-+]", "", label)
        element = f"#{_BY_NUMBER[symbol]}{'&a' * symbol.islower()}" if symbol in _BY_NUMBER else symbol
        return f"[{element}{label.count('+') - label.count('-'):+}]"

    return _line(vertices, edges, atom, lambda label: "!-&!=&!#&!:" if label == "~" else label, _ring_digits)


def with_hydrogens(atom: dict[str, Any], hydrogens: int) -> dict[str, Any]:
    """The description of a single atom, narrowed to those with so many hydrogens."""
    return atom | {
        "text": f"{atom['text']} with {hydrogens or 'no'} H",
        "smarts": f"{atom['smarts'][:-1]};H{hydrogens}]",
        "hydrogens": hydrogens,
    }
