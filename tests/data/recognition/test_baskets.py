"""The same baskets as shops, R and pandas write them."""

import random
import uuid

import pandas as pd
import polars as pl
import pytest

from patternwell import fit, read
from patternwell.errors import PatternwellError
from tests.data.helpers import each_reading, labels, lines, read_twice, rows

RNG = random.Random(3)
ITEMS = ["pear", "salt", "goat cheese", "leek", "honey", "wine", "egg"]
BASKETS = [RNG.sample(ITEMS, RNG.randint(1, 4)) for _ in range(30)]
EXPECTED = [set(basket) for basket in BASKETS]
PADDED = pd.DataFrame([basket + [None] * (4 - len(basket)) for basket in BASKETS])


def written(line, header=None):
    body = [line(at, basket) for at, basket in enumerate(BASKETS, 1)]
    return "".join(f"{text}\n" for text in ([header] if header else []) + body)


def joined(basket):
    return ",".join(basket)


def r_padded(at, basket):
    return ",".join([f'"{at}"', *(f'"{item}"' for item in basket), *["NA"] * (4 - len(basket))])


FILES = {
    "arules": written(lambda at, b: f'"{{{joined(b)}}}","{at}"', '"items","transactionID"'),
    "arules with row names": written(lambda at, b: f'"{at}","{{{joined(b)}}}"', '"","items"'),
    "arules by write.table": written(lambda at, b: f'"{at}" "{{{joined(b)}}}"', '"items"'),
    "arules unquoted": written(lambda at, b: f"{{{joined(b)}}},{at}", "items,transactionID"),
    "bare braces": written(lambda at, b: f"{{{', '.join(b)}}}"),
    "quoted": written(lambda at, b: f'"{joined(b)}"', "items"),
    "quoted below a title": "Sales of March\n\n" + written(lambda at, b: f'"{joined(b)}"' + "\n" * (at == 30), "items"),
    "quoted with blank lines": written(lambda at, b: f'"{joined(b)}"' + "\n" * (at % 9 == 0), "items"),
    "quoted with a separator at the end": written(lambda at, b: f'"{joined(b)}",', "items,"),
    "one id missing": written(lambda at, b: f"T{at},{joined(b)}").replace("T4,", ","),
    "quoted with no header": written(lambda at, b: f'"{joined(b)}"'),
    "quoted where needed": pd.DataFrame({"bought": map(joined, BASKETS)}).to_csv(index=False),
    "Python lists": pd.DataFrame({"items": BASKETS}).to_csv(),
    "Python sets": pd.DataFrame({"basket": map(set, BASKETS)}).to_csv(index=False),
    "ids and lists with bars": written(lambda at, b: f"{at + 500},{'|'.join(b)}", "order_id,products"),
    "ids and lists with semicolons": written(lambda at, b: f"T{at},{';'.join(b)}", "TID,items"),
    "ids, a tab and lists": written(lambda at, b: f"T{at}\t{joined(b)}"),
    "R unquoted": written(lambda at, b: f"{at},{joined(b)}", ",itemList"),
    "R padded with NA": written(r_padded, '"","V1","V2","V3","V4"'),
    "padded with NA and no header": PADDED.to_csv(header=False, index=False, na_rep="NaN"),
    "pandas padded": PADDED.to_csv(),
    "pandas padded with no index": PADDED.to_csv(index=False),
    "pandas padded with no header": PADDED.to_csv(header=False),
    "pandas padded with tabs": PADDED.to_csv(sep="\t"),
    "order ids": written(lambda at, b: f"T{at + 95},{joined(b)}"),
    "order ids under a header": written(lambda at, b: f"{at * 7 + 1000},{joined(b)}", "order_id,items"),
    "order ids under any header": written(lambda at, b: f"{at + 50},{joined(b)}", "Bon,Waren"),
    "order ids, padded": written(lambda at, b: f"T{at},{joined(b)}" + "," * (4 - len(b)), "order,items,,,"),
    "R's V1": written(lambda at, b: joined(b), "V1"),
    "unordered numbers": written(lambda at, b: f"{at * 7919 % 1000};{';'.join(b)}"),
    "UUIDs": written(lambda at, b: f"{uuid.UUID(int=RNG.getrandbits(128))},{joined(b)}"),
    "dates": written(lambda at, b: f"2024-03-{at // 3 + 1:02},{joined(b)}"),
    "ids and dates": written(lambda at, b: f"INV-{at},2024-03-{at // 3 + 1:02},{joined(b)}"),
    "counts": written(lambda at, b: f"{len(b)},{joined(b)}"),
    "single quotes": written(lambda at, b: ",".join(f"'{item}'" for item in b)),
    "Python lists on lines": written(lambda at, b: str(b)),
    "comments": "# exported on Monday, by Ann\n" + written(lambda at, b: joined(b) + "\n# next day" * (at == 9)),
    "a title": "Sales of March\n\n" + written(lambda at, b: joined(b)),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_of_baskets_gives_its_clean_twin(name):
    assert rows(read_twice(FILES[name].encode())) == EXPECTED
    assert rows(read(FILES[name].encode(), format="baskets")) == EXPECTED


def test_comments_and_titles_are_listed():
    assert [row.line for row in read(FILES["comments"].encode()).left_out.rows] == [1, 11]
    assert [(row.line, row.why) for row in read(FILES["a title"].encode()).left_out.rows] == [(1, "a title")]


@pytest.mark.parametrize(
    "content",
    [
        "pear,salt / # 2 pencil,salt / #10 envelope,pear,salt / pear",
        "# 2 pencil,salt / pear,salt / #10 envelope,pear,salt / pear",
        "pear,salt / # 2 pencil / salt / pear",
        "7up,salt / 7up / salt,pear / pear",
        "'90s hits,rock / rock 'n' roll / rock,jazz,pop",
        "101,205 / 102,205,307 / 205 / 307,101",
    ],
)
def test_items_that_only_look_like_something_else(content):
    dataset = read_twice(lines(content))
    assert rows(dataset) == [set(line.split(",")) for line in content.split(" / ")]
    assert dataset.left_out.count == 0


@pytest.mark.parametrize("first", [lambda at: f"C{at % 7}", lambda at: "Mx " + "abcdef"[at % 6] * (at // 6 + 1)])
def test_a_first_cell_that_may_be_a_customer_is_asked_about(first):
    without, kept = each_reading(written(lambda at, b: f"{first(at)},{joined(b)}").encode())
    assert rows(without) == EXPECTED
    assert rows(kept) == [basket | {first(at)} for at, basket in enumerate(EXPECTED, 1)]


def test_lists_beside_other_columns_are_asked_about():
    alone, flags, whole = each_reading(written(lambda at, b: f'"{joined(b)}",{"ab"[at % 2]}', "items,shop").encode())
    assert rows(alone) == EXPECTED
    assert set(flags.items) == {"shop=a", "shop=b", *(f"items={item}" for item in ITEMS)}
    assert whole.format == "table"


def test_item_numbers_that_pandas_has_padded():
    dataset = read_twice(lines(",0,1,2 / 0,17,12.0, / 1,12,, / 2,15,17.0,12.0"))
    assert rows(dataset) == [{"17", "12"}, {"12"}, {"15", "17", "12"}]


def test_an_order_with_no_item_is_listed():
    dataset = read_twice(lines("T1,pear,salt / T2 / T3,salt /  / T4,pear"))
    assert (dataset.n_rows, [(row.line, row.why) for row in dataset.left_out.rows]) == (3, [(2, "it has no item")])


@pytest.mark.parametrize(
    "column",
    [["Paris, TX", "Paris, ID", "Rome, GA", "Paris, TX"], ["1,5", "2,5", "5,1", "2,15"]],
    ids=["text", "numbers"],
)
def test_a_comma_makes_no_list(column):
    dataset = read(pl.DataFrame({"id": range(8), "x": column * 2}).write_csv().encode())
    assert dataset.format == "table"


def test_a_list_column_can_be_named_beside_a_target():
    content = lines('bought,y / "pear,salt",a / "salt",b / "",a')
    dataset = read_twice(content, format="baskets", item_column="bought", target="y")
    assert (rows(dataset), labels(dataset)) == ([{"pear", "salt"}, {"salt"}, set()], ["a", "b", "a"])


@pytest.mark.parametrize("frame", [PADDED, pl.DataFrame({"items": BASKETS})], ids=["padded", "lists"])
def test_a_frame_is_read_as_baskets_when_asked(frame):
    assert rows(read_twice(frame, format="baskets")) == EXPECTED


@pytest.mark.parametrize("format", ["baskets", "fimi", "libsvm", "gspan", "tu", "sdf"])
def test_a_format_that_a_frame_cannot_have_is_refused(format):
    frame = pl.DataFrame({"pear": [1, 0, 1], "salt": [0, 1, 1]})
    with pytest.raises(PatternwellError) as caught:
        read(frame, format=format)
    assert caught.value.param == "format"
    assert [rows(one) for one in each_reading(frame, format=format)] == [[{"pear"}, {"salt"}, {"pear", "salt"}]]


def test_a_question_about_new_rows_offers_no_options():
    model = fit(read(BASKETS, labels=["pear" in basket for basket in BASKETS]), max_terms=1, cv=0).model(-1)
    with pytest.raises(PatternwellError, match="take no options") as caught:
        model.predict(b"pear salt\nleek egg\n")
    assert caught.value.readings == []


def test_new_rows_need_not_be_written_as_the_training_file_was():
    targets = ["pear" in basket for basket in BASKETS]
    model = fit(read(FILES["unordered numbers"].encode(), labels=targets), max_terms=1, cv=0).model(-1)
    expected = model.predict(BASKETS)
    for name in ("arules", "pandas padded", "order ids"):
        assert model.predict(FILES[name].encode()) == expected
