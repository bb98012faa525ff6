"""Files of one kind that resemble another, and files under names in other languages."""

import random
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from patternwell import read
from patternwell.errors import InvalidFile
from tests.data.helpers import each_reading, left_out, lines, read_twice, rows, sequences

ITEMS = ["fig", "jam", "tea", "oat", "rye", "ham", "egg", "olive oil"]
BASKETS = [random.Random(seed).sample(ITEMS, 1 + seed % 4) for seed in range(40)]
SETS = list(map(set, BASKETS))
PAIRS = [(order, item) for order, basket in enumerate(BASKETS, 700) for item in basket]


def text(header, body):
    return "\n".join([header, *body]).encode()


def saved(frame, **options):
    return frame.to_csv(**options).encode()


def crosstab(**options):
    pairs = pd.DataFrame(PAIRS, columns=["order", "item"])
    return pd.crosstab(pairs["order"], pairs["item"], **options)


def types(dataset):
    return [column.type for column in dataset.columns]


def measured(**columns):
    rng = np.random.default_rng(0)
    drawn = {name: rng.choice(values, 60) for name, values in columns.items()}
    return saved(pd.DataFrame({"age": rng.integers(18, 80, 60), "mass": rng.normal(70, 9, 60), **drawn}), index=False)


@pytest.mark.parametrize(
    "header",
    [
        "Bestellnummer;Artikel;Menge;Einzelpreis",
        "N° commande;Produit;Quantité;Prix unitaire",
        "id_pedido;producto;cantidad;precio",
        "amazon-order-id;product-name;quantity-purchased;item-price",
        "Order Reference;Product Title;Qty;Price",
    ],
)
def test_order_lines_under_other_names(header):
    dataset = read_twice(text(header, (f"{order};{item};2;1,5" for order, item in PAIRS)))
    assert rows(dataset) == SETS
    assert set(dataset.values) == {3}


def test_two_columns_like_order_lines_get_a_question():
    orders, table = each_reading(text("kassa,naam", (f"{order},{item}" for order, item in PAIRS)))
    assert (rows(orders), table.n_rows) == (SETS, len(PAIRS))


def test_another_column_shows_the_decimal_mark_of_a_price():
    dataset = read_twice(lines("order;item;price;tax / 1;tea;1.250;0,5 / 1;jam;2.000;0,25"))
    assert (dataset.plan["decimal"], dataset.values.tolist()) == (",", [2000, 1250])


def test_the_plan_has_the_decimal_mark_that_another_column_shows():
    dataset = read_twice(lines("rent;rate / 1.250;0,5 / 2.000;0,25"))
    assert (dataset.plan["decimal"], dataset.raw.values[0].tolist()) == (",", [1250, 2000])


@pytest.mark.parametrize(
    "columns",
    [
        {"transaction": ["debit", "credit"], "description": ITEMS},
        {"order": ["Carnivora", "Rodentia", "Primates"], "description": ITEMS},
        {"session": [1, 2, 3], "item": ITEMS},
    ],
)
def test_a_category_called_an_order_makes_no_orders(columns):
    dataset = read_twice(measured(**columns))
    assert (dataset.format, dataset.n_rows) == ("table", 60)


def test_a_measurement_called_a_bill_gets_a_question():
    readings = each_reading(measured(bill=range(10, 40), product=ITEMS))
    assert [dataset.format for dataset in readings] == ["orders", "table"]


@pytest.mark.parametrize("answers", [[1, 2, 3, 4, 5], ["agree", "neutral", "disagree"]])
def test_the_items_of_a_questionnaire_are_columns(answers):
    frame = pd.DataFrame(np.random.default_rng(0).choice(answers, (40, 5)), columns=[f"Item{k}" for k in range(1, 6)])
    assert len(read_twice(saved(frame, index=False)).items) == 5 * len(answers)


def test_numbered_scores_that_are_often_zero_get_a_question():
    scores = np.random.default_rng(0).choice(4, (40, 9), p=[0.6, 0.2, 0.1, 0.1])
    scores[~scores.any(axis=1), 0] = 1
    frame = pd.DataFrame(scores, columns=[f"phq{k}" for k in range(1, 10)])
    assert [types(dataset)[0] for dataset in each_reading(saved(frame, index=False))] == ["flag", "number"]


def test_a_product_and_its_date_are_a_table():
    content = text("product,date", (f"{ITEMS[day % 4]},2024-01-{day:02}" for day in range(1, 29)))
    assert types(read_twice(content)) == ["category", "date"]


def test_a_saved_crosstab_loses_both_margins():
    assert rows(read_twice(saved(crosstab(margins=True)))) == SETS


def test_a_pivot_table_with_blanks_gets_a_question():
    assert rows(each_reading(saved((2 * crosstab()).replace(0, np.nan)))[0]) == SETS


def test_every_level_of_an_unnamed_index_is_left_out():
    frame = pd.DataFrame({"mass": np.arange(30) / 4}, index=[["a", "b"] * 15, np.arange(30) * 3])
    assert types(read_twice(saved(frame))) == ["ignored", "ignored", "number"]


def test_the_rule_of_a_markdown_table_is_no_row():
    dataset = read_twice(text("| n | kind |\n|---|:---:|", (f"| {k % 7} | {ITEMS[k % 3]} |" for k in range(30))))
    assert (dataset.n_rows, left_out(dataset)) == (30, [2])


def test_an_id_and_a_colon_before_each_basket():
    content = "\n".join(f"T{number}: {', '.join(basket)}" for number, basket in enumerate(BASKETS))
    assert rows(read_twice(content.encode())) == SETS
    assert rows(read_twice(lines("1: fig jam / 2: tea"))) == [{"fig", "jam"}, {"tea"}]


def test_lists_beside_row_numbers_of_any_name():
    assert rows(read_twice(pl.DataFrame({"k": range(40), "goods": BASKETS}))) == SETS


@pytest.mark.parametrize("line", [b'["fig","jam"]\n', b'{"id":1,"items":["fig","jam"]}\n'])
def test_a_single_line_of_json_lines(line):
    assert rows(read_twice(line)) == [{"fig", "jam"}]


def test_a_misspelt_field_is_no_line_of_json_lines():
    with pytest.raises(InvalidFile, match="Unknown field 'row'"):
        read(b'{"row": [["fig"]]}')


def test_smiles_in_a_categorical_column_of_any_name():
    smiles = ["CCO", "c1ccccc1O", "CC(=O)O", "CCN(CC)CC"] * 2
    assert read_twice(pd.DataFrame({"mol": pd.Categorical(smiles)})).kind == "graphs"


STEPS = ["open", "check", "pay"]
IN_ORDER = [[{step} for step in STEPS]] * 4


def log(header, write_time):
    start = datetime(2024, 1, 30, 8)
    events = ((case, STEPS[k], start + timedelta(hours=19 * (case + k))) for case in range(4) for k in (2, 0, 1))
    return text(header, (f"c{case};{step};{write_time(time)}" for case, step, time in events))


@pytest.mark.parametrize(
    ("header", "write_time"),
    [
        ("Fall-ID;Aktivität;Zeitstempel", "{:%d.%m.%Y %H:%M}".format),
        ("_CASE_KEY;ACTIVITY_EN;EVENTTIME", str),
        ("case;activity;timestamp", "{} CET".format),
        ("case;activity;timestamp", "{:%a %b %d %H:%M:%S CET %Y}".format),
        ("case;activity;when", "{:%a, %d %b %Y %H:%M:%S GMT}".format),
        ("case;activity;start_time", datetime.timestamp),
        ("session_id;event;created", datetime.timestamp),
        ("user_pseudo_id;event_name;event_timestamp", datetime.timestamp),
    ],
)
def test_logs_as_other_tools_write_them(header, write_time):
    assert sequences(read_twice(log(header, write_time))) == IN_ORDER


def test_a_log_with_no_column_called_an_activity_gets_a_question():
    assert sequences(each_reading(log("patient;handling;time", str))[0]) == IN_ORDER


def test_a_mark_for_each_task_gets_a_question():
    readings = each_reading(log("student;task;date;score", lambda time: f"{time.date()};{time.hour}"))
    assert [dataset.format for dataset in readings] == ["events", "table"]


def test_the_names_of_zones_count_when_clocks_go_back():
    content = lines("case,activity,time / 1,pay,2024-10-27 02:10:00 CET / 1,open,2024-10-27 02:50:00 CEST")
    assert sequences(read_twice(content)) == [[{"open"}, {"pay"}]]


def test_a_column_of_times_with_a_zone_is_a_date():
    content = text("at,n", (f"2024-03-{day} 10:00:00 CET,{day % 3}" for day in range(10, 30)))
    assert types(read_twice(content))[0] == "date"


def mostly_ascii(word):
    return "name,n\n" + "".join(f"{name},{k}\n" for k, name in enumerate([*ITEMS, word] * 20))


@pytest.mark.parametrize("word", ["Müller", "crème", "€12", "°C", "São", "it’s", "Straße"])
def test_one_western_word_needs_no_question(word):
    assert f"name={word}" in read_twice(mostly_ascii(word).encode("cp1252")).items


@pytest.mark.parametrize(
    ("word", "encoding"), [("да", "cp1251"), ("сыр", "cp1251"), ("東京", "cp932"), ("米", "cp932")]
)
def test_one_word_of_another_script_is_not_garbled(word, encoding):
    assert f"name={word}" in each_reading(mostly_ascii(word).encode(encoding))[0].items


@pytest.mark.parametrize("key", ["receipt", "receipt_no"])
def test_orders_that_each_shop_numbers_anew_get_a_question(key):
    content = text(f"store,{key},item", (f"{order // 5},{order % 5},{item}" for order, item in PAIRS))
    assert rows(each_reading(content)[0]) == SETS


def test_a_persons_state_on_each_day_is_a_table():
    content = text("patient,date,status", (f"{k // 5},2024-01-{k % 20 + 10},{STEPS[k % 3]}" for k in range(40)))
    assert read_twice(content).format == "table"


def test_what_an_sql_console_prints_around_a_table_is_no_row():
    body = [f" {ITEMS[k % 2]} | {k * 1.5}" for k in range(30)]
    dataset = read_twice(text(" kind | mass\n------+------", [*body, "(30 rows)"]))
    assert (dataset.n_rows, left_out(dataset)) == (30, [2, 33])


def test_row_numbers_that_r_has_saved_twice_are_left_out():
    content = text('"","X","mass"', (f'"{k}",{k},{k % 7 * 1.5}' for k in range(1, 26)))
    assert types(read_twice(content)) == ["ignored", "ignored", "number"]
