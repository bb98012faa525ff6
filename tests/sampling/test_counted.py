import math

import pytest

from patternwell import Sampler, sample
from patternwell.errors import EmptyDistribution, InvalidSpec
from patternwell.sampling import constants
from patternwell.specs.sampling import StreamSpec
from tests.sampling.oracle import ALPHA, dense, p_value, sparse

DENSE, SPARSE = dense(), sparse()


@pytest.mark.parametrize("light_per_heavy", [0, 1 / 32, 3, 100])
@pytest.mark.parametrize("constraints", [{}, {"min_length": 1, "max_length": 3}, {"min_support": 3}], ids=str)
@pytest.mark.parametrize("distribution", ["frq", "frq^3", "area", "area*frq"])
@pytest.mark.parametrize("oracle", [DENSE, SPARSE], ids=["dense", "sparse"])
def test_draws_are_exact_wherever_the_threshold_lies(monkeypatch, oracle, distribution, constraints, light_per_heavy):
    monkeypatch.setattr(constants, "LIGHT_PER_HEAVY", light_per_heavy)
    drawn = sample(oracle.dataset, distribution, n=10_000, seed=1, method="counted", constraints=constraints)
    assert p_value(drawn, oracle.weights(distribution, constraints)) > ALPHA


def test_a_list_that_outgrows_its_room_raises_the_threshold(monkeypatch):
    rows = [[f"i{k}" for k in range(12) if (at * at + k * at) % 7 or k == at] for at in range(1, 12)]
    oracle = type(DENSE)(rows, ["yes"] * len(rows))
    monkeypatch.setattr(constants, "MAX_HEAVY_ENTRIES", 1)
    sampler = Sampler(oracle.dataset, {"distribution": "frq^4", "method": "counted"})
    assert p_value(sampler.draw(100_000, seed=1), oracle.weights("frq^4")) > ALPHA
    assert (
        sum(len(holders) > 1 for holders in oracle.holders.values())
        > 2**10
        >= len(sampler.components[0].choices().heavy_patterns)
    )


def test_its_normaliser_is_the_sum_of_all_weights():
    found = Sampler(DENSE.dataset, {"distribution": "frq^2", "method": "counted"}).normaliser()
    exact = math.log(sum(DENSE.weights("frq^2").values()) * DENSE.dataset.n_rows**2)
    assert found["log_value"] == pytest.approx(exact, abs=4 * found["log_error"])


def test_it_is_the_default_only_for_very_many_short_rows():
    large = DENSE.dataset.info.model_copy(update={"n_entries": 2**25})
    for fields, info, method in [
        ({}, large, "counted"),
        ({}, DENSE.dataset.info, "cftp"),
        ({"method": "cftp"}, large, "cftp"),
        ({"distribution": "rare"}, large, "cftp"),
        ({}, large.model_copy(update={"max_row_length": 17}), "cftp"),
    ]:
        spec = StreamSpec.parse(fields).resolved(info)
        assert spec.method == StreamSpec.parse(spec.model_dump()).resolved(info).method == method


def test_what_it_cannot_draw_is_an_error():
    with pytest.raises(InvalidSpec, match="Use cftp"):
        sample(DENSE.dataset, "dscr", method="counted", positive_class="yes")
    for constraints in ({"min_length": 9}, {"min_support": 99}):
        with pytest.raises(EmptyDistribution):
            sample(DENSE.dataset, "frq", method="counted", constraints=constraints)
