"""Users' jobs rely on these streams. If a change fails here, it needs a new sampler version beside this one."""

import hashlib
import json
from pathlib import Path

import pytest

from patternwell.sampling import constants
from patternwell.sampling.plan.cells import CELL, CELL_PORTION, SLOT
from patternwell.specs.sampling import SAMPLER_VERSION
from tests.sampling.large_streams import STREAMS, replay, sampler_of

PINNED = json.loads(Path(__file__).with_name(f"pinned_large_version_{SAMPLER_VERSION}.json").read_text())


@pytest.mark.parametrize("name", STREAMS)
def test_a_large_stream_gives_the_pinned_patterns(name):
    assert replay(name, sampler_of(name)) == PINNED[name]


def test_the_planner_counts_all_the_memory_that_records_take():
    assert CELL.itemsize <= constants.CELL_BYTES
    assert CELL_PORTION.itemsize <= constants.CELL_PORTION_BYTES
    assert SLOT.itemsize <= constants.SLOT_BYTES


def test_the_constants_have_the_values_of_version_1():
    """Some bind only on data too large for a pin. Naming a further constant changes the digest, and is harmless."""
    values = sorted(repr(value) for name, value in vars(constants).items() if name.isupper())
    assert hashlib.sha256(repr(values).encode()).hexdigest()[:16] == "d4a8f501a4b422e4"
