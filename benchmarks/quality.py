"""The sampling paper's Tables 3 and 4, on those of its data sets that we have, with our own methods beside them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from benchmarks.catalogue import commonest_class, public
from benchmarks.common import arguments, print_header, print_row
from patternwell import Collection, Dataset, collect, sample
from patternwell.data.target import Target
from patternwell.specs.collections import has_classes
from patternwell.specs.distributions import NAMED
from patternwell.specs.sampling import paper_sample_size

_NOT_IN_THE_PAPER = {"adult-test", "auto-mpg", "bakery-order-lines", "cal-housing", "car", "chess", "groceries"}
_NOT_IN_THE_PAPER |= {"retail", "splice", "titanic", "winequality-red"}
SEEDS, CLOSED = (1, 2, 3), "top-k closed"
#: The paper's average rank and average score.
TABLE_3 = {
    "area*frq^2": (3.70, 0.767), "frq^3": (4.48, 0.768), "rare*frq^3": (4.52, 0.768), "area*frq^3": (4.77, 0.767),
    "frq^4": (5.32, 0.768), "rare*frq^2": (6.14, 0.797), "frq^2": (7.05, 0.785), "frq": (7.45, 0.787),
    "rare*frq": (7.48, 0.800), "area*frq": (7.75, 0.790), CLOSED: (8.61, 0.824), "area": (11.50, 0.859),
    "rare": (11.95, 0.890),
}  # fmt: skip
TABLE_4 = {
    "dscr*frq+^2": (4.38, 2.118), "rare*frq^2": (4.63, 1.734), "dscr*frq+": (4.8, 1.966), "frq^3": (7, 1.772),
    "rare*frq": (7.15, 1.546), "rare*frq^3": (7.33, 1.589), "dscr*frq": (7.58, 1.771), "dscr*frq^2": (7.7, 1.844),
    "area*frq^2": (8.53, 1.663), "frq^4": (8.98, 1.689), "area*frq^3": (8.98, 1.644), "frq^2": (10.18, 1.406),
    "area*frq": (11.68, 1.298), CLOSED: (12.2, 1.024), "dscr": (13.95, 0.829), "rare": (14.1, 0.788),
    "frq": (15.7, 0.667), "area": (16.18, 0.646),
}  # fmt: skip


def mixture(dataset: Dataset) -> dict:
    names = ["area*frq^2", "rare*frq^2", *["dscr*frq+^2"] * has_classes(dataset.info)]
    return {"mixture": [{"distribution": name} for name in names]}


def _collections(dataset: Dataset, method: str) -> Iterator[Collection]:
    k = paper_sample_size(dataset.info)
    if method == CLOSED:
        yield collect(dataset, top_k_closed=k)
        return
    name, _, aim = method.partition(", refined for ")
    positive = commonest_class(dataset) if has_classes(dataset.info) else None
    positive = "+" if positive == "-" else positive
    for seed in SEEDS:
        drawn = sample(dataset, name if name in NAMED else mixture(dataset), n=k, seed=seed, positive_class=positive)
        yield collect(drawn, refine=bool(aim), refine_for=aim or None)


def _table(title: str, sets: list[Dataset], score: str, paper: dict, ours: list[str]) -> None:
    """Ranks are among the paper's methods. Each of ours is ranked as if it alone were added."""
    found = defaultdict(list)
    for dataset in sets:
        for method in [*paper, *ours]:
            found[method].append(np.mean([getattr(one, score) for one in _collections(dataset, method)]))
    sign = 1 if score == "compression_ratio" else -1
    losses = {method: sign * np.array(scores) for method, scores in found.items()}
    ranks = dict(zip(paper, rankdata([losses[method] for method in paper], axis=0), strict=True))
    for method in ours:
        ranks[method] = rankdata([losses[one] for one in [*paper, method]], axis=0)[-1]
    print(f"\n{title}, on {len(sets)} sets")
    print_header(
        "Method", "Mean rank", "First", "Top quarter", "Top half", "Mean score", "Paper's rank", "Paper's score"
    )
    for method in sorted(ranks, key=lambda method: ranks[method].mean()):
        counts = (int(np.sum(ranks[method] <= most)) for most in (1.5, len(paper) / 4, len(paper) / 2))
        theirs = [f"{paper[method][0]:.2f}", f"{paper[method][1]:.3f}"] if paper.get(method) else ["", ""]
        name = f"`{method}`" if method in NAMED else method
        print_row(name, f"{ranks[method].mean():.2f}", *counts, f"{np.mean(found[method]):.3f}", *theirs)


def _sets(shared: Path, only: str, labelled: bool) -> list[Dataset]:
    """mushroom comes twice, and the copy with labels is taken."""
    found = sorted(public(shared, only, labelled), key=lambda entry: bool(entry[1].columns))
    found = {name: dataset for name, dataset in found if name not in _NOT_IN_THE_PAPER}
    return [dataset for dataset in found.values() if not labelled or has_classes(dataset.info)]


def _two_classes(dataset: Dataset) -> Dataset:
    """The paper's labels are + and −. It does not say how it made them of more classes."""
    commonest = dataset.target.codes == dataset.target.labels.index(commonest_class(dataset))
    return replace(dataset, target=Target("class", ("+", "-"), (~commonest).astype(np.int32)))


def main(shared: Path, only: str) -> None:
    bare, labelled, both = _sets(shared, only, False), _sets(shared, only, True), "mixture, refined for both"
    two, ours = list(map(_two_classes, labelled)), ["mixture", "mixture, refined for information_gain", both]
    _table(
        "Table 3: the compression ratio",
        bare,
        "compression_ratio",
        TABLE_3,
        ["mixture", "mixture, refined for compression"],
    )
    _table("Table 4: the supervised score", two, "information_gain", TABLE_4, ours)
    _table("The compression ratio of Table 4's collections", two, "compression_ratio", dict.fromkeys(TABLE_4), [both])
    _table(
        "The supervised score with all classes",
        [one for one in labelled if len(one.target.levels) > 2],
        "information_gain",
        dict.fromkeys(TABLE_4),
        ours,
    )


if __name__ == "__main__":
    options = arguments(__doc__, ["tables"])
    main(options.shared, options.only)
