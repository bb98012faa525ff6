import json

import polars as pl

import patternwell
from tests.service.conftest import ENDLESS_FIT, FILE, ROWS, noise
from tests.service.server import problem


def test_a_fit_and_its_models_are_the_librarys(server, dataset):
    expected = patternwell.fit(patternwell.read(FILE), n_lambdas=20)
    answer = server.create("fits", dataset=dataset, n_lambdas=20)
    assert (answer["path"], answer["selected"], answer["partial"]) == (expected.path, expected.selected, False)
    url = f"/v1/fits/{answer['id']}"
    assert server.http.get(f"{url}/models/3").json() == expected.model(3).document
    exported = patternwell.Model.load(server.http.get(f"{url}/models/selected").content)
    predictions = server.http.post(f"{url}/predictions", json={"rows": ROWS}).json()["predictions"]
    assert predictions == exported.predict(ROWS) == expected.model().predict(ROWS)
    from_file = server.http.post(f"{url}/predictions?terms=false", files={"file": FILE}).json()["predictions"]
    assert from_file == [{key: value for key, value in one.items() if key != "terms"} for one in predictions]
    assert server.post("fits", **answer["spec"]).status_code == 200
    for trace in server.http.get(f"{url}/coefficients?offset=1&limit=5").json()["terms"]:
        weights = [{term["text"]: term["coefficient"] for term in expected.model(k).terms} for k in range(20)]
        assert trace["coefficients"] == [weight.get(trace["text"], 0) for weight in weights] != [0] * 20


def test_bad_requests_for_models_and_predictions(server, dataset):
    url = f"/v1/fits/{server.create('fits', dataset=dataset, n_lambdas=2, cv=0)['id']}"
    for k in ("2", "-1", "best", "selected"):
        assert problem(server.http.get(f"{url}/models/{k}"), 422, "invalid_spec")["param"] == "model"
    assert (
        problem(server.http.post(f"{url}/predictions?model=0", json={"rows": [5]}), 422, "invalid_file")["param"]
        == "rows.0"
    )
    problem(server.post("fits", dataset=server.upload(b"1 2\n")), 422, "invalid_spec")


def test_a_fit_that_is_cut_short_keeps_its_certified_part_until_a_rerun_gets_further(server):
    dataset = server.upload(noise())
    url = server.post("fits", "respond-async", dataset=dataset, **ENDLESS_FIT).headers["Location"]
    with server.http.stream("GET", f"{url}/events") as events:
        event = next(line for line in events.iter_lines() if '"gap"' in line)
    cancelled = server.http.post(f"{url}/cancel").json()
    assert (cancelled["status"], cancelled["partial"], cancelled["error"]["code"]) == ("cancelled", True, "cancelled")
    assert json.loads(event.removeprefix("data: "))["lambda"] in [point["lambda"] for point in cancelled["path"]]
    assert all(point["gap"] <= 1e-6 for point in cancelled["path"])

    late = server.create("fits", dataset=dataset, time_limit=0.001, **ENDLESS_FIT)
    assert (late["status"], late["error"]["code"], late["path"]) == ("failed", "time_limit", cancelled["path"])
    last = len(late["path"]) - 1
    assert server.http.get(f"{url}/models/{last}").json()["lambda"] == late["path"][-1]["lambda"]


def test_a_table_gives_rules_that_take_raw_rows_and_patterns_with_conditions(server):
    table = "age,town,churn\n" + "".join(f"{20 + k},{'ab'[k % 2]},{'yes' if k >= 40 else 'no'}\n" for k in range(50))
    dataset = server.upload(table.encode(), target="churn")
    url = f"/v1/fits/{server.create('fits', dataset=dataset, method='lasso', max_terms=1)['id']}/predictions"
    old, blank = server.http.post(url, json={"rows": [{"town": "c", "age": 70}, {"age": None}]}).json()["predictions"]
    assert (old["value"], old["unseen"], old["terms"][0]["text"]) == ("yes", ["town=c"], "age>=60")
    assert (blank["value"], blank["missing"]) == ("no", ["age"])
    sample = server.create("samples", dataset=dataset, n=9)
    stored = pl.read_parquet(server.http.get(f"/v1/samples/{sample['id']}/patterns?format=parquet").content)
    assert stored.to_dicts() == sample["patterns"]
    past_the_end = server.http.get(f"/v1/samples/{sample['id']}/patterns?format=parquet&offset=9").content
    assert pl.read_parquet(past_the_end).equals(stored.clear())
    assert [test["column"] for test in sample["patterns"][0]["conditions"]] == ["age", "town"]


def test_sequences_with_a_file_of_labels_are_fitted_and_not_sampled(server):
    files = {"file": b"1 -1 2 -1 -2\n2 -1 1 -1 -2\n" * 5, "labels": b"yes\nno\n" * 5}
    dataset = server.http.post("/v1/datasets", files=files).json()["id"]
    assert "fits" in problem(server.post("samples", dataset=dataset), 422, "invalid_spec")["detail"]
    url = f"/v1/fits/{server.create('fits', dataset=dataset)['id']}"
    predictions = server.http.post(f"{url}/predictions", json={"rows": [["1", "9", "2"], ["2", "1"]]}).json()
    assert [prediction["value"] for prediction in predictions["predictions"]] == ["yes", "no"]
    problem(server.http.get(f"{url}/models/selected/terms/0.svg"), 422, "invalid_spec")
