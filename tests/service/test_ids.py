"""Ids, and what replays a stream. Every pinned hash was computed by release 0.2.0."""

from dataclasses import replace
from typing import Annotated, Literal

import pytest
from pydantic import create_model

from patternwell.errors import CannotReplay
from patternwell.specs.base import Implied, Spec
from patternwell.specs.datasets import DatasetInfo
from patternwell.specs.distributions import NAMED
from patternwell.store.ids import content_id
from patternwell.store.kinds import FITS, KINDS, FitJob, StreamJob
from patternwell.store.replay import Replay, check_replay

INFO = DatasetInfo.model_validate(
    {"kind": "itemsets", "format": "json", "n_rows": 2000, "n_items": 9, "n_entries": 8000, "max_row_length": 6}
    | {"target": {"name": "t", "numeric": False, "n_values": 2, "classes": {"a": 1500, "b": 500}}}
    | {"columns": [], "notes": []}
)
ON = {"dataset": "0123456789abcdef01234567"}
SEEDED = ON | {"seed": 1}
PRODUCT = {
    "factors": [{"class": "a", "power": 2}, {"class": "a", "others": True, "negate": True}],
    "prior": {"weights": {"thé": 2}},
}
MIXTURE = {
    "mixture": [{"distribution": "dscr", "weight": 3}, {"distribution": PRODUCT, "constraints": {"max_length": 3}}]
}
CONSTRAINED = {"distribution": PRODUCT, "n": 7, "constraints": {"include": ["tea"], "min_frequency": 0.1}}
REFINED = {"sample": "f" * 24, "held_out": "f" * 24, "select": "diverse", "refine": True}
PINS = [
    ("datasets", {}, "5aec0da4526fb8ba8fce3056"),
    ("datasets", {"target": "y", "cuts": ["age:18,65"], "bins": 3}, "ebbcd392575c79b19eb6115d"),
    ("samples", SEEDED, "46a85f556b853997ab537820"),
    ("samples", SEEDED | CONSTRAINED, "3378bb5ac157e8ec48136413"),
    ("samples", SEEDED | {"distribution": MIXTURE, "normaliser": True}, "9eb888399da67b1587b3b41f"),
    ("streams", SEEDED, "a7e8d47384a8ab36c1213690"),
    ("streams", SEEDED | {"distribution": MIXTURE, "method": "enumerate"}, "28d00b15e72eb97d3f867a03"),
    ("collections", ON | {"top_k_closed": 5}, "2b028441d3077e6086f4c998"),
    ("collections", ON | REFINED, "100e913208060ae32cff5151"),
    ("outliers", ON, "b3ea3cc06aaee8e43c02a98d"),
    ("outliers", ON | {"max_length": 3, "confidence": 0.9}, "a752284105dbf9f4a82ec4e0"),
    ("fits", ON | {"n_lambdas": 100}, "c04868577676d381d0ad7af7"),
    ("fits", ON | {"lambdas": [2, 1], "max_terms": 10, "l2": 1}, "70730601c6574e691b422113"),
]
#: A new version of an algorithm is meant to change ids, so the pins are held against these.
RELEASED_VERSIONS = {
    "datasets": [1],
    "samples": [1],
    "streams": [1],
    "collections": [1],
    "outliers": [1, 1],
    "fits": [],
}
RELEASED_NAMES = (
    "common surprising discriminative frq frq^2 frq^3 frq^4 area area*frq area*frq^2 area*frq^3 "
    "rare rare*frq rare*frq^2 rare*frq^3 dscr dscr*frq dscr*frq^2 dscr*frq+ dscr*frq+^2"
)


def resolved(kind, fields):
    spec = KINDS[kind].spec.parse(fields)
    return spec.resolved(INFO) if hasattr(spec, "resolved") else spec


def released_id(name, spec):
    word, *versions = KINDS[name].id_prefix
    assert len(versions) == len(RELEASED_VERSIONS[name])
    kind = replace(KINDS[name], spec=type(spec), id_prefix=(word, *RELEASED_VERSIONS[name]))
    return kind.id_of(spec, {"file": "00" * 32} if name == "datasets" else None)


class Options(Spec):
    depth: int = 2


def with_new_fields(value, **given):
    """A spec as a later release might have it: with more fields, in it and in every spec within it."""
    if isinstance(value, list):
        return [with_new_fields(entry, **given) for entry in value]
    if not isinstance(value, Spec):
        return value
    wider = create_model("Wider", __base__=type(value), later=(int, 3), extras=(Options, Options()))
    return wider.model_construct(**{name: with_new_fields(one, **given) for name, one in value}, **given)


@pytest.mark.parametrize(("kind", "fields", "id"), PINS)
def test_an_id_is_the_released_one_whatever_fields_are_added(kind, fields, id):
    spec = resolved(kind, fields)
    assert released_id(kind, spec) == id
    assert released_id(kind, KINDS[kind].spec.from_stored(spec.model_dump())) == id
    assert released_id(kind, with_new_fields(spec)) == id
    assert released_id(kind, with_new_fields(spec, later=3, extras=Options(depth=2))) == id
    assert released_id(kind, with_new_fields(spec, later=4)) != id
    assert released_id(kind, with_new_fields(spec, extras=Options(depth=1))) != id


def test_a_new_field_within_a_spec_counts_once_it_is_set():
    spec = resolved("samples", SEEDED)
    changed = spec.model_copy(update={"constraints": with_new_fields(spec.constraints, later=4)})
    assert released_id("samples", changed) != released_id("samples", spec)


def test_a_field_that_resolving_fills_in_keeps_the_id_at_its_implied_value():
    class Later(FitJob):
        search: Annotated[Literal["old", "new"] | None, Implied("old")] = None

    spec = resolved("fits", ON)
    kind = replace(FITS, spec=Later)
    assert Later.from_stored(spec.model_dump()).search == "old"
    assert kind.id_of(Later(**spec.model_dump(), search="old")) == FITS.id_of(spec)
    assert kind.id_of(Later(**spec.model_dump(), search="new")) != FITS.id_of(spec)


def test_the_fields_that_were_given_choose_the_method_and_a_resolved_spec_keeps_it():
    for fields, method in [({}, "lasso"), ({"max_terms": 5}, "subset"), ({"max_terms": 5, "tol": 1e-6}, "lasso")]:
        spec = resolved("fits", ON | fields)
        assert spec.method == method
        assert FITS.id_of(resolved("fits", spec.model_dump())) == FITS.id_of(spec)
    released = resolved("fits", ON | {"max_terms": 5, "n_lambdas": 100}).model_dump(exclude={"method"})
    assert FitJob.from_stored(released).method == resolved("fits", released).method == "lasso"


def test_each_name_means_what_it_did_in_the_records_that_store_no_distribution():
    specs = [StreamJob(distribution=name, **ON).resolved(INFO) for name in RELEASED_NAMES.split()]
    assert content_id([Replay.of(spec).distribution for spec in specs]) == "050a090f42d2ac6a8d4ddebb"


def test_replay_is_refused_under_another_sampler_or_another_meaning_of_a_name(monkeypatch):
    spec = resolved("streams", SEEDED | {"distribution": MIXTURE})
    stored = Replay.model_validate_json(Replay.of(spec).model_dump_json())
    check_replay(stored, spec)
    check_replay(None, spec)
    with monkeypatch.context() as patch:
        patch.setitem(NAMED, "dscr", NAMED["dscr*frq"])
        with pytest.raises(CannotReplay, match="means something else"):
            check_replay(stored, spec)
    monkeypatch.setattr("patternwell.store.replay.SAMPLER_VERSION", 2)
    for replay in (stored, None):
        with pytest.raises(CannotReplay, match="version 1 of the sampler"):
            check_replay(replay, spec)
