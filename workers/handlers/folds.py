"""Sharing a fit's validation folds out to idle workers. The result has the same bits whoever computes them."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice
from typing import Any

from redis import RedisError

from patternwell.models.fitting import Fit, folds_of
from patternwell.models.validation import Tally
from patternwell.specs.fits import FitSpec
from workers.handlers.context import Context

#: A helper starts from the first λ, so one that comes later than this would only be waited for.
_JOIN_SECONDS = 1


def share_folds(context: Context, fit: Fit, job: dict[str, Any], max_bytes: int) -> None:
    """The path on all rows and the folds are dealt out in turn. This worker has the first, and so the path."""
    team = 1 + min(context.workers("idle"), len(fit.tallies))
    for member in range(1, team):
        folds = list(range(member - 1, len(fit.tallies), team))
        helper = context.invite("folds", {"spec": job, "lambdas": fit.lambdas, "folds": folds, "max_bytes": max_bytes})
        for fold in folds:
            fit.tallies[fold] = _helped(context, helper, fold, fit.tallies[fold], time.monotonic() + _JOIN_SECONDS)


def validate_folds(context: Context, call: dict[str, Any]) -> dict[str, Any]:
    spec = FitSpec.parse(FitSpec.pick(call["spec"]))
    folds = folds_of(context.shelf.dataset(call["spec"]["dataset"]), spec, call["max_bytes"])
    for k, tallies in enumerate(zip(*(folds[fold].tallies(call["lambdas"]) for fold in call["folds"]), strict=True)):
        for fold, tally in zip(call["folds"], tallies, strict=True):
            context.shares.put(f"fold {fold} {k}", list(tally))
    return {}


def _helped(context: Context, helper: str, fold: int, own: Iterator[Tally], join_by: float) -> Iterator[Tally]:
    """The helper's tallies while it is at work. Before and after that, this worker's, which first catch up."""
    computed = 0
    for k in count():
        if tally := _wait_for(context, helper, f"fold {fold} {k}", join_by):
            yield Tally(*tally)
        else:
            yield next(islice(own, k - computed, None))
            computed = k + 1


def _wait_for(context: Context, helper: str, share: str, join_by: float) -> list[Any] | None:
    board, pause = context.jobs.board, 0.0002
    with suppress(RedisError):
        while not (tally := context.shares.get(share)) and board.held(helper):
            time.sleep(pause := min(1.3 * pause, 0.05))
        if not (tally := tally or context.shares.get(share)) and time.monotonic() > join_by:
            board.withdraw(helper)
        return tally
    return None
