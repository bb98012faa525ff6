"""The public calls show their specs' fields to `help()` and to type checkers."""

import inspect
import pydoc
from typing import get_args

import pytest

import patternwell
from patternwell import Client
from patternwell.specs import write_keywords
from patternwell.specs.associations import AssociationSpec
from patternwell.specs.collections import CollectionSpec, OutlierSpec
from patternwell.specs.datasets import ReadSpec
from patternwell.specs.fits import FitSpec
from patternwell.specs.jobs import JobOptions
from patternwell.specs.sampling import SampleSpec, StreamSpec
from patternwell.specs.subgroups import SubgroupSpec

SPECS_OF_CALL = {
    patternwell.read: [ReadSpec],
    patternwell.sample: [SampleSpec],
    patternwell.collect: [CollectionSpec],
    patternwell.outliers: [OutlierSpec],
    patternwell.associations: [AssociationSpec],
    patternwell.fit: [FitSpec],
    patternwell.subgroups: [SubgroupSpec],
    Client.upload: [ReadSpec, JobOptions],
    Client.sample: [SampleSpec, JobOptions],
    Client.stream: [StreamSpec, JobOptions],
    Client.collect: [CollectionSpec, JobOptions],
    Client.outliers: [OutlierSpec, JobOptions],
    Client.associations: [AssociationSpec, JobOptions],
    Client.subgroups: [SubgroupSpec, JobOptions],
    Client.fit: [FitSpec, JobOptions],
}
each_call = pytest.mark.parametrize("call", SPECS_OF_CALL, ids=lambda call: call.__qualname__)


def test_the_generated_keywords_are_those_of_the_specs():
    written = write_keywords.TARGET.read_text(encoding="utf-8")
    assert written == write_keywords.source(), "Run python -m patternwell.specs.write_keywords"


def test_no_public_call_hides_its_options():
    public = [getattr(patternwell, name) for name in patternwell.__all__]
    public += [method for name, method in vars(Client).items() if not name.startswith("_")]
    open_ended = {
        call for call in filter(inspect.isfunction, public) if call.__code__.co_flags & inspect.CO_VARKEYWORDS
    }
    assert open_ended - {Client.download} == set(SPECS_OF_CALL)


@each_call
def test_help_shows_each_field_with_its_default_and_description(call):
    parameters = inspect.signature(call).parameters
    shown = " ".join(pydoc.render_doc(call, renderer=pydoc.plaintext).split())
    for spec in SPECS_OF_CALL[call]:
        defaults = {name: parameters[name].default for name in spec.model_fields}
        assert spec.parse(defaults) == spec()
        for field in spec.model_fields.values():
            assert " ".join(field.description.split()) in shown


@each_call
def test_a_type_checker_sees_the_same_names(call):
    [keywords] = get_args(call.__annotations__["options"])
    declared = set(inspect.getargs(call.__code__).args)
    fields = {name for spec in SPECS_OF_CALL[call] for name in spec.model_fields}
    assert set(keywords.__annotations__) == fields - declared
