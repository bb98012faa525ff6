"""What the lines of a table stand for: molecules, parts of orders or of cases, or plain rows."""

from patternwell.data.recognition.decimals import plan_decimal_of_amounts
from patternwell.data.recognition.lists import plan_lists
from patternwell.data.recognition.molecules import plan_molecules
from patternwell.data.recognition.orders import plan_orders
from patternwell.data.tables.table import Table
from patternwell.errors import InvalidSpec
from patternwell.specs.datasets import ReadSpec

_ONLY_FOR = {
    "order_by": ("events",),
    "quantity": ("orders", "events"),
    "price": ("orders", "events"),
    "covariates": ("smiles", "sdf"),
    "largest_fragment": ("smiles", "sdf"),
}


def plan_structure(table: Table, plan: ReadSpec) -> ReadSpec:
    """A complete plan of the format `smiles`, `orders`, `events` or `baskets`. Plain rows keep the format they have."""
    plan = plan_molecules(table, plan)
    if plan.format in ("auto", "orders", "events", "baskets", "sequences"):
        plan = plan_orders(table, plan)
    if plan.format not in ("smiles", "orders", "events", "baskets"):
        return plan_lists(table, plan)
    return plan_decimal_of_amounts(table, plan)


def refuse_unused_options(plan: ReadSpec, format: str) -> None:
    for option, formats in _ONLY_FOR.items():
        # Where `format` says table, it overrules the options of order lines, as a reading of theirs may ask.
        is_overruled = format == "table" and "events" in formats
        if getattr(plan, option) and format not in formats and not is_overruled:
            raise InvalidSpec(
                f"{option} is for {' and '.join(formats)}, and the file is read as {format}.", param=option
            )
