import hashlib
from typing import get_args

import numpy as np
import pytest

from patternwell import Sampler
from patternwell.data.index import class_supports, index_of
from patternwell.specs.sampling import MethodName
from tests.sampling.oracle import dense

DENSE = dense()


@pytest.mark.parametrize("method", get_args(MethodName))
def test_every_method_weighs_patterns_as_the_definition_does(method):
    sampler = Sampler(DENSE.dataset, {"distribution": "area*frq", "method": method})
    patterns = sampler.draw(200, seed=1)
    by_class = class_supports(index_of(DENSE.dataset), patterns.indptr, patterns.items)
    mantissas, exponents = sampler.components[0].weights(patterns, by_class).T
    expected = [len(pattern) * len(DENSE.holders[pattern]) ** 2 for pattern in patterns]
    assert np.ldexp(mantissas, exponents.astype(int)).tolist() == expected
    assert (len(sampler.draw(0, seed=1)), sampler.plans_built) == (0, 1)


@pytest.mark.parametrize("method", ["cftp", "cftp_paper", "counted"])
def test_plans_that_release_0_2_0_cached_in_its_own_layout_are_missed(method):
    keys = []
    sampler = Sampler(DENSE.dataset, {"method": method}, lambda key, build: keys.append(key) or build())
    sampler.draw(1, seed=1)
    [part] = sampler.spec.parts()
    spec = part.product.model_dump_json() + part.constraints.model_dump_json()
    [key] = keys
    assert key != hashlib.sha256(f"1 {method} 0 {spec}".encode()).hexdigest()[:32]
