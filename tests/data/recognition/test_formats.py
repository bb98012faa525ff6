"""The choice between formats and between encodings. Every reading that an error offers must work."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patternwell import read
from patternwell.errors import AmbiguousFile, PatternwellError
from tests.data.helpers import each_reading, lines, read_twice, rows


@pytest.mark.parametrize(
    ("content", "options", "formats"),
    [
        ("5 5 2 8 / 2 8 2 / 8 5 4 4 4", {}, ["sequences", "fimi"]),
        ("1 1 0 / 0 1 1", {}, ["fimi", "table", "sequences"]),
        ("23 170 65 / 45 180 80 / 31 165 58 / 52 175 91 / 38 158 49", {}, ["fimi", "table", "sequences"]),
        ("# a b / 1 2 / 3 4", {}, ["fimi", "table", "sequences"]),
        ("tea jam / tea oat fig", {}, ["baskets", "sequences", "baskets"]),
        ("hue size / red big / red small / blue big", {}, ["baskets", "sequences", "baskets", "table"]),
        ("1,tea / 1,jam / 2,tea", {}, ["orders", "table"]),
        ("a,b / c,d", {}, ["table", "table", "baskets"]),
        ("1,2,3 / 2,3,4 / 3,4,1", {}, ["table", "baskets"]),
        ("1 2 / 3 x", {"format": "fimi"}, ["baskets"]),
        ("1,2 / 3", {"format": "fimi"}, ["baskets"]),
        ("x,y / 1,2 / 3,4,5 / 6,7", {"format": "table"}, ["table", "baskets"]),
        ("A title /  / x,y / 1,2 / 3,4,5 / 6,7 / 8,9,9 / 1,3 / 2,4", {"target": "y"}, ["table"]),
    ],
)
def test_each_reading_gives_its_format(content, options, formats):
    assert [dataset.format for dataset in each_reading(lines(content), **options)] == formats


@pytest.mark.parametrize("content", ["1 2 2 / 3 4 / 1 5 6 / 2", "1 3 5 / 1 4 5 / 2 3 6 / 2 4 6 / 1 3 6", "7 / 7 / 2"])
def test_fimi_needs_no_question(content):
    assert read_twice(lines(content)).format == "fimi"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("чай,хлеб\nмолоко,чай,сыр\nхлеб\n", "cp1251"),
        ("お茶,パン\n牛乳,お茶,りんご\nパン\n", "shift_jis"),
        ("牛奶,面包\n鸡蛋,牛奶,苹果\n面包\n", "gbk"),
    ],
)
def test_another_encoding_is_asked_about_and_never_garbled(text, encoding):
    with pytest.raises(AmbiguousFile) as caught:
        read(text.encode(encoding))
    assert caught.value.param == "encoding"
    likeliest, *_ = each_reading(text.encode(encoding))
    assert rows(likeliest) == rows(read(text.encode()))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-16-be"])
def test_western_text_needs_no_question(encoding):
    text = "Stadt;Größe;Preis\nKöln;groß;5,50 €\nZürich;klein;7,25 €\nKöln;groß;9,00 €\n"
    assert rows(read_twice(text.encode(encoding))) == rows(read(text.encode()))


CELLS = st.sampled_from(["", "a", "b", "c d", "1", "2", "3.5", "NA", "# x", "Total", "'q'", '"r,s"', "{a,b}", "items"])


@given(st.lists(st.lists(CELLS, max_size=4), max_size=7), st.sampled_from(",; \t"))
def test_any_plan_gives_the_same_dataset_again(table, separator):
    content = "\n".join(map(separator.join, table)).encode()
    try:
        read(content)
    except PatternwellError as error:
        assert error.status == 422  # noqa: PT017
    else:
        read_twice(content)
