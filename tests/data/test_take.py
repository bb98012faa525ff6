import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patternwell import read
from patternwell.errors import InvalidSpec
from patternwell.patterns.language import rows_of_descriptions

KINDS = {
    "itemsets": ([["a", "b"], ["b"], [], ["a", "b", "c"]], {"items": ["a", "b"]}),
    "sequences": ([[["a"], ["b"]], [["b"], ["a"]], [], [["a", "c"], ["c"], ["b"]]], {"sequence": [["a"], ["b"]]}),
    "graphs": (
        [
            {"vertices": ["a", "b"], "edges": [[0, 1, "x"]]},
            {"vertices": ["a", "b"]},
            {"vertices": []},
            {"vertices": ["c", "b", "a"], "edges": [[0, 1, "y"], [1, 2, "x"]]},
        ],
        {"graph": {"vertices": ["a", "b"], "edges": [[0, 1, "x"]]}},
    ),
}
LABELS = ["p", "q", "r", "p"]


@pytest.mark.parametrize("kind", KINDS)
@given(st.lists(st.integers(-4, 3), max_size=6) | st.lists(st.booleans(), min_size=4, max_size=4))
def test_rows_are_taken_by_position_or_by_mask(kind, wanted):
    rows, pattern = KINDS[kind]
    dataset = read({"rows": rows, "targets": LABELS})
    taken, positions = dataset.take(wanted), np.arange(4)[wanted].tolist()
    assert [taken.row(at) for at in range(taken.n_rows)] == [dataset.row(at) for at in positions]
    assert [taken.target.labels[code] for code in taken.target.codes] == [LABELS[at] for at in positions]
    holds = np.unpackbits(rows_of_descriptions(taken, [pattern]).view(np.uint8), bitorder="little")
    assert holds[: len(positions)].tolist() == [at in (0, 3) for at in positions]


@pytest.mark.parametrize("wanted", [[4], [-5], [True, False], [0.5], [[0]], "ab"])
def test_anything_else_is_refused(wanted):
    with pytest.raises(InvalidSpec):
        read({"rows": KINDS["itemsets"][0]}).take(wanted)
