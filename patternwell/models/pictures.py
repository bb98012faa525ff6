"""A graph term as an SVG picture."""

import re
from typing import Any
from xml.sax.saxutils import escape

import numpy as np

from patternwell.errors import InvalidSpec

_EDGE, _MARGIN = 56, 28
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
#: A molecule's bonds are drawn as lines: for each, its offset from the middle and its dashes.
_STROKES: dict[str, list[tuple[float, str]]] = {
    "-": [(0, "")],
    "=": [(-2.5, ""), (2.5, "")],
    "#": [(-4, ""), (0, ""), (4, "")],
    ":": [(-2.5, ""), (2.5, "3")],
}


def term_svg(terms: list[dict[str, Any]], index: int) -> str:
    if not 0 <= index < len(terms):
        raise InvalidSpec(f"The model has {len(terms)} term(s), counted from 0.", param="term")
    if "graph" not in (term := terms[index]):
        raise InvalidSpec("Only a graph term has a picture. This one has `text`.", param="term")
    vertices, edges = term["graph"]["vertices"], term["graph"]["edges"]
    if term.get("hydrogens") is not None:
        vertices = [_with_hydrogens(vertices[0], term["hydrogens"])]
    points = _layout(len(vertices), edges) * _EDGE
    margin = np.array([_MARGIN + 4 * max(map(len, vertices)), _MARGIN])
    points += margin - points.min(axis=0)
    shapes = []
    for source, target, label in edges:
        strokes, ends = _STROKES.get(label) if "smarts" in term else None, points[[source, target]]
        across = (ends[1] - ends[0])[::-1] * [1, -1] / np.linalg.norm(ends[1] - ends[0])
        for offset, dashes in strokes or _STROKES["-"]:
            x1, y1, x2, y2 = np.ravel(ends + offset * across).tolist()
            shapes.append(
                f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="#333" stroke-dasharray="{dashes or "none"}"/>'
            )
        if not strokes and label != "*":
            shapes.append(_label(ends.mean(axis=0), label, 11, "none"))
    shapes += [
        _label(point, label, 15, "none" if "smarts" in term else "#333")
        for point, label in zip(points, vertices, strict=True)
    ]
    width, height = np.ceil(points.max(axis=0) + margin).astype(int)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="sans-serif" text-anchor="middle" stroke-width="1.4"><title>{_text(term["text"])}</title>'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(shapes)}</svg>'
    )


def _with_hydrogens(atom: str, hydrogens: int) -> str:
    """As in NH₃+. An atom that must have none shows H₀, since a bare symbol stands for any number."""
    symbol = atom.rstrip("+-")
    count = "" if hydrogens == 1 else str(hydrogens).translate(_SUBSCRIPTS)
    return f"{symbol}H{count}{atom.removeprefix(symbol)}"


def _text(text: str) -> str:
    return escape(re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", text))


def _label(point: np.ndarray, text: str, size: int, outline: str) -> str:
    (x, y), radius = point, 0.75 * size
    wide = max(radius, 0.33 * size * len(text) + 3)
    return (
        f'<ellipse cx="{x:.1f}" cy="{y:.1f}" rx="{wide:.1f}" ry="{radius:.1f}" fill="#fff" stroke="{outline}"/>'
        f'<text x="{x:.1f}" y="{y + 0.35 * size:.1f}" font-size="{size}">{_text(text)}</text>'
    )


def _layout(n: int, edges: list[list[Any]]) -> np.ndarray:
    """Stress majorisation: the distance between two vertices follows the number of edges between them."""
    hops = np.where(np.eye(n), 0.0, n)
    for source, target, _ in edges:
        hops[source, target] = hops[target, source] = 1
    for via in range(n):
        hops = np.minimum(hops, hops[:, [via]] + hops[[via]])
    wanted, centring = hops**0.85, np.eye(n) - 1 / n
    weights = np.divide(1, wanted**2, out=np.zeros((n, n)), where=hops > 0)
    values, vectors = np.linalg.eigh(-centring @ wanted**2 @ centring / 2)
    points = np.pad(vectors * np.sqrt(np.abs(values)), ((0, 0), (1, 0)))[:, :-3:-1]
    points = points + 0.05 * np.column_stack([np.cos(2.4 * np.arange(n)), np.sin(2.4 * np.arange(n))])  # parts twins
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    for _ in range(150):
        pulls = weights * wanted / (np.linalg.norm(points[:, None] - points, axis=2) + 1e-9)
        points = inverse @ (np.diag(pulls.sum(axis=1)) - pulls) @ points
    return points
