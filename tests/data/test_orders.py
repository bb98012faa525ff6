"""Order lines and event logs."""

import datetime as dt
from collections import defaultdict

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from patternwell import read
from patternwell.data import archive
from patternwell.errors import InvalidFile, InvalidSpec
from tests.data.helpers import each_reading, encoded, labels, left_out, lines, read_twice, rows, sequences, values

TWO_ORDERS = [{"tea", "jam"}, {"tea"}]


@pytest.mark.parametrize(
    "content",
    [
        "order_id,drink_id,quantity / 1,tea,1 / 1,jam,1 / 2,tea,2",
        "line_id,Receipt No.,flavour,Qty,cashier / 7,A1,tea,1,Ann / 8,A1,jam,1,Ann / 9,A2,tea,2,Bo",
        "Ticket number;article / 1;tea / 2;tea / 1;jam",
        "Order #,Item Name,SKU / 1,tea,T1 / 1,jam,J1 / 2,tea,T1",
        "user,product / ann,tea / ann,jam / bo,tea",
        '{"invoice": 1, "item": "tea"} / {"invoice": 1, "item": "jam"} / {"invoice": 2, "item": "tea"}',
    ],
)
def test_order_lines_under_other_names(content):
    assert rows(read_twice(lines(content))) == TWO_ORDERS


@pytest.mark.parametrize(
    "content",
    [
        "name,order,diet,sleep / cat,Carnivora,meat,12 / dog,Carnivora,meat,10 / cow,Artiodactyla,grass,4",
        "order_id,product,price / 1,tea,2 / 2,jam,3 / 3,tea,2",
        "patient,event,time / 1,0,5 / 1,1,9 / 2,1,3",
        "subject,session,task,score / a,1,read,3.5 / a,2,write,2.5 / b,1,read,1.5",
    ],
)
def test_a_table_with_such_names_stays_a_table(content):
    assert read_twice(lines(content)).format == "table"


def test_several_columns_that_could_be_the_item_are_offered():
    content = lines("order_id,drink,size,qty / 1,tea,S,1 / 1,cola,L,1 / 2,tea,L,2")
    drinks, sizes, table = each_reading(content)
    assert (drinks.items, sizes.items, table.n_rows) == (("cola", "tea"), ("L", "S"), 3)


VISITS = lines("Member,Date,itemName / 1,14-03-2024,tea / 1,21-02-2024,oat / 2,14-03-2024,tea / 1,14-03-2024,jam")


def test_an_order_may_be_a_combination_of_columns():
    assert rows(read_twice(VISITS, group_by=["Member", "Date"])) == [{"tea", "jam"}, {"oat"}, {"tea"}]


def test_purchases_with_no_order_number_ask_what_a_row_is():
    visits, members, histories, table = each_reading(VISITS)
    assert (visits.n_rows, members.n_rows, table.n_rows) == (3, 2, 4)
    assert sequences(histories) == [[{"oat"}, {"tea", "jam"}], [{"tea"}]]


SALES = lines(
    "Invoice,Item,Quantity,UnitPrice / 1,tea,2,1.5 / 1,jam,1,2 / C2,tea,-2,1.5 / 3,oat,0,1 / 3,tea,3,1.5 / "
    "3,tea,-1,1.5 / 3,fig,1,4 / 3,fig,-1,4 / 3,coupon,1,-2 / 3,bag,1,0"
)


def test_returns_are_no_purchases_and_count_against_their_own_order(tmp_path):
    archive.save(read_twice(SALES), tmp_path / "file")
    dataset = archive.load(tmp_path / "file")
    assert values(dataset) == [{"tea": 3, "jam": 2}, {"tea": 3, "bag": 0}]
    assert dataset.items == ("bag", "jam", "tea")
    assert left_out(dataset) == [4, 5, 8, 9, 10]
    assert values(dataset.take([1, 1, 0])) == [values(dataset)[row] for row in (1, 1, 0)]


def test_ignore_sets_a_quantity_or_a_price_aside():
    assert values(read_twice(SALES, ignore="UnitPrice"))[0] == {"tea": 2, "jam": 1}
    plain = read_twice(SALES, ignore=["Quantity", "UnitPrice"])
    assert (plain.n_rows, plain.values) == (3, None)


def test_labels_line_up_with_all_orders_of_the_file():
    assert labels(read(SALES, labels=["a", "b", "c"])) == ["a", "c"]


@pytest.mark.parametrize(
    "content",
    [
        "order;item;qty;price / 1;tea;1.000;1,50 / 1;jam;2;0,25",
        'order,item,qty,price / 1,tea,"1,000",$1.50 / 1,jam,2,$0.25',
    ],
)
def test_amounts_as_shops_write_them(content):
    assert values(read_twice(lines(content))) == [{"tea": 1500, "jam": 0.5}]


def test_a_stray_word_among_quantities_names_its_line():
    content = lines("order,item,qty / 1,tea,1 / 1,jam,some / 2,tea,2 / 2,oat,1")
    with pytest.raises(InvalidFile) as caught:
        read(content)
    assert caught.value.line == 3
    assert all(dataset.n_rows == 2 for dataset in each_reading(content))


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from("abc"), st.integers(-2, 3)), min_size=1))
def test_values_are_net_quantities(sales):
    net = defaultdict(lambda: defaultdict(int))
    for order, item, quantity in [(9, "a", 1), *sales]:
        net[order][item] += quantity
    bought = [{item: count for item, count in counts.items() if count > 0} for counts in net.values()]
    frame = pl.DataFrame([(9, "a", 1), *sales], ["o", "i", "n"], orient="row")
    assert values(read(frame, group_by="o", item_column="i", quantity="n")) == list(filter(None, bought))


def test_an_order_has_one_target_and_one_weight_wherever_they_stand():
    content = lines("order,item,late,w / 1,tea,,2 / 2,tea,no,1 / 1,jam,yes, / 3,oat,,0.5")
    dataset = read_twice(content, target="late", weight="w")
    assert rows(dataset) == [*TWO_ORDERS, {"oat"}]
    assert (dataset.target.codes.tolist(), dataset.weights.tolist()) == ([1, 0, -1], [2, 1, 0.5])


def test_a_target_of_each_line_offers_the_table():
    (table,) = each_reading(lines("order,item,y / 1,tea,no / 1,jam,yes / 2,tea,no / 2,jam,no"), target="y")
    assert labels(table) == ["no", "yes", "no", "no"]


@pytest.mark.parametrize("weight", ["-1", "", "inf"])
def test_an_order_needs_a_sound_weight(weight):
    with pytest.raises(InvalidFile) as caught:
        read(lines(f"order,item,w / 1,tea,1 / 1,jam,1 / 2,tea,{weight}"), weight="w")
    assert caught.value.line == 4


def test_na_is_a_key_among_letters_and_missing_among_numbers():
    assert read(lines("order,item / MZ,tea / NA,tea / NA,jam")).n_rows == 2
    numbered = read_twice(lines("order,item / 1,tea / NA,oat / 1,jam / ,fig"))
    assert (rows(numbered), left_out(numbered)) == ([{"tea", "jam"}], [3, 5])


@pytest.mark.parametrize(
    "times",
    [
        ("2024-03-01 10:00:00", "2024-03-01 09:59:59.5", "2024-03-01 10:00:00.000"),
        ("2024-03-31T01:30:00Z", "2024-03-31T03:00:00+02:00", "2024-03-31T02:30:00+01:00"),
        ("2024-03-31 01:30:00+00:00", "2024-03-31 03:00:00+02:00", "2024-03-30 20:00:00-05:30"),
        ("2024/03/01 10:00:00.250", "2024/03/01 10:00:00.1", "2024/03/01 10:00:00.25"),
        ("3/13/2024 1:05 PM", "3/13/2024 12:30 AM", "3/13/2024 1:05 PM"),
        ("01.04.2024 08:00", "13.03.2024 09:00", "01.04.2024 08:00"),
        ("02-01-2011:09.02", "30-12-2010:11.02", "02-01-2011:09.02"),
        ("01.04.2024", "13.03.2024", "01.04.2024"),
        ("1 Feb 2024", "13 Jan 2024", "01 Feb 2024"),
        ("10:00:00", "9:30:00", "10:00:00"),
        ("10", "9", "10"),
        ("10.5", "9.25", "10.50"),
        ("1709287200000000001", "1709287200000000000", "1709287200000000001"),
    ],
    ids=lambda times: times[0],
)
def test_a_log_is_put_in_the_order_of_time(times):
    content = "case,activity,time / a,pay,{0} / b,open,{0} / a,open,{1} / a,ship,{2}".format(*times)
    assert sequences(read_twice(lines(content))) == [[{"open"}, {"pay", "ship"}], [{"open"}]]


@pytest.mark.parametrize(
    "content",
    [
        "case:concept:name,concept:name,case:REG_DATE,time:timestamp / "
        "1,pay,2020-01-01,2024-03-02 / 1,open,2020-01-01,2024-03-01 / 2,open,2020-01-02,2024-03-01",
        "Case ID,Activity,Start Timestamp,Complete Timestamp / "
        "1,pay,2024-03-02,2024-03-03 / 1,open,2024-03-01,2024-03-09 / 2,open,2024-03-01,2024-03-02",
        "user_id,event,date,time / 1,pay,2024-03-01,10:00 / 1,open,2024-03-01,09:00 / 2,open,2024-03-01,11:00",
        "session_id,action,step / 1,pay,2 / 1,open,1 / 2,open,1",
        "case,activity / 1,open / 2,open / 1,pay",
    ],
    ids=range(5),
)
def test_logs_as_their_tools_write_them(content):
    assert sequences(read_twice(lines(content))) == [[{"open"}, {"pay"}], [{"open"}]]
    assert sequences(read_twice(lines(content), format="sequences")) == [[{"open"}, {"pay"}], [{"open"}]]


@pytest.mark.parametrize("make", [pl.DataFrame, pd.DataFrame])
def test_a_frame_of_events_with_a_label_for_each_case(make):
    times = [dt.datetime(2024, 3, 1, 9, 0, 0, micro) for micro in (2, 1, 1)]
    frame = make({"who": [1, 1, 2], "what": ["pay", "open", "open"], "when": times, "won": [True, True, False]})
    dataset = read_twice(frame, group_by="who", item_column="what", order_by="when", target="won")
    assert (sequences(dataset), labels(dataset)) == ([[{"open"}, {"pay"}], [{"open"}]], ["true", "false"])


def test_a_log_asks_what_its_columns_leave_open():
    day_first, month_first = each_reading(lines("case,activity,date / 1,pay,01/02/2024 / 1,open,02/01/2024"))
    assert (sequences(day_first), sequences(month_first)) == ([[{"open"}, {"pay"}]], [[{"pay"}, {"open"}]])
    sensors = lines("user,activity,timestamp,x,y / 1,walk,1,0.5,0.1 / 1,sit,2,0.2,0.3 / 2,sit,1,0.3,0.2")
    assert [dataset.kind for dataset in each_reading(sensors)] == ["sequences", "itemsets"]
    assert read(sensors, target="activity").format == "table"


@pytest.mark.parametrize("times", [("soon", "later"), ("2024-01-01 10:00", "2024-13-45 10:00")])
def test_times_that_cannot_be_read_are_an_error(times):
    with pytest.raises(InvalidFile, match="no readable time in 'time'"):
        read(lines("case,activity,time / 1,pay,{} / 1,open,{}".format(*times)))


def test_a_shops_export_asks_for_a_key_that_is_no_order_number():
    content = lines("Name,Lineitem quantity,Lineitem name,Lineitem price / #1,1,tea,2 / #1,2,jam,3 / #2,1,tea,2")
    assert values(read_twice(content)) == [{"tea": 2, "jam": 6}, {"tea": 2}]
    assert values(each_reading(content.replace(b"#", b""))[0]) == [{"tea": 2, "jam": 6}, {"tea": 2}]


def test_lines_with_no_time_are_listed():
    dataset = read_twice(lines("case,activity,time / 1,open,1 / 1,pay, / 2,open,NA / 3,pay,1"))
    assert (sequences(dataset), left_out(dataset)) == ([[{"open"}], [{"pay"}]], [3, 4])


def test_new_lines_are_read_as_the_training_lines_were():
    log = read(lines("case,activity,date / 1,pay,13/02/2024 / 1,open,02/01/2024"))
    new = encoded(log, lines("date,case,activity / 01/02/2024,7,pay / 02/01/2024,7,open"))
    assert sequences(new.dataset) == [[{"open"}, {"pay"}]]
    new = encoded(read(SALES), SALES)
    assert (rows(new.dataset), list(new.errors)) == ([{"tea", "jam"}, set(), {"tea", "bag"}], [1])
    assert rows(encoded(read(SALES), lines('Invoice,Item / 1,"tea, green"')).dataset) == [{"tea, green"}]


def test_a_model_of_the_first_reader_still_counts_returns_and_splits_lists():
    trained = read(SALES)
    first = {"options": {"group_by": "Invoice", "item_column": "Item"}, "reader": 1}
    assert rows(encoded(trained, SALES, **first).dataset)[1] == {"tea"}
    assert rows(encoded(trained, lines("Invoice,Item / 1,tea;jam"), **first).dataset) == [{"tea", "jam"}]


@pytest.mark.parametrize("option", ["order_by", "quantity", "price", "covariates"])
def test_an_option_that_does_not_apply_is_refused(option):
    with pytest.raises(InvalidSpec) as caught:
        read([["tea"]], **{option: "x"})
    assert caught.value.param == option
