"""Names in a request mean the same items and classes however they are spaced or composed."""

import pytest

from patternwell import Dataset, sample
from patternwell.errors import EmptyDistribution
from patternwell.specs.sampling import SampleSpec

ROWS = [["tea", "jam", "café"], ["tea", "oat"], ["jam", "oat", "café"], ["tea", "jam", "oat"]]
DATASET = Dataset.from_rows(ROWS, ["good", "bad", "bad", "good"])
TEAS = ["tea ", " tea", "tea\u00a0", "\ufefftea", "\uff54ea"]


def requests(tea, cafe, good):
    return [
        {"distribution": "frq", "constraints": {"include": ["tea", tea]}},
        {"distribution": "frq", "constraints": {"include": ["tea", tea], "max_length": 1}},
        {"distribution": "frq", "constraints": {"exclude": [cafe, tea]}},
        {"distribution": {"factors": [{}], "prior": {"weights": {"tea": 2, tea: 5, cafe: 3}}}},
        {
            "distribution": {"mixture": [{"distribution": "frq", "constraints": {"include": [tea]}}]},
            "constraints": {"include": ["tea"]},
        },
        {"distribution": {"factors": [{"class": good}]}},
        {"distribution": "dscr", "positive_class": good},
    ]


@pytest.mark.parametrize("tea", TEAS, ids=ascii)
def test_a_request_with_untidy_names_is_the_request_with_clean_ones(tea):
    for untidy, tidy in zip(requests(tea, "cafe\u0301", " good"), requests("tea", "café", "good"), strict=True):
        specs = [SampleSpec.parse(fields | {"seed": 1}).resolved(DATASET.info) for fields in (untidy, tidy)]
        assert specs[0].model_dump_json() == specs[1].model_dump_json()
        drawn = list(sample(DATASET, **untidy, seed=1))
        assert drawn == list(sample(DATASET, **tidy, seed=1))
        assert all(len(set(pattern)) == len(pattern) for pattern in drawn)


@pytest.mark.parametrize("tea", TEAS, ids=ascii)
def test_an_item_cannot_be_included_under_one_spelling_and_excluded_under_another(tea):
    with pytest.raises(EmptyDistribution, match="'tea' is both"):
        sample(DATASET, "frq", constraints={"include": ["tea"], "exclude": [tea]})
    mixture = {"mixture": [{"distribution": "frq", "constraints": {"include": [tea]}}]}
    with pytest.raises(EmptyDistribution, match="'tea' is both"):
        sample(DATASET, mixture, constraints={"exclude": ["tea"]})
