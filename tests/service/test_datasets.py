import gzip

import pytest

from tests.service.server import eventually, problem

BASKETS = b"tea,jam\ntea,oat,jam\ntea\n"


def test_an_upload_says_what_it_holds_and_equal_uploads_share_it(server):
    first = server.http.post("/v1/datasets?name=larder", content=BASKETS)
    assert first.status_code == 201
    expected = {"status": "succeeded", "kind": "itemsets", "format": "baskets", "n_rows": 3, "n_items": 3}
    assert expected.items() <= first.json().items()
    again = server.http.post("/v1/datasets", files={"file": ("any.csv", BASKETS)})
    assert (again.status_code, again.json()) == (200, first.json())
    assert first.json()["id"] in [entry["id"] for entry in server.http.get("/v1/datasets").json()["items"]]
    page = server.http.get(first.headers["Location"] + "/items?limit=2").json()
    assert page["items"] == [{"item": "tea", "support": 3}, {"item": "jam", "support": 2}]
    assert server.http.get(page["next"]).json() == {"items": [{"item": "oat", "support": 1}], "next": None}


@pytest.mark.parametrize(
    ("query", "content", "status", "code", "culprit"),
    [
        ("format=fimi", b"1 2\n3 x\n", 422, "invalid_file", {"line": 2}),
        ("", b'{"rows": [["a"], 5]}', 422, "invalid_file", {"param": "rows.1"}),
        ("", b"", 422, "invalid_file", {"param": "file"}),
        ("", gzip.compress(BASKETS)[:-9], 422, "invalid_file", {}),
        ("", gzip.compress(b"a,b\n" * 2**21), 413, "too_large", {}),
        ("", b"a,b\n" * 2**20, 413, "too_large", {}),
        ("format=xml", BASKETS, 422, "invalid_spec", {"param": "format"}),
        ("fromat=fimi", BASKETS, 422, "invalid_spec", {"param": "fromat"}),
        ("encoding=rot13", BASKETS, 422, "invalid_spec", {"param": "encoding"}),
    ],
    ids=range(9),
)
def test_a_bad_upload_is_named_and_stores_nothing(server, query, content, status, code, culprit):
    before = server.stored()
    answer = problem(server.http.post(f"/v1/datasets?{query}", content=content), status, code)
    assert culprit.items() <= answer.items()
    eventually(lambda: server.stored() == before)


def test_reading_again_gives_the_dataset_that_a_new_upload_would(server):
    table = b"age,town\n20,a\n30,b\n40,a\n"
    again = server.http.post(f"/v1/datasets/{server.upload(table, bins=2)}/reread", json={"target": "town"})
    assert (again.status_code, again.json()["id"]) == (201, server.upload(table, bins=2, target="town"))


def test_a_chunked_body_past_the_limit_is_refused(server):
    problem(server.http.post("/v1/datasets", content=iter([b"a,b\n" * 2**18] * 3)), 413, "too_large")


def test_whoever_polls_a_bad_upload_learns_why_it_failed(server):
    url = server.http.post(
        "/v1/datasets?format=fimi", content=b"1\n\n2 y\n" * 10**5, headers={"Prefer": "respond-async"}
    )
    error = server.wait(url.headers["Location"])["error"] if url.status_code == 202 else url.json()
    assert error["line"] == 3


def test_a_dataset_in_use_is_deleted_only_with_its_dependents(server):
    before, dataset = server.stored(), server.upload(b"x,y\nx,y,z\n")
    sample = server.create("samples", dataset=dataset, n=5)
    stream = f"/v1/streams/{sample['stream']}"
    assert server.http.get(f"{stream}/patterns").status_code == 200
    refusal = problem(server.http.delete(f"/v1/datasets/{dataset}"), 409, "in_use")
    assert refusal["dependents"] == [f"/v1/samples/{sample['id']}", stream]
    assert server.http.delete(f"/v1/datasets/{dataset}?cascade=true").status_code == 204
    for url in (f"/v1/datasets/{dataset}", *refusal["dependents"], f"{stream}/patterns"):
        problem(server.http.get(url), 404, "not_found")
    assert server.stored() == before
    assert not server.redis().keys(f"patternwell:cache:{dataset}*")
