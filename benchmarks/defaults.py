"""What 100 draws look like under candidates for the task names: `python -m benchmarks.defaults NAME`."""

import statistics

import polars as pl

import patternwell
from benchmarks.catalogue import public
from benchmarks.common import arguments, print_header, print_row
from patternwell.data.dataset import Dataset
from patternwell.errors import PatternwellError


def damped(power: int, damping: int) -> dict[str, object]:
    return {"factors": [{"power": power}], "prior": {"damping": damping}}


def contrast(positive: int, negative: int) -> dict[str, object]:
    """The class is filled in for each dataset."""
    return {"factors": [{"power": positive}, {"others": True, "negate": True, "power": negative}]}


SETS = {
    "common": "^(groceries|retail|bakery|adult-train)",
    "discriminative": "^(adult-train|titanic|credit-g|mushroom|vote|sick)$",
}
SETS["surprising"] = SETS["common"]
#: A title, a distribution, its max_length and its min_support. Each list starts with the one that was chosen.
CANDIDATES: dict[str, list[tuple[str, str | dict[str, object], int, int]]] = {
    "common": [
        (name, name, most, floor)
        for name, most, floor in (
            ("frq", 3, 10),
            ("frq", 5, 10),
            ("frq", 3, 1),
            ("area*frq", 3, 10),
            ("area*frq^2", 5, 1),
        )
    ],
    "surprising": [
        (f"frq^{power}, damping {damping}", damped(power, damping), 4, floor)
        for power, damping, floor in ((2, 5, 5), (2, 5, 10), (2, 5, 1), (2, 4, 5), (3, 6, 5))
    ],
    "discriminative": [
        (f"frq₊^{p} · (1 − frq₋)^{q}", contrast(p, q), 4, 1) for p, q in ((2, 8), (1, 1), (2, 2), (3, 8))
    ],
}


def summary(
    dataset: Dataset, distribution: str | dict[str, object], constraints: dict[str, int], supervised: bool
) -> str:
    """Medians over five seeds: distinct patterns / draws in ten rows or more / median lift, or the class's lift."""
    positive = dataset.target.info.positive_class(None) if supervised and dataset.target else None
    if supervised and isinstance(distribution, dict):
        distribution = {"factors": [factor | {"class": positive} for factor in distribution["factors"]]}
    try:
        sampler = patternwell.Sampler(dataset, {"distribution": distribution, "constraints": constraints})
        tables = [sampler.draw(100, seed=seed).table() for seed in range(5)]
    except PatternwellError as error:
        return error.code
    lift = pl.col("lift")
    if positive and dataset.target and dataset.target.info.classes:
        lift = (
            pl.col("class_support").struct.field(positive)
            / pl.col("support")
            * dataset.n_rows
            / dataset.target.info.classes[positive]
        )
    rows = [
        table.select(pl.col("items").n_unique(), (pl.col("support") >= 10).sum(), lift.median().alias("lift")).row(0)
        for table in tables
    ]
    return "{:.0f} / {:.0f} / {:.3g}".format(*map(statistics.median, zip(*rows, strict=True)))


if __name__ == "__main__":
    options = arguments(__doc__, CANDIDATES)
    supervised = options.part == "discriminative"
    datasets = {name: one for name, one in public(options.shared, SETS[options.part]) if one.target or not supervised}
    print_header("Candidate", "max_length", "min_support", *datasets)
    for title, distribution, most, floor in CANDIDATES[options.part]:
        limits = {"max_length": most, "min_support": floor}
        print_row(title, most, floor, *(summary(one, distribution, limits, supervised) for one in datasets.values()))
