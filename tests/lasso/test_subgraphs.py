import json
import random
from itertools import combinations
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from patternwell import Fit, Model, fit, read, sample
from patternwell.errors import InvalidFile, InvalidSpec, WorkLimit
from patternwell.patterns.language import rows_of_descriptions
from patternwell.specs.fits import FitSpec
from tests.lasso.oracle import LOSSES, assert_model_has_its_objective, assert_optimal, matrix_of, response, stored_nodes

SAME = {"node_match": lambda a, b: a == b, "edge_match": lambda a, b: a == b}


def dataset_of(rows, targets=None):
    return read(json.dumps({"rows": rows, "targets": targets}).encode())


def as_networkx(row):
    graph = nx.Graph()
    graph.add_nodes_from((at, {"label": label}) for at, label in enumerate(row["vertices"]))
    graph.add_edges_from((u, v, {"label": label}) for u, v, label in row["edges"])
    return graph


class Classes:
    """Patterns up to isomorphism, each with the rows that hold it."""

    def __init__(self):
        self.buckets = {}

    def rows_of(self, pattern):
        bucket = self.buckets.setdefault(nx.weisfeiler_lehman_graph_hash(pattern, "label", "label"), [])
        if not (known := [rows for other, rows in bucket if nx.is_isomorphic(pattern, other, **SAME)]):
            bucket.append((pattern, set()))
        return known[0] if known else bucket[-1][1]

    def covers(self):
        return [rows for bucket in self.buckets.values() for _, rows in bucket]


def brute_force(rows, max_edges, min_edges=1):
    classes = Classes()
    for at, graph in enumerate(map(as_networkx, rows)):
        parts = [
            graph.edge_subgraph(edges) for size in range(1, max_edges + 1) for edges in combinations(graph.edges, size)
        ]
        for part in parts + [graph.subgraph([vertex]) for vertex in graph if min_edges == 0]:
            if nx.is_connected(part):
                classes.rows_of(part.copy()).add(at)
    return classes


def random_graphs(seed, n, vertex_labels="aab", edge_labels="xxy", most=6):
    """With cycles and repeated labels, and some of them disconnected or empty."""
    rng, rows = random.Random(seed), []
    for _ in range(n):
        size = rng.randint(0, most)
        pairs = rng.sample(list(combinations(range(size), 2)), min(rng.randint(0, 8), size * (size - 1) // 2))
        rows.append(
            {
                "vertices": rng.choices(vertex_labels, k=size),
                "edges": [[*rng.sample(pair, 2), rng.choice(edge_labels)] for pair in pairs],
            }
        )
    return rows


@given(st.integers(0, 10**6), st.sampled_from([("a", "x"), ("aab", "x"), ("abc", "xy")]), st.integers(1, 8))
def test_each_subgraph_is_one_node_with_the_right_rows(seed, labels, max_edges):
    rows = random_graphs(seed, 3, *labels, most=5)
    expected, dataset = brute_force(rows, max_edges, min_edges=0), dataset_of(rows)
    n_patterns, nodes = len(expected.covers()), stored_nodes(dataset, max_length=max_edges)
    found = [expected.rows_of(as_networkx(term["graph"])) for term, _ in nodes]
    assert found == [cover for _, cover in nodes]
    assert len({id(cover) for cover in found}) == len(nodes) == n_patterns
    covers = rows_of_descriptions(dataset, [term for term, _ in nodes])
    assert [{row for row in range(3) if int(cover[0]) >> row & 1} for cover in covers] == found


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("options", [{}, {"min_length": 0, "l2": 0.5}, {"min_support": 3}, {"cache_mb": 0}], ids=str)
def test_paths_reach_the_optimum(loss, options):
    rows = random_graphs(1, 40, "aabc")
    y = response(
        loss, np.array([nx.number_connected_components(as_networkx(row)) / 2 for row in rows]), np.random.default_rng(0)
    )
    result = fit(dataset_of(rows, y.tolist()), loss=loss, max_length=4, n_lambdas=5, tol=1e-9, cv=2, **options)
    classes = brute_force(rows, 4, options.get("min_length", 1))
    matrix = matrix_of(classes.covers(), len(rows), result.spec.min_support)
    assert_optimal(result, matrix, y, every=2)
    assert_model_has_its_objective(result, rows, y, matrix)
    for term in result.model(-1).terms:
        cover = classes.rows_of(as_networkx(term["graph"]))
        sizes = [len(pattern.edges) for bucket in classes.buckets.values() for pattern, rows in bucket if rows == cover]
        assert (term["support"], len(term["graph"]["edges"])) == (len(cover), min(sizes))


def test_a_cache_that_fills_midway_changes_nothing():
    dataset = dataset_of(random_graphs(2, 200, "abcd", most=7), np.random.default_rng(0).random(200).tolist())
    spec = FitSpec(max_length=6, cv=0, n_lambdas=8, tol=1e-9)
    fits = [Fit(dataset, spec, max_bytes) for max_bytes in (2**27, 42_000)]
    whole_tree, tight_tree = (one.method._path.tree for one in fits)
    whole, tight = ([step.point["objective"] for step in one.steps()] for one in fits)
    assert tight == pytest.approx(whole, rel=1e-8)
    assert tight_tree.stored.nodes.nbytes < whole_tree.stored.nodes.nbytes


def test_a_pattern_counts_once_in_a_graph():
    dataset = dataset_of([{"vertices": ["O", "C", "O"], "edges": [[0, 1, "-"], [1, 2, "-"]]}])
    assert [cover for term, cover in stored_nodes(dataset, max_length=1) if term["graph"]["edges"]] == [{0}]


def test_a_highly_symmetric_graph_ends_in_a_result_or_a_limit():
    clique = {"vertices": ["a"] * 30, "edges": [[u, v, "x"] for u, v in combinations(range(30), 2)]}
    dataset = dataset_of([{"vertices": ["a"]}, clique], [0, 1])
    assert fit(dataset, max_length=3).model(-1).terms[0]["text"] == "[a]-x-[a]"
    with pytest.raises(WorkLimit, match=r"graph 2 .* max_length"):
        fit(dataset, max_length=12)


MOLECULES = [
    *("CCO", "CC(=O)O", "c1ccccc1", "c1ccncc1", "C[N+](=O)[O-]", "CC#N", "C1CC1", "ClC(Cl)Cl", "c1cc[se]c1"),
    *("[Na+].[O-]C(=O)C", "CN", "C1CC2CC12", "[2H]OC", "N->[Pt]", "c1ccc2ccccc2c1"),
]
TABLE = "name,SMILES,y\n" + "".join(f"m{at},{text} ,{at * 7 % 5 + at / 9}\n" for at, text in enumerate(MOLECULES))


def test_smarts_match_the_molecules_that_the_terms_do():
    molecules = [Chem.MolFromSmiles(text) for text in MOLECULES]
    for term, cover in stored_nodes(read(TABLE.encode()), max_length=7):
        query = Chem.MolFromSmarts(term["smarts"])
        assert {at for at, molecule in enumerate(molecules) if molecule.HasSubstructMatch(query)} == cover, term


def test_a_model_of_molecules_takes_them_in_any_form():
    model = fit(read(TABLE.encode(), target="y"), cv=0).model(-1)
    new = ["OCC(Cl)c1ccccc1", "[Si]"]
    expected = model.predict(new)
    assert (bool(expected[0]["terms"]), expected[1]["unseen"]) == (True, ["Si"])
    sdf = "".join(Chem.MolToMolBlock(Chem.MolFromSmiles(text)) + "$$$$\n" for text in new)
    for form in (
        [{"smiles": text} for text in new],
        "\n".join(new).encode(),
        f"x,smiles\n1,{new[0]}\n2,{new[1]}".encode(),
        sdf.encode(),
    ):
        assert model.predict(form) == expected


def test_a_terms_picture_is_svg_with_its_labels_as_text():
    graph = {"vertices": ["<script>", "b&\x01", "c"], "edges": [[0, 1, '"'], [1, 2, "x"]]}
    model = fit(dataset_of([graph, {"vertices": ["c"]}], [1, 0])).model(-1)
    texts = {node.text for node in ElementTree.fromstring(model.svg(0)).iter("{http://www.w3.org/2000/svg}text")}
    assert texts in ({"<script>", "b& ", '"'}, {"b& ", "c", "x"})
    with pytest.raises(InvalidSpec):
        model.svg(5)
    model.terms[0]["graph"]["edges"][0][1] = 7
    with pytest.raises(InvalidFile):
        Model(model.document).predict([graph])


def test_a_request_for_another_kind_says_what_applies():
    with pytest.raises(InvalidSpec, match="graphs takes fits"):
        sample(dataset_of(random_graphs(0, 3)))
    with pytest.raises(InvalidSpec, match="takes max_length"):
        fit(dataset_of([["a"], ["b"]], [0, 1]), min_length=0)
    with pytest.raises(InvalidFile, match="not a graph"):
        fit(dataset_of(random_graphs(0, 4), [0, 1, 0, 1])).model(0).predict([["a"]])
