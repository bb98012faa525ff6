"""FIMI, baskets, LIBSVM and JSON."""

import bz2
import csv
import gzip
import io
import json
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patternwell import Dataset, read
from patternwell.data import archive
from patternwell.data.tokens import tokenize
from patternwell.errors import InvalidFile, PatternwellError, TooLarge
from tests.data.helpers import labels, rows

NAMES = st.text("abcé€ ,;\"'0#", min_size=1, max_size=20).map(str.strip).filter(bool)


@pytest.mark.parametrize(
    ("content", "format", "expected"),
    [
        ("0 1 2 \n2  10\n", "fimi", [{"0", "1", "2"}, {"2", "10"}]),
        ("# note\n1\t2\r\n\r\n3", "fimi", [{"1", "2"}, {"3"}]),
        ("tea,jam,\ntea,,\n", "baskets", [{"tea", "jam"}, {"tea"}]),
        ("tea, jam ,tea\n", "baskets", [{"tea", "jam"}]),
        ("0501,907\n0501\n", "baskets", [{"0501", "907"}, {"0501"}]),
        ("NA,None\nnull\n", "baskets", [{"NA", "None"}, {"null"}]),
        ('"salt, coarse",oil\noil\n', "baskets", [{"salt, coarse", "oil"}, {"oil"}]),
        ("cafe\u0301,tea\ncaf\u00e9\n", "baskets", [{"café", "tea"}, {"café"}]),
        ("1 3:0 4:1\n-1\n", "libsvm", [{"4"}, set()]),
        ('[["tea", 5], []]', "json", [{"tea", "5"}, set()]),
    ],
)
def test_small_files(content, format, expected):
    dataset = read(content.encode())
    assert (dataset.format, rows(dataset)) == (format, expected)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_any_usual_way_to_save_text(pack, encoding, line_end):
    content = pack(line_end.join(["käse,brot", "käse", ""]).encode(encoding))
    assert rows(read(content)) == [{"käse", "brot"}, {"käse"}]


def test_another_encoding_can_be_named():
    assert rows(read("茶,米\n茶\n".encode("shift_jis"), encoding="shift_jis")) == [{"茶", "米"}, {"茶"}]


def test_labels():
    assert labels(read(b"+1 1:1\n-1 2:1 # why\n1.0 2:1\n")) == ["1", "-1", "1"]
    assert labels(read(b'{"rows": [["a"], ["b"]], "targets": ["stay", "quit"]}')) == ["stay", "quit"]
    assert labels(Dataset.from_rows([["a"], ["b"]], [True, False])) == ["true", "false"]


@pytest.mark.parametrize(
    ("content", "format", "line"),
    [
        (b"1 2\n\n3 x\n", "fimi", 3),
        (b"1 1:1\n1 2\n", "libsvm", 2),
        (b"1 1:1\ninf 2:1\n", "libsvm", 2),
        (b"1 1:1\n2:1 3:1\n", "libsvm", 2),
        (b'[["a"],\n ["b"]', "json", 3),
        (b'a,b\nc\n"d,e\n', "baskets", 3),
        (b"a,b\nc\0\n", "baskets", 2),
    ],
)
def test_an_error_names_the_line(content, format, line):
    with pytest.raises(InvalidFile) as caught:
        read(content, format=format)
    assert caught.value.line == line


def test_limits():
    with pytest.raises(TooLarge, match="decompressed"):
        read(gzip.compress(b"a,b\n" * 2**21), max_bytes=2**20)
    with pytest.raises(TooLarge, match="Line 2"):
        read(b"a\n" + b"a," * 2**24)


def test_memory_grows_with_the_entries():
    dataset = read("".join(f"{row}\n" for row in range(100_000)).encode(), format="fimi")
    assert (len(dataset.items), dataset.nbytes) == (100_000, 1_200_008)


@given(st.lists(st.lists(st.text("ab12é", min_size=1, max_size=20))))
def test_the_tokenizer_agrees_with_split(lines):
    tokens = tokenize("".join(" \t".join(line) + "\n" for line in lines).encode())
    assert [tokens.names[code] for code in tokens.codes] == [token for line in lines for token in line]
    assert tokens.lengths.tolist() == [len(line) for line in lines]


@given(st.lists(st.lists(st.integers(0, 3000), min_size=1), min_size=1))
def test_the_same_rows_in_any_format(lines):
    expected = [set(map(str, line)) for line in lines]
    fimi = "\n".join(" ".join(map(str, line)) for line in lines)
    libsvm = "\n".join("1 " + " ".join(f"{item}:1" for item in set(line)) for line in lines)
    for content, format in ((fimi, "fimi"), (libsvm, "libsvm"), (json.dumps(lines), "json")):
        dataset = read(content.encode(), format=format)
        assert rows(dataset) == expected
        assert list(dataset.items) == sorted(set().union(*expected))


@given(st.lists(st.lists(NAMES, min_size=1), max_size=9))
def test_baskets_that_a_csv_writer_wrote(lines):
    lines = [["x", "y", "z"]] * 12 + lines
    csv.writer(text := io.StringIO()).writerows(lines)
    assert rows(read(text.getvalue().encode(), format="baskets")) == [set(line) for line in lines]


@given(st.binary(max_size=40) | st.text('01 a:,;"\n\t-[]{}@#', max_size=40).map(str.encode))
def test_any_bytes_give_a_dataset_or_a_clear_error(content):
    try:
        assert read(content).n_rows > 0
    except PatternwellError as error:
        assert error.status == 422  # noqa: PT017


@pytest.mark.parametrize("targets", [None, ["a", "b"], [0.5, 2]])
def test_a_stored_dataset_opens_whole(tmp_path, targets):
    dataset = Dataset.from_rows([["x", "é"], []], targets)
    archive.save(dataset, tmp_path / "file")
    loaded = archive.load(tmp_path / "file")
    assert (rows(loaded), loaded.info) == (rows(dataset), dataset.info)
