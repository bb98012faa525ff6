"""Ctrl-C reaches a sample and a fit within a kernel, and a fit keeps what was certified."""

import signal
from contextlib import contextmanager

import numpy as np
import pytest

from patternwell import Dataset, fit, read, sample
from patternwell.lasso.path import Path


@contextmanager
def ctrl_c_soon():
    usual = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, usual)


def dense_itemsets(rng):
    return [np.flatnonzero(row).tolist() for row in rng.random((1500, 90)) < 0.8]


def long_sequences(rng):
    return [[[str(item)] for item in rng.integers(0, 12, 300)] for _ in range(300)]


def dense_graphs(rng):
    edges = [[u, v, "x"] for u in range(30) for v in range(u) if (u + v) % 3 == 0]
    return [{"vertices": list(map(str, rng.integers(0, 6, 30))), "edges": edges} for _ in range(300)]


@pytest.mark.parametrize("make_rows", [dense_itemsets, long_sequences, dense_graphs])
def test_a_walk_of_hours_heeds_ctrl_c(make_rows):
    rng = np.random.default_rng(0)
    rows = make_rows(rng)
    dataset = read({"rows": rows, "targets": rng.random(len(rows)).tolist()})
    fit(dataset, max_length=1, n_lambdas=2, cv=0)  # compiles
    with pytest.raises(KeyboardInterrupt) as caught, ctrl_c_soon():
        fit(dataset, max_length=12, cv=0)
    assert "walk" in [frame.name for frame in caught.traceback]


@pytest.mark.parametrize("cause", [KeyboardInterrupt, MemoryError])
def test_a_fit_that_is_cut_short_keeps_its_certified_part(cause, monkeypatch):
    dataset = Dataset.from_rows([["a"], ["b"], ["a", "b"], []] * 5, [1.5, 2, 4, 0] * 5)
    whole, solve, calls = fit(dataset, cv=2, n_lambdas=9), Path.solve, []

    def failing(path, l1):
        calls.append(l1)
        if len(calls) == 14:  # in a fold of the fifth λ
            raise cause
        return solve(path, l1)

    monkeypatch.setattr(Path, "solve", failing)
    with pytest.raises(cause) as caught:
        fit(dataset, cv=2, n_lambdas=9)
    assert caught.value.fit.path == whole.path[:4]
    assert caught.value.fit.model().document == whole.model(3).document


@pytest.mark.parametrize("method", ["cftp", "cftp_paper"])
def test_a_sample_of_hours_heeds_ctrl_c(method):
    dataset = Dataset.from_rows(dense_itemsets(np.random.default_rng(0)))
    sample(dataset, "frq^2", method=method, n=1)  # compiles
    with pytest.raises(KeyboardInterrupt), ctrl_c_soon():
        sample(dataset, "frq^4", method=method, n=10_000_000)
