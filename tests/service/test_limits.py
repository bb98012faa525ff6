import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.http.bodies import depth
from tests.service.conftest import ENDLESS, ENDLESS_FIT, FILE, noise
from tests.service.server import Server, eventually, problem

LIMITS = {"max_sample_size": 50_000, "max_page_size": 200, "max_grid_size": 60, "max_json_depth": 8}
LIMITS |= {"max_spec_mb": 1, "max_waiting": 3, "time_limit": 900}


@pytest.fixture(scope="module")
def strict_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data"), cache_mb=4, **LIMITS) as server:
        yield server


@pytest.fixture
def strict(strict_server):
    """Whether a test passes or fails, the next finds no endless job in its way."""
    yield strict_server
    for dataset in strict_server.http.get("/v1/datasets").json()["items"]:
        strict_server.http.delete(f"/v1/datasets/{dataset['id']}?cascade=true")
    eventually(lambda: strict_server.metric("workers_idle") and not strict_server.metric('tasks_waiting{lane="long"}'))


def test_the_limits_are_stated_and_held(strict):
    assert LIMITS.items() <= strict.http.get("/v1/limits").json().items()
    dataset = strict.upload(FILE)
    stream, before = strict.create("streams", dataset=dataset)["id"], strict.stored()
    refusals = [
        ("n", strict.post("samples", dataset=dataset, n=50_001)),
        ("time_limit", strict.post("samples", dataset=dataset, time_limit=901)),
        ("n_lambdas", strict.post("fits", dataset=dataset, n_lambdas=61)),
        ("lambdas", strict.post("fits", dataset=dataset, lambdas=list(range(61, 0, -1)))),
        ("limit", strict.http.get(f"/v1/streams/{stream}/patterns?limit=50001")),
        *(
            ("limit", strict.http.get(f"/v1/datasets{path}?limit=201"))
            for path in ("", f"/{dataset}/items", f"/{dataset}/rows")
        ),
    ]
    for param, answer in refusals:
        assert problem(answer, 422, "invalid_spec")["param"] == param
    assert "8 levels" in problem(strict.http.post("/v1/samples", content=b"[" * 9), 422, "invalid_spec")["detail"]
    problem(strict.http.post("/v1/samples", content=b" " * (2**20 + 1)), 413, "too_large")
    problem(strict.http.post("/v1/datasets", content=b"[" * 10**5 + b"]" * 10**5), 422, "invalid_file")
    assert strict.stored() == before


@given(st.recursive(st.text('[]{}"\\a'), lambda inner: st.lists(inner) | st.dictionaries(st.text('["\\'), inner)))
def test_nesting_is_measured_without_parsing(value):
    def nesting(value):
        inner = value.values() if isinstance(value, dict) else value
        return 0 if isinstance(value, str) else 1 + max(map(nesting, inner), default=0)

    assert depth(json.dumps(value).encode()) == nesting(value)


def test_the_default_grid_stays_within_the_limit(strict):
    dataset = strict.upload(FILE)
    fit = strict.create("fits", dataset=dataset, max_length=1)
    assert len(fit["path"]) == fit["spec"]["n_lambdas"] == 60
    assert strict.create("fits", dataset=dataset, max_terms=2)["spec"]["n_lambdas"] is None


def test_a_full_queue_answers_429_and_the_other_lane_goes_on(strict):
    dataset = strict.upload(noise())
    strict.start("fits", dataset=dataset, **ENDLESS_FIT)
    for seed in (1, 2, 3):
        assert strict.post("fits", "respond-async", dataset=dataset, seed=seed, **ENDLESS_FIT).status_code == 202
    before, refused = strict.stored(), strict.post("fits", dataset=dataset, seed=4, **ENDLESS_FIT)
    problem(refused, 429, "queue_full")
    assert (refused.headers["Retry-After"], strict.stored()) == ("1", before)
    assert strict.post("fits", "respond-async", dataset=dataset, seed=3, **ENDLESS_FIT).status_code == 202
    assert strict.create("samples", dataset=dataset)["status"] == "succeeded"


def test_a_small_but_slow_sample_gives_way_on_the_short_lane(strict):
    dataset = strict.upload(noise())
    fit = strict.start("fits", dataset=dataset, seed=9, **ENDLESS_FIT)
    # Minutes of work, since few proposals qualify. Yet each pattern stays far below the work limit.
    hard = {"distribution": "frq", "constraints": {"min_support": 108, "min_length": 6, "max_length": 6}, "n": 10_000}
    slow = strict.start("samples", dataset=dataset, seed=1, **hard)
    assert strict.create("samples", dataset=dataset)["status"] == "succeeded"
    assert (strict.answer(slow)["status"], strict.metric('tasks_waiting{lane="long"}')) == ("queued", 1)
    strict.http.delete(fit)
    eventually(lambda: strict.answer(slow)["status"] == "running")


def test_cancelling_keeps_the_runner_warm(strict):
    url = strict.start("samples", dataset=strict.upload(FILE), **ENDLESS | {"n": 50_000})
    runners = strict.children("workers.runner")
    assert strict.http.post(f"{url}/cancel").json()["status"] == "cancelled"
    assert strict.children("workers.runner") == runners


def test_the_cache_stays_within_its_budget(strict):
    dataset, redis = strict.upload(FILE), strict.redis()
    for least in range(1, 60):
        strict.create("samples", dataset=dataset, distribution="frq^2", n=300, constraints={"min_support": least})
    held = [redis.strlen(key) for key in redis.keys("patternwell:cache:*")]
    assert len(held) < 59
    assert 0 < sum(held) <= strict.metric("cache_bytes") <= 2**22


def test_readiness_fails_while_no_runner_could_take_a_job(strict):
    for worker in (workers := strict.children("workers.worker")):
        worker.suspend()
    eventually(lambda: strict.http.get("/readyz").status_code == 503)
    assert strict.http.get("/healthz").status_code == 200
    for worker in workers:
        worker.resume()
    eventually(lambda: strict.answer("/readyz"))
    assert strict.metric('request_seconds_count{method="GET",route="/readyz",status="503"}') >= 1
