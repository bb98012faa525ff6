"""Columns that are kept beside rows of another kind, such as a temperature beside a molecule."""

from collections.abc import Collection
from dataclasses import replace

from patternwell.data.dataset import Dataset
from patternwell.data.readers.tables import PlannedTable, read_table
from patternwell.data.report import Report
from patternwell.data.tables.applying import encode_new
from patternwell.data.tables.raw import with_covariates
from patternwell.data.tables.table import Table
from patternwell.errors import InvalidSpec
from patternwell.specs.base import JsonObject
from patternwell.specs.datasets import ALL_COLUMNS, ReadSpec


def covariate_table(table: Table, plan: ReadSpec) -> tuple[Table, ReadSpec]:
    """The plan's `covariates` as a table of their own, and what the plan says of them."""
    names = table.find_all(plan.covariates, "covariates")
    for param in ("target", "weight", "item_column"):
        if (taken := getattr(plan, param)) and table.find(taken, param) in names:
            raise InvalidSpec(
                f"The column {taken!r} is the {param}, and cannot be a covariate too.", param="covariates"
            )

    def settings(param: str) -> list[str]:
        entries = (entry.rpartition(":") for entry in getattr(plan, param))
        found = ((name if name == ALL_COLUMNS else table.find(name, param), setting) for name, _, setting in entries)
        return [f"{name}:{setting}" for name, setting in found if name in (ALL_COLUMNS, *names)]

    own_plan = plan.but(target=None, weight=None, ignore=[], types=settings("types"), cuts=settings("cuts"))
    return replace(table, frame=table.frame.select(names)), own_plan


def learn_covariates(dataset: Dataset, planned: PlannedTable, report: Report) -> Dataset:
    covariates = read_table(planned, report)
    markers = {"missing": covariates.reading["missing"]} if "missing" in covariates.reading else {}
    return with_covariates(replace(dataset, reading={**dataset.reading, **markers}), covariates)


def apply_covariates(
    dataset: Dataset,
    table: Table,
    encoding: JsonObject,
    used: Collection[str],
    plan: ReadSpec,
    keyed: bool,
    void_rows: dict[int, str],
) -> tuple[Dataset, dict[int, list[str]]]:
    """New rows with the covariates of the training rows, and by row the `used` ones that it has no value in."""
    if not encoding["columns"]:
        return dataset, {}
    covariates, missing = encode_new(replace(table, headed=True), encoding, used, plan, keyed, void_rows)
    return with_covariates(dataset, covariates), missing
