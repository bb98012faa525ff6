"""Graphs, molecules and sequences."""

import io
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patternwell import read
from patternwell.data import archive
from patternwell.errors import InvalidFile, PatternwellError
from tests.data.helpers import each_reading, encoded, graphs, labels, lines, read_twice, sdf, sequences


def zipped(**parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as packed:
        for name, content in parts.items():
            packed.writestr(f"X/X_{name}.txt", lines(content))
    return file.getvalue()


EXPECTED = [(["C", "O"], [(0, 1, "=")]), (["N"], [])]


@pytest.mark.parametrize(
    ("content", "options", "format"),
    [
        (lines("t # 0 1.5 mol / v 7 C / v 2 O / e 2 7 = /  / t # 0 -2 mol / v 7 N / t # -1"), {}, "gspan"),
        (
            zipped(
                A="1, 3 / 3, 1",
                graph_indicator="1 / 2 / 1",
                node_labels="C / N / O",
                edge_labels="= / =",
                graph_labels="1.5 / -2",
            ),
            {},
            "tu",
        ),
        (
            lines(
                '{"rows": [{"vertices": ["C", "O"], "edges": [[1, 0, "="]]}, {"vertices": ["N"]}], '
                '"targets": [1.5, -2]}'
            ),
            {},
            "json",
        ),
        (lines("name;smiles;y / formaldehyde;C=O ;1,5 / ammonia;N;-2"), {"target": "y"}, "smiles"),
        (lines("C=O 1.5 / N -2"), {"format": "smiles", "target": 2}, "smiles"),
        (sdf(("C=O", 1.5), ("N", -2)), {"target": "SOL"}, "sdf"),
    ],
    ids=range(6),
)
def test_the_same_graphs_in_every_format(content, options, format, tmp_path):
    archive.save(read(content, **options), tmp_path / "file")
    dataset = archive.load(tmp_path / "file")
    assert (dataset.kind, dataset.format, graphs(dataset), labels(dataset)) == (
        "graphs",
        format,
        EXPECTED,
        ["1.5", "-2"],
    )
    assert graphs(dataset.take(np.array([False, True]))) == EXPECTED[1:]


def test_graphs_with_no_edge_no_vertex_and_no_label_stay_rows():
    dataset = read(lines("t # 0 / t # 1 / v 0 / t # 2 / v a / v b / e a b / e b b"))
    assert (graphs(dataset), dataset.target) == ([([], []), (["*"], []), (["*", "*"], [(0, 1, "*")])], None)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (
            "@ITEM=1=tea / 1 -1 3 2 -1 -2 / @ITEM=2=jam / @ITEM=-1=| / 2 -1  1 -1 -2 / @ITEM=3=oat",
            {"labels": b"a\r\nb\r\n"},
        ),
        ("a <0> tea -1 <5> oat jam -1 -2 / b jam -1 tea -2", {"target": 1}),
        ("tea -1 oat jam -1 -2 a / jam -1 tea -1 -2 b", {"target": -1}),
        ('{"rows": [["tea", ["oat", "jam", "oat"]], ["jam", "tea"]], "targets": ["a", "b"]}', {}),
    ],
)
def test_the_same_sequences_in_every_format(content, options, tmp_path):
    archive.save(read(lines(content), **options), tmp_path / "file")
    dataset = archive.load(tmp_path / "file")
    assert (sequences(dataset), labels(dataset)) == ([[{"tea"}, {"jam", "oat"}], [{"jam"}, {"tea"}]], ["a", "b"])


@pytest.mark.parametrize(
    ("content", "options"),
    [("a\tx y x / b\ty", {}), ("a,x,y,x / b,y", {"target": 1}), ("x y  x / y", {"labels": b"a\nb"})],
)
def test_token_lines(content, options):
    dataset = read(lines(content), format="sequences", **options)
    assert (sequences(dataset), labels(dataset)) == ([[{"x"}, {"y"}, {"x"}], [{"y"}]], ["a", "b"])


@pytest.mark.parametrize(
    ("content", "options", "line"),
    [
        (lines("t # 0 / v 0 a / e 0 1 x"), {}, 3),
        (lines("t # 0 / v 0 a / t # 1 / v 1 a / e 0 1 x"), {}, 5),
        (lines("t # 0 / v 0 a / v 0 b"), {}, 3),
        (lines("t # 0 / v 0 a / v 1 a / e 0 1 x / e 1 0 y"), {}, 5),
        (lines("v 0 a"), {"format": "gspan"}, 1),
        (zipped(A="1, 2 / 2, 9", graph_indicator="1 / 1"), {}, 2),
        (zipped(A="1, 2", graph_indicator="1 / 2"), {}, 1),
        (lines("smiles,y / CC,1 /  / C(C,2"), {}, 4),
        (lines("smiles,y / CC,1 / C C,2"), {}, 3),
        (sdf(("N", 1)) + b"broken\n$$$$\n", {}, 11),
        (lines("1 -1 -2 / 1 -1 -2 3 -1 -2"), {}, 2),
        (lines("1 -1 -2 / 2 -1 -2"), {"labels": b"a"}, None),
    ],
    ids=range(12),
)
def test_an_error_names_the_line(content, options, line):
    with pytest.raises(InvalidFile) as caught:
        read(content, **options)
    assert caught.value.line == line


@given(st.lists(st.lists(st.sets(st.integers(0, 30), min_size=1), min_size=1), min_size=1))
def test_spmf_text_gives_back_its_sequences(rows):
    text = "\n".join("".join(" ".join(map(str, event)) + " -1 " for event in row) + "-2" for row in rows)
    assert sequences(read(text.encode())) == [[set(map(str, event)) for event in row] for row in rows]


@given(
    st.lists(
        st.sampled_from(
            [
                "t # 0",
                "t # 0 1",
                "v 0 a",
                "v 1 b",
                "e 0 1 x",
                "e 1",
                "v",
                "-1",
                "-2",
                "1",
                "1:1",
                " ",
                "\n",
                "\n",
                ",",
                "\t",
            ]
        ),
        max_size=14,
    ),
    st.sampled_from(
        ["gspan", "sequences", "tu", "sdf", "smiles", "arff", "libsvm", "orders", "table", "baskets", "fimi", "json"]
    ),
)
def test_any_text_in_any_format_gives_a_dataset_or_a_clear_error(words, format):
    try:
        assert read("".join(words).encode(), format=format).n_rows > 0
    except PatternwellError as error:
        assert error.status == 422  # noqa: PT017


def test_tu_with_several_targets_asks_for_one():
    content = zipped(A="1, 2", graph_indicator="1 / 1 / 2", graph_attributes="0.5, 3 / 1.75, 4")
    first, second = each_reading(content)
    assert (labels(first), labels(second)) == (["0.5", "1.75"], ["3", "4"])
    assert encoded(first, content).dataset.n_rows == 2


def test_tu_with_two_columns_of_labels_keeps_both():
    content = zipped(A="1, 2", graph_indicator="1 / 1 / 2", node_labels="0, 1 / 0,2 / 0, 1", edge_labels="3, 4")
    dataset = read_twice(content)
    assert graphs(dataset) == [(["0,1", "0,2"], [(0, 1, "3,4")]), (["0,1"], [])]
    assert encoded(dataset, content, reader=1).dataset.items == ("0",)


def test_the_support_that_gspan_prints_is_no_target():
    dataset = read_twice(lines("t # 0 * 12 / v 0 C / v 1 O / e 0 1 = / x 0 3 4 /  / t # 1 * 7 / v 0 N"))
    assert (graphs(dataset), dataset.target) == (EXPECTED, None)
