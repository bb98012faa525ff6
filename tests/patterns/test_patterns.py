import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patternwell import Dataset
from patternwell.errors import InvalidSpec
from patternwell.patterns.patterns import Patterns

PATTERNS = Patterns.of(Dataset.from_rows([list("abcd")]), [[0], [1, 2], [0, 1, 3], [2], [1, 2]])
LISTED = list(PATTERNS)


@given(st.lists(st.integers(-5, 4)))
def test_positions_pick_as_in_a_list(positions):
    assert list(PATTERNS.take(positions)) == [LISTED[position] for position in positions]


@given(st.lists(st.booleans(), min_size=5, max_size=5))
def test_a_mask_keeps_where_it_is_true(mask):
    kept = [pattern for pattern, is_kept in zip(LISTED, mask, strict=True) if is_kept]
    assert list(PATTERNS.take(mask)) == list(PATTERNS.take(np.array(mask))) == kept
    assert PATTERNS.take(mask).table()["items"].to_list() == [list(pattern) for pattern in kept]


@pytest.mark.parametrize("wanted", [[5], [-6], [True, False], [0.5], [[0]], 0])
def test_a_bad_position_or_mask_is_refused(wanted):
    with pytest.raises(InvalidSpec):
        PATTERNS.take(wanted)
