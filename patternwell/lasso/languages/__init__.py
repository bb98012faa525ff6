"""Pattern languages. Each gives a tree to walk, and finds its patterns in new rows."""

from typing import Any

from patternwell.lasso.languages import itemsets
from patternwell.lasso.languages.interface import Language

LANGUAGES: dict[str, Language[Any]] = {"itemsets": Language(itemsets.ItemsetTree, itemsets.match)}
