import doctest
from importlib import import_module

import pytest


@pytest.mark.parametrize("module", ["lasso.fitting", "sampling.measures", "sampling.sampler"])
def test_the_examples_in_docstrings(module):
    failed, attempted = doctest.testmod(import_module(f"patternwell.{module}"))
    assert (failed, attempted > 0) == (0, True)
