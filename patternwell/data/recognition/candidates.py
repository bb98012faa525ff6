"""The columns that could play a part in order lines or in an event log.

A name only makes a column a candidate. Its values must bear the name out.
"""

import re
import unicodedata
from collections.abc import Sequence

import polars as pl

from patternwell.data.tables.numbers import looks_numeric
from patternwell.data.tables.table import Table, as_text
from patternwell.data.tables.times import looks_like_time
from patternwell.errors import ambiguous, reading
from patternwell.specs.datasets import MISSING_NUMBER, ReadSpec

# Each pattern is matched against a name's letters and digits, in lower case.
NUMBER = "(id|no|nr|num|number|nummer|#|key|code|ref|reference)"
_NUMBER_OF = "(id|n|no|nr|num|numero|cod|codigo)(de|do|da)?"
ORDER_WORD = (
    "(sales?order|transaction|trans|txn|order|invoice|basket|receipt|bill|cart|session|tid"
    "|bestell(ung)?|auftrags?|rechnungs?|beleg|bon|commande|facture|pedido|factura|ordine|bestelling)"
)
ORDER = f"{ORDER_WORD}{NUMBER}?"
NUMBERED_ORDER = (
    f"((amazon|merchant|shop|web|pos|purchase|customer)?{ORDER_WORD}|ticket|sale|purchase|check){NUMBER}"
    f"|{_NUMBER_OF}({ORDER_WORD}|ticket)"
)
PERSON = f"(customer|member|user|client|patient|visitor|shopper|household|student|account)(pseudo)?{NUMBER}?"
CASE = f"(case|trace|sequence){NUMBER}?|caseconceptname|(fall|vorgangs?|caso){NUMBER}|{_NUMBER_OF}(case|caso|cas)"
ITEM = (
    "(line)?(items?|products?|article|sku|stockcode|description|artikel|produkt|produit|producto|articulo|produto"
    "|prodotto|articolo)(name|description|desc|title|id|code|no|number|nr|nummer|bezeichnung)?"
)
ACTIVITY = (
    "(activity|event|action|task|aktivitat|ereignis|activite|actividad|atividade|attivita|activiteit|evento)"
    "(name|type|label|code|id|en|de)?|conceptname"
)
QUANTITY = (
    "(item|lineitem|order)?(quantity|qty|units)(ordered|sold|purchased)?"
    "|menge|anzahl|quantite|qte|cantidad|quantidade|quantita|aantal"
)
PRICE = (
    "(unit|item|lineitem|product|sales?|selling)?price(each|perunit|peritem)?"
    "|(einzel|stuck)?preis|(prix|precio|preco|prezzo)(unitaire|unitario)?|prijs"
)
TIME = "(event|time)?(timestamp|datetime|time|date)|ts|zeitstempel|zeit|datum|horodatage|fecha"
#: Under these names, numbers are times only if no column is called a `TIME`.
OTHER_TIME = "(start|begin|created?|occurred|logged|unix|epoch)(at|on|time|timestamp|ts)?(ms|s)?|.+timestamp"
STEP = "(event)?(step|position|order|index|seq|sequence|rank)(no|nr|num|number)?"
#: A time of day other than midnight.
CLOCK = re.compile(r"\d:\d\d(?<!00:00)")
_NO_PART_OF_A_NAME = re.compile(r"\(.*\)|[^\w#]|_")
_GLANCE = 300


def named(names: Sequence[str], pattern: str) -> list[str]:
    matches = re.compile(pattern).fullmatch
    return [name for name in names if matches(_spelling(name))]


def _spelling(name: str) -> str:
    """Accents come apart from their letters, and go with the other signs."""
    return _NO_PART_OF_A_NAME.sub("", unicodedata.normalize("NFKD", name).casefold())


class Candidates:
    """The columns that no option has given a part yet, and what their values show."""

    def __init__(self, table: Table, plan: ReadSpec) -> None:
        self.table = table
        self.ignored = set(table.find_all(plan.ignore, "ignore"))
        taken = set(self.ignored)
        for param in ("target", "weight", "item_column", "quantity", "price"):
            if name := getattr(plan, param):
                taken.add(table.find(name, param))
        for param in ("group_by", "order_by"):
            taken.update(table.find_all(getattr(plan, param), param))
        self.free = [name for name in table.names if name not in taken]
        self._spellings = {name: _spelling(name) for name in self.free}

    def named(self, pattern: str) -> list[str]:
        matches = re.compile(pattern).fullmatch
        return [name for name, spelling in self._spellings.items() if matches(spelling)]

    def keys(self, pattern: str) -> list[str]:
        """The columns of such a name in which a value comes again."""
        return [name for name in self.named(pattern) if not self.is_unique(name)]

    def is_unique(self, name: str) -> bool:
        filled = self.table.cells(name).drop_nulls()
        return all(part.n_unique() == len(part) for part in (filled.head(_GLANCE), filled))

    def run_lengths(self, name: str) -> pl.Series:
        """Among the first lines, how many in a row have the same value."""
        return self.table.cells(name).head(10 * _GLANCE).rle().struct.field("len")

    def is_scattered(self, name: str) -> bool:
        """Whether the lines of one value lie apart, as those of a category do and those of an order seldom."""
        return len(self.run_lengths(name)) > 1.5 * self.table.cells(name).head(10 * _GLANCE).n_unique()

    def varies_within(self, keys: list[str], name: str) -> bool:
        start = self.table.frame.head(100 * _GLANCE)
        return start.n_unique([*keys, name]) > start.n_unique(keys)

    def glance(self, name: str) -> list[str]:
        cells = self.table.cells(name)
        if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Duration):
            return []
        texts = as_text(cells.drop_nulls().head(_GLANCE)).str.strip_chars()
        return [text for text in texts if text not in MISSING_NUMBER]

    def holds_numbers(self, name: str) -> bool:
        texts = self.glance(name)
        return 2 * sum(map(looks_numeric, texts)) > len(texts)

    def holds_times(self, name: str) -> bool:
        texts = self.glance(name)[:20]
        return self.table.cells(name).dtype.is_temporal() or 2 * sum(map(looks_like_time, texts)) > len(texts)

    def holds_names(self, name: str) -> bool:
        """Words or codes that recur, as against flags, measurements, times and identifiers of lines."""
        texts = {text.casefold() for text in self.glance(name)}
        if texts <= {"0", "1", "true", "false", "yes", "no"} or self.holds_times(name):
            return False
        if self.holds_numbers(name):
            return bool(named([name], f".+{NUMBER}")) and not self.is_unique(name)
        return self.table.frame.height < 20 or not self.is_unique(name)


def varying_names(columns: Candidates, keys: list[str]) -> list[str]:
    amounts = columns.named(f"{QUANTITY}|{PRICE}|.*(line|row|details?){NUMBER}")
    others = [name for name in columns.free if name not in keys and name not in amounts]
    return [name for name in others if columns.holds_names(name) and columns.varies_within(keys, name)]


def readable(names: list[str]) -> list[str]:
    return [name for name in names if not named([name], f".*({NUMBER}|sku)")] or names


def time_columns(columns: Candidates, plan: ReadSpec) -> list[str]:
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
    has_clock = any(map(CLOCK.search, columns.glance(dated[0])))
    return dated[:1] if has_clock or dated[0] in clocks else dated[:1] + clocks[:1]
