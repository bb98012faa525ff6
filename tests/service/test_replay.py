"""What a server does with samples and streams that another version of the sampler made."""

import json

import patternwell
from patternwell.store.replay import Replay
from tests.service.server import problem


def rewrite(server, url, **changes):
    record = server.record(url).model_copy(update=changes)
    (server.data_dir / record.kind / f"{record.id}.ndjson").write_bytes(record.line())


def test_a_stream_that_would_give_other_patterns_gives_none(server, dataset):
    sample = server.create("samples", dataset=dataset, distribution="frq^2", n=5, seed=7001)
    stream = server.create("streams", dataset=dataset, distribution="area", seed=7001)
    urls = [f"/v1/streams/{sample['stream']}", f"/v1/streams/{stream['id']}"]
    squared, area = (server.record(url).replay for url in urls)
    assert squared == server.record(f"/v1/samples/{sample['id']}").replay
    assert (squared.sampler_version, squared.distribution[0]["distribution"]["factors"][0]["power"]) == (1, 2)
    rewrite(server, urls[0], replay=area)
    rewrite(server, urls[1], replay=Replay(sampler_version=99))
    for url, cause in zip(urls, ["means something else", "version 99"], strict=True):
        for _ in ("from the record", "from the cache"):
            assert cause in problem(server.http.get(f"{url}/patterns"), 409, "cannot_replay")["detail"]
        assert server.http.delete(url).status_code == 204


def test_a_collection_reads_its_sample_and_does_not_draw_it(server, dataset):
    sample = server.create("samples", dataset=dataset, n=6, seed=7002)
    url = f"/v1/samples/{sample['id']}"
    rewrite(server, url, spec=server.record(url).spec | {"seed": 1}, replay=Replay(sampler_version=99))
    collected = server.create("collections", sample=sample["id"])["patterns"]
    assert {tuple(one["items"]) for one in collected} == {tuple(one["items"]) for one in sample["patterns"]}
    assert server.http.get(f"{url}/patterns?format=csv").text.count("\n") == 7
    assert server.http.delete(url).status_code == 204


def test_a_sample_of_several_parts_and_odd_names_is_read_back_whole(server):
    names = ["10", "9", 'a"b', "c\\d", "null", "é", "Z", "😀"]
    file = json.dumps([[name for at, name in enumerate(names) if row >> at & 1] for row in range(3, 256)]).encode()
    spec = {"distribution": "frq", "n": 40_000, "seed": 1}
    found = server.create("collections", sample=server.create("samples", dataset=server.upload(file), **spec)["id"])
    expected = patternwell.collect(patternwell.sample(patternwell.read(file), **spec))
    assert found["patterns"] == expected.table().to_dicts()


def test_refining_a_stored_sample_keeps_its_constraints(server, dataset):
    sample = server.create("samples", dataset=dataset, n=50, seed=1, constraints={"exclude": ["i1"]})
    refined = server.create("collections", sample=sample["id"], refine=True, refine_for="information_gain")
    items = {item for pattern in refined["patterns"] for item in pattern["items"]}
    assert "i4" in items
    assert "i1" not in items
