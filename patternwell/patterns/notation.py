"""A graph term on one line, in the manner of SMILES: branches in brackets, and rings closed by number."""

import re
from collections.abc import Callable, Sequence
from typing import Any

Edges = Sequence[Sequence[Any]]
#: In SMARTS only these symbols say by their case whether the atom is aromatic. `[Se]` is either.
_SAYS_AROMATICITY = {"B", "C", "N", "O", "P", "S", "F", "Cl", "Br", "I", "b", "c", "n", "o", "p", "s"}
#: Symbols that mean something else in SMARTS, or that not every tool knows.
_BY_NUMBER = {
    "*": 0,
    "H": 1,
    "F": 9,
    "Cl": 17,
    "Br": 35,
    "I": 53,
    "Nh": 113,
    "Fl": 114,
    "Mc": 115,
    "Lv": 116,
    "Ts": 117,
    "Og": 118,
}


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


def _smarts_atom(label: str) -> str:
    symbol = re.sub(r"[-+]", "", label)
    charge = label.count("+") - label.count("-")
    element = symbol.capitalize()
    if symbol in _SAYS_AROMATICITY:
        return f"[{symbol}{charge:+}]"
    name = f"#{_BY_NUMBER[element]}" if element in _BY_NUMBER else element
    if symbol == "*":  # it has no lower case, so its label stands for both kinds
        return f"[{name}{charge:+}]"
    return f"[{name}&{'a' if symbol.islower() else 'A'}{charge:+}]"


def smarts(vertices: Sequence[str], edges: Edges) -> str:
    """It matches in just the places that the term does, so each atom says its charge and whether it is aromatic."""
    return _line(vertices, edges, _smarts_atom, lambda label: "!-&!=&!#&!:" if label == "~" else label, _ring_digits)


def with_hydrogens(atom: dict[str, Any], hydrogens: int) -> dict[str, Any]:
    """The description of a single atom, narrowed to those with so many hydrogens."""
    return atom | {
        "text": f"{atom['text']} with {hydrogens or 'no'} H",
        "smarts": f"{atom['smarts'][:-1]};H{hydrogens}]",
        "hydrogens": hydrogens,
    }
