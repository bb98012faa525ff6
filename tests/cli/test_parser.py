"""What users type reaches the specs as they typed it."""

import pytest

from app.cli.parser import parse
from app.cli.spec_options import flag_of, switches_of
from patternwell.specs.collections import CollectionSpec
from patternwell.specs.datasets import ReadSpec
from patternwell.specs.distributions import Constraints
from patternwell.specs.fits import FitSpec
from patternwell.specs.sampling import SampleSpec

AWKWARD = ["{a}", '{"a": 1}', "[1]", "a,b", "null", "007", "-salt", "-1e3", "-", "--", "a=b", "@file", "50%", " ", ""]


@pytest.mark.parametrize(
    ("command", "spec"),
    [
        ("sample", ReadSpec),
        ("sample", SampleSpec),
        ("sample", Constraints),
        ("sample", CollectionSpec),
        ("fit", FitSpec),
    ],
)
def test_text_stays_text_in_every_option(command, spec):
    names = set(spec.model_fields) - {"distribution", "constraints", "top_k_closed"}
    names = {name for name in names if flag_of(name) not in switches_of([spec])}
    for text in AWKWARD:
        arguments = parse([command, "rows.csv", *(word for name in names for word in (flag_of(name), text))])
        assert {name: arguments[name] for name in names if arguments[name] not in (text, [text])} == {}


def test_a_repeated_option_gives_a_list_and_one_left_out_gives_nothing():
    arguments = parse(["sample", "rows.csv", "--include", "{a}", "--include", "-b", "-n", "5"])
    assert (arguments["include"], arguments["n"]) == (["{a}", "-b"], "5")
    assert "exclude" not in arguments


def test_only_an_object_is_json_and_broken_json_is_named(capsys):
    assert parse(["sample", "-", "--distribution", '{"factors": [{}]}'])["distribution"] == {"factors": [{}]}
    assert parse(["sample", "-", "--distribution", "frq^2"])["distribution"] == "frq^2"
    with pytest.raises(SystemExit, match="2"):
        parse(["sample", "-", "--distribution", "{factors}"])
    assert "must be written as JSON" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "refine"),
    [(["--refine", "rows.csv"], True), (["rows.csv", "--refine"], True), (["--refine", "false", "rows.csv"], False)],
)
def test_a_switch_does_not_swallow_the_file(words, refine):
    arguments = parse(["sample", *words])
    assert arguments["file"] == "rows.csv"
    assert CollectionSpec.parse(CollectionSpec.pick(arguments)).refine is refine


def test_an_option_without_its_value_is_refused():
    with pytest.raises(SystemExit, match="2"):
        parse(["sample", "rows.csv", "--include", "--seed", "1"])
