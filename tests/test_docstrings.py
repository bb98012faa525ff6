import doctest
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in ("app", "benchmarks", "patternwell", "workers")
    for path in sorted((ROOT / package).rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_the_examples_in_docstrings(name):
    module = import_module(name)
    results = doctest.testmod(module)
    assert results.failed == 0
    # doctest passes over a docstring that it cannot reach, such as that of a nested function.
    assert results.attempted == Path(module.__file__).read_text(encoding="utf-8").count(">>> ")
