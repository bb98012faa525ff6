import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from patternwell import Dataset
from patternwell.patterns.packing import pack_rows

ROWS = [[k for k in range(150) if (k * k + row * k + row) % 5 < 2] for row in range(12)] + [[], list(range(150))]
DATASET = Dataset.from_rows([[f"{k:03}" for k in row] for row in ROWS])


@given(
    order=st.permutations(range(150)),
    n_head=st.integers(0, 150),
    n_tail=st.integers(0, 150),
    padding=st.integers(0, 70),
    kept=st.none() | st.lists(st.integers(0, len(ROWS) - 1)),
    first_tail_id=st.integers(0, 200),
)
def test_each_kept_row_holds_its_items_of_the_head_and_the_tail(order, n_head, n_tail, padding, kept, first_tail_id):
    head, tail = [-1] * padding + order[:n_head], order[n_head : n_head + n_tail]
    packed = pack_rows(
        DATASET,
        np.array(head, int),
        np.array(tail, int),
        kept=None if kept is None else np.array(kept, int),
        first_tail_id=first_tail_id,
    )
    rows = ROWS if kept is None else [ROWS[row] for row in kept]
    assert packed.heads.shape == (len(rows), -(-len(head) // 64))
    for at, row in enumerate(rows):
        bits = int.from_bytes(packed.heads[at].tobytes(), "little")
        assert bits == sum(1 << place for place, item in enumerate(head) if item in row)
        own_tail = packed.tails[packed.tail_starts[at] : packed.tail_starts[at + 1]]
        assert own_tail.tolist() == [first_tail_id + place for place, item in enumerate(tail) if item in row]
