"""The method `subset` through every door."""

import csv
import io
import json
import re
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from pydantic import TypeAdapter

import patternwell
from app.http.routes.fits import FitResource
from app.http.routes.models import Coefficients, ModelDocument, Predictions
from patternwell.estimators import PatternClassifier, PatternRegressor
from tests.service.conftest import ENDLESS_FIT, noise
from tests.service.server import COMMAND
from tests.service.test_command_line import on_a_terminal, run


def _people():
    random = np.random.default_rng(0)
    age, town = random.uniform(18, 80, 900).round(1), random.choice(["Bonn", "Graz", "Lyon", "Oslo", "Riga"], 900)
    has_debt, is_north = random.random(900) < 0.8, np.isin(town, ["Oslo", "Riga"])
    spend = 0.5 * age.clip(30, 60) + 9 * is_north - 7 * ~has_debt + random.normal(size=900)
    debt = pl.Series(np.where(has_debt, random.uniform(0, 9, 900).round(2), np.nan), nan_to_null=True)
    columns = pl.DataFrame({"age": age, "town": town, "debt": debt})
    tiers = np.array(["bronze", "gold", "silver"])[np.digitize(spend, [20, 28])]
    return columns, {"spend": spend.round(2), "buys": np.where(spend > 27, "yes", "no"), "tier": tiers}


PEOPLE, TARGETS = _people()
NEW_ROWS = b"age,town,debt\nold,Oslo,1\n45,Riga,\n,Rome,2.5\n"
BAD_CELL = {"value": None, "error": "The cell 'old' of 'age' cannot be read as a number."}


def people_file(target):
    return PEOPLE.with_columns(pl.Series(target, TARGETS[target])).write_csv().encode()


def checked(schema, answer):
    TypeAdapter(schema).validate_python(answer)
    return answer


@pytest.mark.parametrize("target", TARGETS)
def test_every_door_gives_the_same_model_and_predictions(server, tmp_path, target):
    (file := tmp_path / "people.csv").write_bytes(people_file(target))
    (new := tmp_path / "new.csv").write_bytes(NEW_ROWS + PEOPLE.write_csv(include_header=False).encode() * 3)
    fit = patternwell.fit(patternwell.read(file, target=target), max_terms=6)
    model = fit.model()
    predictions = model.predict(new)
    assert (fit.spec.method, predictions[0]) == ("subset", BAD_CELL)
    assert len(model.terms) > 2

    answer = checked(
        FitResource, server.create("fits", dataset=server.upload(file.read_bytes(), target=target), max_terms=6)
    )
    url = f"/v1/fits/{answer['id']}"
    assert (answer["path"], answer["selected"]) == (fit.path, fit.selected)
    assert checked(ModelDocument, server.http.get(f"{url}/models/selected").json()) == model.document
    over_http = checked(Predictions, server.http.post(f"{url}/predictions", content=new.read_bytes()).json())
    assert over_http["predictions"] == predictions
    assert server.post("fits", **answer["spec"]).status_code == 200

    with patternwell.Client(server.url) as client:
        remote = client.fit(client.upload(file, target=target), max_terms=6)
        frame = client.predict(remote, new)
    assert (remote.id, remote.table().equals(fit.table())) == (answer["id"], True)
    assert frame.columns[:6] == ["value", "score", "probability", "unseen", "missing", "terms"]
    for name in ("value", "score", "probability", "unseen", "missing", "start", "error"):
        assert frame[name].to_list() == [one.get(name) for one in predictions]
    assert frame["parts"].to_list()[1:] == [[term["part"] for term in one["terms"]] for one in predictions[1:]]

    exported = run("fit", file, "--target", target, "--max-terms", "6").stdout
    assert json.loads(exported) == model.document
    (tmp_path / "model.json").write_text(exported)
    for source in ([tmp_path / "model.json"], [answer["id"], "--url", server.url]):
        assert list(map(json.loads, run("predict", *source, new).stdout.splitlines())) == predictions

    estimator = (PatternRegressor if target == "spend" else PatternClassifier)(max_terms=6).fit(PEOPLE, TARGETS[target])
    assert (estimator.model_ if target == "spend" else estimator.models_[0]).terms == model.terms
    assert estimator.predict(PEOPLE).tolist() == [one["value"] for one in predictions[3:903]]


@pytest.mark.parametrize("target", ["spend", "tier"])
def test_each_sum_adds_up_and_each_trace_follows_the_models(server, target):
    fit = server.create("fits", dataset=server.upload(people_file(target), target=target), max_terms=6)
    url = f"/v1/fits/{fit['id']}"
    labels = ["bronze", "gold", "silver"] if target == "tier" else [None]

    def of(amount, label):
        return amount if label is None else amount[label]

    for one in server.http.post(f"{url}/predictions", json={"rows": PEOPLE.to_dicts() * 3}).json()["predictions"]:
        for label in labels:
            total = of(one["start"], label) + sum(of(term["part"], label) for term in one["terms"])
            assert total == pytest.approx(of(one["score"], label), abs=1e-9)
    models = [server.http.get(f"{url}/models/{k}").json() for k in range(len(fit["path"]))]
    found = [{term["text"]: term.get("coefficients") or term["coefficient"] for term in one["terms"]} for one in models]
    traces = checked(Coefficients, server.http.get(f"{url}/coefficients").json())["terms"]
    assert sorted(trace["text"] for trace in traces) == sorted(set().union(*found))
    for trace in traces:
        for label in labels:
            expected = [of(one[trace["text"]], label) if trace["text"] in one else 0 for one in found]
            assert of(trace["coefficients"], label) == expected


@pytest.mark.parametrize("options", [{"max_terms": 4}, {"n_lambdas": 8}])
def test_weights_and_missing_targets_are_the_librarys(server, options):
    spend = pl.Series(TARGETS["spend"]).scatter(range(0, 900, 100), None)
    file = PEOPLE.with_columns(spend=spend, w=pl.Series(np.arange(900) % 4)).write_csv().encode()
    expected = patternwell.fit(patternwell.read(file, target="spend", weight="w"), **options)
    answer = checked(
        FitResource, server.create("fits", dataset=server.upload(file, target="spend", weight="w"), **options)
    )
    assert answer["path"] == expected.path
    assert answer["notes"] == ["9 row(s) have no value for 'spend', and were left out."]


def test_a_cancelled_search_keeps_its_sizes_and_its_events_carry_them(server):
    fields = {"dataset": server.upload(noise()), "max_terms": 200, "max_length": 6, "cv": 0}
    url = server.post("fits", "respond-async", **fields).headers["Location"]
    with server.http.stream("GET", f"{url}/events") as events:
        event = json.loads(next(line for line in events.iter_lines() if '"improves"' in line).removeprefix("data: "))
    cancelled = checked(FitResource, server.http.post(f"{url}/cancel").json())
    assert (cancelled["status"], cancelled["partial"]) == ("cancelled", True)
    assert cancelled["path"][event["index"]].items() <= event.items()
    assert 0 < event["progress"] <= cancelled["progress"] < 1
    assert len(server.http.get(f"{url}/models/selected").json()["terms"]) == len(cancelled["path"]) - 1


def test_the_command_line_shows_several_classes_and_unreadable_rows(server, tmp_path):
    (file := tmp_path / "people.csv").write_bytes(people_file("tier"))
    (new := tmp_path / "new.csv").write_bytes(NEW_ROWS)
    options = [file, "--target", "tier", "--max-terms", "6"]
    shown = on_a_terminal("fit", *options)
    assert re.search("add: bronze +add: gold +add: silver +when +rows", shown)
    assert re.search(r"right class to [\d.]+% of held-out rows", shown)
    there = run("fit", *options, "--url", server.url)
    (model := tmp_path / "model.json").write_text(there.stdout)
    assert re.search("(?s)'old' of 'age'.*to start with", on_a_terminal("predict", model, new))
    here = run("predict", model, new, "--output", "csv")
    id = re.search("[0-9a-f]{24}", there.stderr)[0]
    assert here.stdout == run("predict", id, new, "--output", "csv", "--url", server.url).stdout
    assert (here.returncode, "1 row(s) could not be read" in here.stderr) == (0, True)
    bad, good, _ = csv.DictReader(io.StringIO(here.stdout))
    assert (bad["value"], bad["error"], good["error"]) == ("", BAD_CELL["error"], "")
    expected = patternwell.Model.load(model).predict(new)[1]
    assert {tier: float(good[f"probability: {tier}"]) for tier in set(TARGETS["tier"])} == expected["probabilities"]


def test_ctrl_c_prints_the_finished_part_of_a_local_fit(tmp_path):
    (file := tmp_path / "noise.json").write_bytes(noise())
    script = """
import contextlib, sys
from app.cli.main import main
from patternwell.models import fitting
fitting.progress_bar = lambda *_: contextlib.nullcontext(lambda done: print(done, file=sys.stderr, flush=True))
main()
"""
    options = [f"--{name.replace('_', '-')}={value}" for name, value in ENDLESS_FIT.items()]
    command = [COMMAND[0], "-c", script, "fit", file, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=60)
    assert (process.returncode, "The path is partial" in errors) == (4, True)
    assert patternwell.Model.load(output.encode()).document["lambda"] > 0


def test_after_the_warm_up_no_short_model_compiles_a_kernel():
    script = """
import gc, numba, patternwell
from tests.service.conftest import FILE
from tests.service.test_short_models import NEW_ROWS, TARGETS, people_file
from workers import warmup

def compiled():
    kernels = [one for one in gc.get_objects() if type(one) is numba.core.registry.CPUDispatcher]
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}

warmup.warm_fitting(), warmup.warm_searching(), warmup.warm_reading()
before = compiled()
molecules = "smiles,t,y\\n"
molecules += "".join(f"{'C' * (1 + k % 7)}{'O' * (k % 2)},{k},{k % 7 - k % 2 + k / 9}\\n" for k in range(90))
jobs = [(people_file(target), {"target": target}) for target in TARGETS]
jobs += [(FILE, {}), (molecules.encode(), {"target": "y", "covariates": ["t"]})]
jobs += [(b"1 -1 2 -1 -2\\n2 -1 1 -1 -2\\n" * 20, {"labels": ["a", "b"] * 20})]
for file, options in jobs:
    patternwell.fit(patternwell.read(file, **options), max_terms=6).model().predict(file)
print(sorted(name for name, _ in compiled() - before))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
