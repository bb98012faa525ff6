"""Telling order lines, event logs and lists in a cell from an ordinary table, and finding their columns."""

import re
from collections.abc import Sequence

import polars as pl

from patternwell.data.recognition.candidates import (
    ACTIVITY,
    CASE,
    ITEM,
    NUMBER,
    NUMBERED_ORDER,
    ORDER,
    OTHER_TIME,
    PERSON,
    PRICE,
    QUANTITY,
    STEP,
    TIME,
    Candidates,
    named,
)
from patternwell.data.recognition.lists import holds_lists, plan_lists
from patternwell.data.tables.lists import list_columns
from patternwell.data.tables.roles import roles_of
from patternwell.data.tables.table import Table
from patternwell.errors import InvalidSpec, Reading, ambiguous, reading
from patternwell.specs.datasets import ReadSpec

_AS_TABLE = reading("a table, with a row for each line", format="table")
#: Many lines with no more than so many values are groups of a table, unless the values are called numbers or ids.
_FEW_KEYS = 5
_MANY_LINES = 30


def names_lines(header: Sequence[str]) -> bool:
    """Whether a row reads as the header of order lines or of an event log."""
    has_key = named(header, f"{ORDER}|{NUMBERED_ORDER}|{CASE}|{PERSON}")
    return bool(has_key and named(header, f"{ITEM}|{ACTIVITY}"))


def plan_orders(table: Table, plan: ReadSpec) -> ReadSpec:
    """A complete plan of the format `orders`, `events` or `baskets`, or else the plan as it came."""
    plan = plan.but(
        group_by=table.find_all(plan.group_by, "group_by") or None,
        order_by=table.find_all(plan.order_by, "order_by") or None,
    )
    columns = Candidates(table, plan)
    if plan.format == "sequences" or (plan.order_by and plan.format in ("auto", "orders")):
        plan = plan.but(format="events")
    elif plan.format == "baskets":
        return _plan_baskets(columns, plan)
    elif plan.format == "auto":
        plan = _recognised(columns, plan)
    if plan.format not in ("orders", "events"):
        return plan

    item = table.find(plan.item_column or _item_column(columns, plan), "item_column")
    plan = plan.but(item_column=item)
    if not plan.group_by and (plan.format == "events" or not _is_whole_order(columns, plan, item)):
        plan = plan.but(group_by=[_key_column(columns, plan)])
    plan = plan_lists(table, plan)
    if not plan.group_by:
        return plan.but(format="baskets")
    if plan.format == "events" and not plan.order_by:
        plan = plan.but(order_by=_times(columns, plan) or None)
    return plan.but(
        quantity=_factor(columns, plan, "quantity", QUANTITY),
        price=_factor(columns, plan, "price", PRICE),
    )


def _is_whole_order(columns: Candidates, plan: ReadSpec, item: str) -> bool:
    """Whether each line lists all the items of its order."""
    is_list = item in list_columns(columns.table, plan) or holds_lists(columns.table.cells(item), item)
    return is_list and not columns.keys(NUMBERED_ORDER) and not columns.keys(ORDER)


def _plan_baskets(columns: Candidates, plan: ReadSpec) -> ReadSpec:
    """With no column of lists, the cells of a row are its items."""
    table = columns.table
    if plan.group_by:
        return plan_orders(table, plan.but(format="orders"))
    found = list_columns(table, plan) or [name for name in columns.free if holds_lists(table.frame[name], name)]
    if plan.item_column is None and not found:
        return plan
    item = plan.item_column or _only(found, columns, plan, "item_column", "the items")
    return plan_lists(table, plan.but(item_column=table.find(item, "item_column")))


def _recognised(columns: Candidates, plan: ReadSpec) -> ReadSpec:
    """The plan with the format that the columns show, or still with `auto` for an ordinary table."""
    items = columns.named(ITEM)
    activities = [name for name in columns.named(ACTIVITY) if columns.holds_names(name)]
    if plan.group_by or plan.item_column or plan.quantity or plan.price:
        is_log = activities and not (plan.item_column or items) and _times(columns, plan)
        return plan.but(format="events" if is_log else "orders")
    if not columns.table.headed:
        return plan
    if cell := _list_of_items(columns, plan):
        return plan.but(format="orders", item_column=cell)

    keys = columns.keys(f"{ORDER}|{NUMBERED_ORDER}")
    orders = [name for name in keys if not _is_category(columns, name)]
    if items and orders:
        return _as_orders(columns, plan, orders)
    if items and not keys and columns.named(ORDER) and columns.table.frame.width == 2:
        return plan.but(format="orders")
    if activities and (cases := columns.keys(CASE) or orders or columns.keys(PERSON)):
        return _as_log(columns, plan, cases[0], activities[0])
    if items and not columns.named(ORDER) and (people := columns.keys(PERSON)):
        return _as_purchases(columns, plan, people[0], _readable(items)[0])
    if items and columns.named("lineitemname"):  # as shops export orders, which they key by any name
        keys = [name for name in columns.free if name not in items and not columns.is_unique(name)][:3]
        if keys and all(re.fullmatch(r"#\w+", text) for text in columns.glance(keys[0])):
            return plan.but(format="orders", group_by=keys[:1])
        choices = [reading(f"an order for each {name!r}", group_by=[name]) for name in keys]
        if choices:
            raise ambiguous("The lines are items of orders, and no column is called an order.", *choices, _AS_TABLE)
    if numbered := columns.keys(NUMBERED_ORDER):
        return _as_unnamed_items(columns, plan, numbered[0])
    _ask_about_lists(columns, plan, items)
    _ask_about_pairs(columns, plan)
    _ask_about_unnamed_activities(columns, plan)
    return plan


def _is_category(columns: Candidates, name: str) -> bool:
    """Whether a column such as `order` or `transaction` holds kinds of things: Rodentia, debit, or 1 to 3."""
    if named([name], NUMBERED_ORDER) or columns.table.frame.height < _MANY_LINES:
        return False
    if not any(re.search(r"\d", text) for text in columns.glance(name)) and columns.is_scattered(name):
        return True
    return bool(_measurements(columns, [name])) and columns.table.cells(name).n_unique() <= _FEW_KEYS


def _measurements(columns: Candidates, keys: list[str]) -> list[str]:
    """The columns of numbers that order lines have no use for."""
    usual = {*keys, *columns.named(f"{ITEM}|{QUANTITY}|{PRICE}|{PERSON}|{TIME}|.*{NUMBER}|column1|unnamed0")}
    return [name for name in columns.free if name not in usual and columns.holds_numbers(name)]


def _as_orders(columns: Candidates, plan: ReadSpec, keys: list[str]) -> ReadSpec:
    """A `bill` whose values come here and there among measurements may be one of them."""
    if named(keys, NUMBERED_ORDER) or not all(map(columns.is_scattered, keys)) or len(_measurements(columns, keys)) < 2:
        return plan.but(format="orders")
    orders = reading(f"an order for each {keys[0]!r}", format="orders", group_by=keys[:1])
    raise ambiguous(f"Lines that share a {keys[0]!r} lie apart.", orders, _AS_TABLE)


def _ask_about_unnamed_activities(columns: Candidates, plan: ReadSpec) -> None:
    """A case or a person, a time, and one column of names, with nothing else."""
    cases = columns.keys(CASE) or columns.keys(PERSON)
    if len(columns.free) != 3 or not cases:
        return
    names = _varying_names(columns, cases[:1])
    if len(names) == 1 and any(map(columns.holds_times, columns.free)):
        log = reading(f"a sequence for each {cases[0]!r}", format="events", group_by=cases[:1], item_column=names[0])
        raise ambiguous(f"Lines share their {cases[0]!r}, and each has a time.", log, _AS_TABLE)


def _ask_about_pairs(columns: Candidates, plan: ReadSpec) -> None:
    """Two columns of any names: codes in short runs of uneven length, and names that seldom come twice in a run."""
    frame = columns.table.frame
    if frame.width != 2 or len(columns.free) != 2 or frame.height < _MANY_LINES or plan.types or plan.cuts:
        return
    key, item = columns.free
    if not all(re.fullmatch(r"[\w#-]*\d", text) for text in columns.glance(key)) or not columns.holds_names(item):
        return
    runs = columns.run_lengths(key)
    are_like_orders = len(runs) >= 10 and runs.n_unique() > 2 and 3 * len(runs) <= 2 * runs.sum()
    if are_like_orders and not columns.is_scattered(key) and frame.n_unique() >= 0.9 * frame.height:
        orders = reading(f"orders of {item!r}", format="orders", group_by=[key], item_column=item)
        raise ambiguous(f"Lines in a row share a {key!r}.", orders, _AS_TABLE)


def _ask_about_lists(columns: Candidates, plan: ReadSpec, names: list[str]) -> None:
    """Text that lists items, beside other columns, would else become a category for each list."""
    roles = roles_of(columns.table, plan)
    for name in names:
        cells = columns.table.frame[name]
        if cells.dtype == pl.String and not roles.type_of(name) and holds_lists(cells, name):
            raise ambiguous(
                f"The column {name!r} holds lists, beside other columns.",
                reading("baskets, without the other columns", format="baskets", item_column=name),
                reading("a table with a flag for each item", format="table", types=[*plan.types, f"{name}:items"]),
                reading("a table in which each list is one value", format="table"),
            )


def _list_of_items(columns: Candidates, plan: ReadSpec) -> str | None:
    """The column with each row's basket: one named for items, or one beside which nothing else could give items."""
    table = columns.table
    declared = list_columns(table, plan)
    texts = set(table.frame.select(pl.selectors.string() | pl.selectors.nested()).columns)
    found = declared or [name for name in columns.free if name in texts and holds_lists(table.cells(name), name)]
    if len(found) != 1:
        return None
    if not declared and named(found, f"{ITEM}|baskets?") and columns.named(ORDER):
        return found[0]
    others = [name for name in columns.free if name != found[0]]
    identifiers = named(others, rf".*{NUMBER}|{ORDER}|{PERSON}|index|name|title|column\d+|unnamed0|")
    first = table.frame.to_series()
    if len(first) >= _MANY_LINES and first.dtype.is_integer() and (first.diff() == 1).all():
        identifiers.append(first.name)
    is_alone = all(name in identifiers and columns.is_unique(name) for name in others)
    return found[0] if is_alone else None


def _as_log(columns: Candidates, plan: ReadSpec, case: str, activity: str) -> ReadSpec:
    """Sensor readings and panels also have a person, an activity and a time, but among many measurements."""
    times = _times(columns, plan)
    is_case = bool(named([case], CASE))
    if not times and not is_case:
        return plan
    # Beside a person, even one number may be what the table is about, such as a mark for a task.
    n_allowed = 1 if is_case else 0
    if (times and is_case) or len(_measurements(columns, [case, activity, *times])) <= n_allowed:
        return plan.but(format="events")
    log = reading(f"a sequence for each {case!r}", format="events", group_by=[case], item_column=activity)
    raise ambiguous(f"Lines share a {case!r}, and {activity!r} names what happened.", log, _AS_TABLE)


def _as_purchases(columns: Candidates, plan: ReadSpec, person: str, item: str) -> ReadSpec:
    """Lines that say who bought what, but in which order only by their date, if at all."""
    known = {person, *columns.named(f"{ITEM}|{QUANTITY}|{PRICE}")}
    others = [name for name in columns.free if name not in known]
    if not others and plan.target is None:
        return plan.but(format="orders", group_by=[person])
    days = [name for name in others if columns.holds_times(name)]
    if not days or len(others) - len(days) > 1:
        return plan
    raise ambiguous(
        f"Lines share a {person!r}, and no column numbers the orders.",
        reading(f"a basket for each {person!r} and {days[0]!r}", group_by=[person, days[0]], item_column=item),
        reading(f"a basket for each {person!r}", group_by=[person], item_column=item),
        reading(f"a sequence for each {person!r}", group_by=[person], item_column=item, order_by=days[:1]),
        _AS_TABLE,
    )


def _as_unnamed_items(columns: Candidates, plan: ReadSpec, order: str) -> ReadSpec:
    """Numbered orders of several lines, with no column that is called an item."""
    candidates = _varying_names(columns, [order])
    if not candidates or 10 * columns.table.frame[order].n_unique() > 9 * columns.table.frame.height:
        return plan
    amounts = columns.named(f"{QUANTITY}|{PRICE}")
    if len(candidates) == 1 and (amounts or len(columns.free) <= 3):
        return plan.but(format="orders", group_by=[order], item_column=candidates[0])
    choices = [reading(f"orders of {name!r}", group_by=[order], item_column=name) for name in candidates]
    raise ambiguous(f"Lines share their {order!r}, and no column is called an item.", *choices, _AS_TABLE)


def _varying_names(columns: Candidates, keys: list[str]) -> list[str]:
    amounts = columns.named(f"{QUANTITY}|{PRICE}|.*(line|row|details?){NUMBER}")
    others = [name for name in columns.free if name not in keys and name not in amounts]
    return [name for name in others if columns.holds_names(name) and columns.varies_within(keys, name)]


def _readable(names: list[str]) -> list[str]:
    return [name for name in names if not named([name], f".*({NUMBER}|sku)")] or names


def _item_column(columns: Candidates, plan: ReadSpec) -> str:
    table = columns.table
    found = list_columns(table, plan)
    if not found and plan.format == "events":
        found = _readable(columns.named(ACTIVITY))
    found = found or _readable(columns.named(ITEM))
    found = found or [name for name in columns.free if holds_lists(table.frame[name])]
    keys = plan.group_by or []
    if not found and table.frame.width == 2:
        return columns.free[-1] if columns.free else table.frame.columns[1]
    if not found and (keys := keys or columns.keys(f"{ORDER}|{NUMBERED_ORDER}|{CASE}")[:1]):
        found = _varying_names(columns, keys)
    return _only(found, columns, plan, "item_column", "the items")


def _key_column(columns: Candidates, plan: ReadSpec) -> str:
    patterns = [NUMBERED_ORDER, ORDER, CASE, PERSON]
    if plan.format == "events":
        patterns.insert(0, CASE)
    others = [name for name in columns.free if name != plan.item_column]
    choices = [columns.keys(pattern) for pattern in patterns] + [named(others, pattern) for pattern in patterns]
    if columns.table.frame.width == 2:
        choices.append(others)
    found = next(filter(None, choices), [])
    return _only(found, columns, plan, "group_by", "the rows")


def _only(found: list[str], columns: Candidates, plan: ReadSpec, param: str, what: str) -> str:
    if len(found) == 1:
        return found[0]
    names = (found or [name for name in columns.free if name != plan.item_column and columns.glance(name)])[:30]
    readings: list[Reading] = [reading(f"{name!r} names {what}", **{param: name}) for name in names]
    listed = ", ".join(map(repr, names))
    raise InvalidSpec(f"Set {param} to one of the columns {listed}.", param=param, readings=readings)


def _times(columns: Candidates, plan: ReadSpec) -> list[str]:
    """The columns that put a log in order: one, a date with its time of day, or none."""
    names = [name for name in columns.free if name not in (plan.group_by or ()) and not named([name], CASE)]
    times = [name for name in names if columns.holds_times(name)]
    if not times:
        counters = named(names, f"{TIME}|timestamp(ms|ns|us|s)") or named(names, OTHER_TIME) or named(names, STEP)
        counters = [name for name in counters if columns.holds_numbers(name)]
        # Times that cannot be read end in an error, where the order of the file might be wrong.
        return (counters or [name for name in named(names, TIME) if columns.glance(name)])[:1]
    clocks = [name for name in times if all(re.match(r"\d\d?:", text) for text in columns.glance(name)[:20])]
    dated = [name for name in times if name not in clocks] or clocks
    # An attribute of the case, such as a date of birth, puts nothing in order.
    dated = named(dated, TIME) or named(dated, ".*(start|begin).*") or named(dated, "(?!case).*") or dated
    if len(dated) > 1 and plan.format != "auto":
        raise ambiguous(
            "Several columns hold times.", *(reading(f"in the order of {name!r}", order_by=[name]) for name in dated)
        )
    has_clock = any(re.search(r"\d:\d\d(?<!00:00)", text) for text in columns.glance(dated[0]))
    return dated[:1] if has_clock or dated[0] in clocks else dated[:1] + clocks[:1]


def _factor(columns: Candidates, plan: ReadSpec, param: str, pattern: str) -> str | None:
    """The column of quantities or of prices. `ignore` sets one aside."""
    if given := getattr(plan, param):
        name = columns.table.find(given, param)
        return None if name in columns.ignored else name
    if plan.format == "events" or list_columns(columns.table, plan):
        return None
    found = [name for name in columns.named(pattern) if name != plan.item_column and columns.holds_numbers(name)]
    if len(found) > 1:
        choices = [reading(f"the {param} in {name!r}", **{param: name}) for name in found]
        raise ambiguous(f"Several columns could hold the {param}.", *choices)
    return found[0] if found else None
