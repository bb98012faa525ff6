"""Ids, which hash a job's spec in a form that a new optional field does not change.

A field is hashed only where it differs from its implied value, which is its default or that of its `Implied` mark.
The exception are the fields that release 0.2.0 had. It hashed them whatever their value, so they are listed here and
are always hashed. These lists never change: a new field, and a new kind of job, need no entry.
"""

import hashlib
from collections.abc import Mapping

import orjson

from patternwell.specs.base import Spec, implied_value

#: The names of a spec's fields, each with the names of the fields within it.
FieldTree = Mapping[str, "FieldTree"]


def _fields(names: str = "", **nested: FieldTree) -> FieldTree:
    return {name: {} for name in names.split()} | nested


_CONSTRAINTS = _fields("min_length max_length min_support min_frequency include exclude")
_PRODUCT = _fields(
    factors=_fields("class others negate power"), prior=_fields("combine weights default rarity damping")
)
_MIXTURE = _fields(mixture=_fields("weight", distribution=_PRODUCT, constraints=_CONSTRAINTS))

DATASET_FIELDS = _fields(
    "format target group_by item_column header ignore types bins binning cuts missing separator decimal dates sheet "
    "encoding"
)
SAMPLE_FIELDS = _fields(
    "dataset positive_class method normaliser seed n", distribution={**_PRODUCT, **_MIXTURE}, constraints=_CONSTRAINTS
)
COLLECTION_FIELDS = _fields("sample dataset held_out top_k_closed select size refine refine_for")
OUTLIER_FIELDS = _fields("dataset n seed max_length confidence")
FIT_FIELDS = _fields(
    "dataset loss positive_class max_length min_length min_support n_lambdas lambda_min_ratio lambdas tol l2 cv seed "
    "max_terms"
)


def hashed_form(value: object, always: FieldTree) -> object:
    """A spec, or a value within one, as JSON without the fields that have their implied value.

    The fields named in `always` are kept whatever their value.

    >>> from patternwell.specs.distributions import Constraints
    >>> hashed_form(Constraints(max_length=3, min_support=1), always={"min_length": {}})
    {'min_length': 2, 'max_length': 3}
    """
    if isinstance(value, list | tuple):
        return [hashed_form(entry, always) for entry in value]
    if isinstance(value, dict):
        return {key: hashed_form(entry, always) for key, entry in value.items()}
    if not isinstance(value, Spec):
        return value
    form = {}
    for attribute, field in type(value).model_fields.items():
        name = field.alias or attribute
        own = hashed_form(getattr(value, attribute), always.get(name, {}))
        if name in always or own != hashed_form(implied_value(field), {}):
            form[name] = own
    return form


def content_id(*parts: object) -> str:
    """A hash of JSON values, in 24 hexadecimal digits."""
    return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:24]
