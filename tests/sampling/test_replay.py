import random
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patternwell import Dataset, Sampler, sample
from patternwell.errors import WorkLimit
from patternwell.sampling.constants import LEVELS
from patternwell.sampling.draw import slices
from patternwell.sampling.draw.randomness import philox
from patternwell.sampling.methods import cftp, counted
from patternwell.sampling.methods import enumerate as enumeration

RNG = random.Random(1)
ROWS = [[f"i{k}" for k in range(25) if RNG.random() < 0.8 - k / 40] for _ in range(400)]
DATASET, SHORT_ROWS = Dataset.from_rows(ROWS), Dataset.from_rows([row[:10] for row in ROWS])
SPEC = {"distribution": {"mixture": [{"distribution": "frq^3"}, {"distribution": "rare*frq"}]}}
N = LEVELS[-1].start + 500


@pytest.fixture(scope="module")
def whole():
    return list(Sampler(DATASET, SPEC).draw(N, seed=5))


@given(near=st.sampled_from([level.start for level in LEVELS]), before=st.integers(0, 99), n=st.integers(0, 300))
def test_any_range_from_a_new_sampler_is_that_part_of_the_stream(whole, near, before, n):
    offset = max(near - before, 0)
    assert list(Sampler(DATASET, SPEC).draw(n, seed=5, offset=offset)) == whole[offset : offset + n]


def test_cached_plans_give_the_same_stream_without_being_built_again(whole):
    kept = {}

    def cache(key, build):
        kept[key] = {name: array.copy() for name, array in (kept.get(key) or build()).items()}
        return kept[key]

    Sampler(DATASET, SPEC, cache).draw(N, seed=99)
    second = Sampler(DATASET, SPEC, cache)
    assert list(second.draw(N, seed=5)) == whole
    assert second.plans_built == 0


@pytest.mark.parametrize(
    ("method", "module", "kernel"),
    [
        ("cftp", cftp, "draw_blocks"),
        ("cftp_paper", cftp, "draw_blocks"),
        ("counted", counted, "_draw"),
        ("enumerate", enumeration, "_draw"),
    ],
)
def test_kernels_pause_by_work_within_a_block_and_the_stream_stays_the_same(monkeypatch, method, module, kernel):
    sampler = Sampler(SHORT_ROWS, {"distribution": "frq^2" if method == "enumerate" else "frq^3", "method": method})
    unbroken, real, counts = sampler.draw(250, seed=5), getattr(module, kernel), []

    def counting(*arguments):
        result = real(*arguments)
        counts.append(slices.Progress(*result).n_drawn)
        return result

    monkeypatch.setattr(module, kernel, counting)
    monkeypatch.setattr(slices, "SLICE_WORK", 2000)
    paused = sampler.draw(250, seed=5)
    assert (list(paused), paused.steps) == (list(unbroken), unbroken.steps)
    assert 0 < min(counts) <= max(counts) < 250


@pytest.mark.parametrize("slice_work", [100, slices.SLICE_WORK])
@pytest.mark.parametrize("method", ["cftp_paper", "counted"])
def test_a_pattern_past_the_work_limit_ends_the_request_wherever_kernels_pause(monkeypatch, method, slice_work):
    sampler = Sampler(SHORT_ROWS, {"distribution": "frq^3", "method": method})
    unlimited = list(sampler.draw(400, seed=5))
    monkeypatch.setattr(slices, "SLICE_WORK", slice_work)
    monkeypatch.setattr(slices, "PATTERN_WORK", 100 if method == "counted" else 5000)

    def in_reach(n, offset=0):
        with suppress(WorkLimit):
            return list(sampler.draw(n, seed=5, offset=offset)) == unlimited[offset : offset + n]
        return None

    first = next(at for at in range(400) if in_reach(1, at) is None)
    assert first > 0
    assert (in_reach(first), in_reach(first + 1), in_reach(400)) == (True, None, None)


def test_the_order_of_items_within_rows_does_not_matter(whole):
    reversed_rows = Dataset.from_rows([row[::-1] for row in ROWS])
    assert list(sample(reversed_rows, **SPEC, n=100, seed=5)) == whole[:100]


def test_seeds_differ_and_the_far_end_of_a_stream_is_in_reach(whole):
    sampler = Sampler(DATASET, SPEC)
    assert list(sampler.draw(50, seed=6)) != whole[:50]
    assert list(sampler.draw(50, seed=5 + 2**32)) != whole[:50]
    assert len(set(sampler.draw(50, seed=5, offset=2**53 - 50))) > 25


def test_philox_gives_its_published_answer():
    """The first known-answer vector of Random123: philox4x32-10 with a zero counter and key."""
    assert philox((np.uint64(0), np.uint64(0)), 0) == (0xE169C58D_6627E8D5, 0x9B00DBD8_BC57AC4C)
