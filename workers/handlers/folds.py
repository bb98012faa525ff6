"""Handing a fit's validation folds to idle workers. The result has the same bits whoever computes them."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice

import orjson
from redis import RedisError

from patternwell.models.lasso_path import LassoPath, folds_of
from patternwell.models.response import response_of
from patternwell.models.validation import Tally, stratified_splits
from patternwell.specs.fits import FitSpec
from patternwell.store.kinds import FitJob
from workers.calls import ValidateFolds
from workers.handlers.context import Context
from workers.handlers.datasets import with_raw_numbers
from workers.handlers.registry import answers

#: A helper starts from the first λ, so one that comes later than this would only be waited for.
_JOIN_SECONDS = 1


def delegate_folds(context: Context, path: LassoPath, job: FitJob, max_bytes: int) -> None:
    """Deal the path on all rows, and then the folds, to this worker and the idle ones in turn."""
    n_folds = len(path.tallies)
    n_helpers = min(context.ready_workers("idle"), n_folds)
    for first_fold in range(n_helpers):
        folds = list(range(first_fold, n_folds, n_helpers + 1))
        helper = context.invite(ValidateFolds(job=job, lambdas=path.lambdas, folds=folds, max_bytes=max_bytes))
        join_by = time.monotonic() + _JOIN_SECONDS
        for fold in folds:
            path.tallies[fold] = _tallies_with_help(context, helper, fold, path.tallies[fold], join_by)


@answers(ValidateFolds)
def validate_folds(context: Context, call: ValidateFolds) -> None:
    """Help with another worker's fit. All the given folds advance together, one λ at a time."""
    spec = FitSpec.taken_from(call.job)
    response = response_of(with_raw_numbers(context, call.job.dataset), spec)
    folds = folds_of(response, spec, stratified_splits(response, spec.cv or 0, spec.seed), call.max_bytes)
    tallies_by_fold = [folds[fold].tallies(call.lambdas) for fold in call.folds]
    for k, tallies in enumerate(zip(*tallies_by_fold, strict=True)):
        for fold, tally in zip(call.folds, tallies, strict=True):
            context.helper_results.put(_result_name(fold, k), orjson.dumps(list(tally)))


def _tallies_with_help(
    context: Context, helper: str, fold: int, own_tallies: Iterator[Tally], join_by: float
) -> Iterator[Tally]:
    """A fold's tallies: the helper's while it is at work, and otherwise this worker's, which first catch up."""
    n_computed_here = 0
    for k in count():
        tally = _wait_for_tally(context, helper, _result_name(fold, k), join_by)
        if tally is None:
            tally = next(islice(own_tallies, k - n_computed_here, None))
            n_computed_here = k + 1
        yield tally


def _wait_for_tally(context: Context, helper: str, name: str, join_by: float) -> Tally | None:
    """None if the helper is not at work. After `join_by`, such a helper's call is withdrawn."""
    tasks = context.jobs.tasks
    results = context.helper_results
    pause = 0.0002
    with suppress(RedisError):
        while not (stored := results.get(name)) and tasks.is_held(helper):
            pause = min(1.3 * pause, 0.05)
            time.sleep(pause)
        stored = stored or results.get(name)  # the helper may have stored it just before it ended
        if stored:
            return Tally(*orjson.loads(stored))
        if time.monotonic() > join_by:
            tasks.withdraw(helper)
    return None


def _result_name(fold: int, k: int) -> str:
    return f"fold {fold} {k}"
