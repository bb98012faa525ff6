"""The promise rests on two facts of a space: its shares sum to at most 1, and it knows each pattern's shorter forms."""

import math
from itertools import combinations, permutations, product

import numpy as np
import pytest

import patternwell
from patternwell.bitsets import as_mask
from patternwell.data.tables.raw import raw_columns
from patternwell.findings.subgroups import pattern_space
from patternwell.findings.subgroups.gain import count_rows
from patternwell.findings.subgroups.pattern_space import PatternSpace
from patternwell.findings.subgroups.table_space import TableSpace
from patternwell.patterns.language import language_of
from tests.findings.subgroups import datasets


def all_conditions(space, column):
    bins = space.bins[column]
    yield space._condition(column, 0, [])
    if bins.edges:
        for first, end in combinations(range(bins.n_bins + 1), 2):
            if n_cuts := (first > 0) + (end < bins.n_bins):
                yield space._condition(column, n_cuts, [first, end])
    else:
        for size in range(1, bins.n_bins + 1):
            yield from (space._condition(column, size, chosen) for chosen in combinations(range(bins.n_bins), size))


def test_the_shares_of_a_table_sum_to_1():
    table = patternwell.read(datasets.random_table(np.random.default_rng(0), 300))
    space = TableSpace(raw_columns(table), 300, max_length=2)
    by_column = [list(all_conditions(space, column)) for column in range(4)]
    patterns = [one for k in (1, 2) for columns in combinations(by_column, k) for one in product(*columns)]
    assert sum(math.exp(-space.price(pattern, 0)) for pattern in patterns) == pytest.approx(1)


def total_share(space, patterns):
    """Of the patterns that could pass: each condition drops some row."""
    total = 0.0
    for pattern in patterns:
        support = count_rows(space.rows(pattern))
        if support and all(count_rows(space.rows(form)) > support for form in space.shorter_forms(pattern)):
            total += math.exp(-space.price(pattern, support)) * (support < space._dataset.n_rows)
    return total


def test_the_shares_of_itemsets_sum_to_1():
    space = PatternSpace(datasets.random_baskets(np.random.default_rng(0), 400), 3)
    assert total_share(space, (one for k in (1, 2, 3) for one in combinations(range(6), k))) == pytest.approx(1)


@pytest.fixture(params=[0, 10**7], ids=["bounded", "counted"])
def least_total(request, monkeypatch):
    monkeypatch.setattr(pattern_space, "_SMALL_TREE", request.param)
    return 0.8 if request.param else 0.3


def codes_of(dataset, descriptions):
    return {tuple(language_of(dataset).encode(one).tolist()) for one in descriptions}


def test_the_shares_of_sequences_sum_to_at_most_1(least_total):
    dataset = datasets.sequences_of(datasets.random_events(np.random.default_rng(0), 300))
    events = [list(event) for k in (1, 2, 3) for event in combinations("abcd", k)]
    rows = (row for k in (1, 2, 3) for row in product(events, repeat=k) if sum(map(len, row)) <= 3)
    patterns = codes_of(dataset, ({"sequence": list(row)} for row in rows))
    assert least_total < total_share(PatternSpace(dataset, 3), patterns) <= 1 + 1e-9


SHAPES = [[], [(0, 1)], [(0, 1), (1, 2)], [(0, 1), (1, 2), (2, 3)], [(0, 1), (1, 2), (1, 3)], [(0, 1), (1, 2), (2, 0)]]


def canonical(labels, edges):
    return min(
        (tuple(labels[old] for old in order), tuple(sorted(tuple(sorted(map(order.index, e[:2]))) for e in edges)))
        for order in permutations(range(len(labels)))
    )


def described(labels, edges):
    return {"graph": {"vertices": list(labels), "edges": [[*edge, "s"] for edge in edges]}}


def test_the_shares_of_graphs_sum_to_at_most_1(least_total):
    dataset = datasets.graphs_of(datasets.random_graphs(np.random.default_rng(0), 300))
    distinct = {
        canonical(labels, edges): described(labels, edges)
        for edges in SHAPES
        for labels in product("CNO", repeat=1 + max(map(max, edges), default=0))
    }
    assert least_total < total_share(PatternSpace(dataset, 3), codes_of(dataset, distinct.values())) <= 1 + 1e-9


def holds(graph, labels, edges):
    own_labels, own_edges = graph
    return any(
        all(own_labels[place] == label for place, label in zip(places, labels, strict=True))
        and all(tuple(sorted((places[one], places[other]))) in own_edges for one, other in edges)
        for places in permutations(range(len(own_labels)), len(labels))
    )


def test_a_graph_loses_any_edge_that_leaves_it_connected():
    graphs = datasets.random_graphs(np.random.default_rng(1), 150)
    dataset = datasets.graphs_of(graphs)
    space = PatternSpace(dataset, 5)
    [ring_with_tail] = codes_of(dataset, [described("CNOCN", [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4)])])
    tail = [(2, 3), (3, 4)]
    expected = [("CNOCN", [*ring, *tail]) for ring in combinations([(0, 1), (1, 2), (2, 0)], 2)]
    expected.append(("CNOC", [(0, 1), (1, 2), (2, 0), (2, 3)]))
    forms = {canonical(*space.describe(form)["graph"].values()): form for form in space.shorter_forms(ring_with_tail)}
    assert set(forms) == {canonical(*one) for one in expected}
    for one in expected:
        assert as_mask(space.rows(forms[canonical(*one)]))[:150].tolist() == [holds(graph, *one) for graph in graphs]


def test_a_sequence_loses_any_item():
    dataset = datasets.sequences_of(datasets.random_events(np.random.default_rng(0), 50))
    space = PatternSpace(dataset, 3)
    [pattern] = codes_of(dataset, [{"sequence": [["a", "b"], ["c"]]}])
    assert [space.describe(form)["text"] for form in space.shorter_forms(pattern)] == ["b → c", "a → c", "(a & b)"]
