"""Pattern languages. Each gives a tree to walk, and finds its patterns in new rows."""

from typing import Any

from patternwell.lasso.languages import itemsets, subgraphs, subsequences
from patternwell.lasso.languages.interface import Language

LANGUAGES: dict[str, Language[Any]] = {
    "itemsets": Language(itemsets.ItemsetTree, itemsets.match),
    "graphs": Language(subgraphs.SubgraphTree, subgraphs.match),
    "sequences": Language(subsequences.SubsequenceTree, subsequences.match),
}
