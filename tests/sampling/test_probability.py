import math

import pytest

from patternwell import Dataset, Sampler, sample
from tests.sampling.oracle import dense
from tests.sampling.test_exactness import OBJECTS

DENSE = dense()


def assert_probabilities(sampler, expected):
    error = sampler.normaliser()["log_error"]
    assert 0 < error < 0.025
    for items, found in sampler.draw(300, seed=1).table().select("items", "log_probability").iter_rows():
        assert found == pytest.approx(math.log(expected[tuple(items)]), abs=4 * error)


@pytest.mark.parametrize("method", ["cftp", "cftp_paper", "enumerate"])
@pytest.mark.parametrize("constraints", [{}, {"include": ["c"], "min_support": 2, "max_length": 4}], ids=str)
@pytest.mark.parametrize("distribution", ["frq", "area*frq^2", "rare*frq", "dscr*frq", *OBJECTS[:3]], ids=str)
def test_probabilities_match_enumeration_within_their_error(distribution, constraints, method):
    spec = {"distribution": distribution, "constraints": constraints, "method": method, "positive_class": "yes"}
    weights = DENSE.weights(distribution, constraints)
    expected = {pattern: weight / sum(weights.values()) for pattern, weight in weights.items()}
    assert_probabilities(Sampler(DENSE.dataset, spec | {"normaliser": True}), expected)


def test_a_mixture_adds_up_its_components():
    parts, expected = [("frq^2", 3, {"max_length": 2}), ("area", 1, {"exclude": ["a"]})], {}
    for name, share, constraints in parts:
        weights = DENSE.weights(name, constraints)
        for pattern, weight in weights.items():
            expected[pattern] = expected.get(pattern, 0) + share / 4 * weight / sum(weights.values())
    mixture = [{"distribution": name, "weight": share, "constraints": own} for name, share, own in parts]
    assert_probabilities(Sampler(DENSE.dataset, {"distribution": {"mixture": mixture}, "normaliser": True}), expected)


def test_a_normaliser_past_the_range_of_a_float():
    sampler = Sampler(Dataset.from_rows([range(3000)] * 2), {"distribution": "frq^2", "normaliser": True})
    assert sampler.normaliser()["log_value"] == pytest.approx(3002 * math.log(2), abs=1e-3)
    assert sampler.draw(1, seed=0).table()["log_probability"][0] == pytest.approx(-3000 * math.log(2), abs=1e-3)


def test_asking_for_it_changes_no_draw():
    assert list(sample(DENSE.dataset, seed=3, normaliser=True)) == list(sample(DENSE.dataset, seed=3))
