import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from itertools import islice

import httpx2
import pandas as pd
import pytest

import patternwell
from patternwell import Client, errors
from tests.service.conftest import ENDLESS, FILE, ROWS, SLOW
from tests.test_estimators import OLD_IN_OSLO, X


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


@contextmanager
def proxy(server, refusals=(), cut_after=None):
    """Answers its first connections with these statuses, and breaks each later one after so many bytes."""
    address, refusals = httpx2.URL(server.url), list(refusals)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            if refusals:
                self.request.recv(2**16)
                head = (
                    f"HTTP/1.1 {refusals.pop()} No\r\nRetry-After: 0\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
                )
                self.request.sendall(head.encode())
                return
            with socket.create_connection((address.host, address.port)) as upstream:
                threading.Thread(target=relay, args=(self.request, upstream, None), daemon=True).start()
                relay(upstream, self.request, cut_after and cut_after(self))

    def relay(source, sink, left):
        with suppress(OSError):
            while left != 0 and (data := source.recv(left or 2**16)):
                sink.sendall(data)
                left = left and left - len(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as listener:
        listener.daemon_threads = True
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_address[1]}"
        listener.shutdown()


def test_it_loads_neither_numba_nor_polars(server):
    script = f"import patternwell, sys; c = patternwell.Client({server.url!r}); c.sample(c.upload([['a', 'b']]))\n"
    loaded = subprocess.check_output([sys.executable, "-c", script + "print(*sys.modules)"], text=True).split()
    assert "httpx2" in loaded
    assert not {"numba", "polars", "numpy", "fastapi"} & set(loaded)


def test_a_data_frame_gives_the_librarys_results_as_data_frames(client):
    frame = X.assign(gold=OLD_IN_OSLO)
    here, there = patternwell.read(frame, target="gold"), client.upload(frame, target="gold", name="people")
    assert (there.name, there.columns) == ("people", here.info.model_dump()["columns"])
    assert dict(there.table().rows()) == dict(zip(here.items, here.supports, strict=True))
    drawn, sample = patternwell.sample(here, "frq^2", n=3000, seed=1), client.sample(there, "frq^2", n=3000, seed=1)
    assert sample.table().equals(drawn.table())
    assert client.collect(sample, select="diverse").table().equals(patternwell.collect(drawn, select="diverse").table())
    assert client.outliers(there, n=99).table().equals(patternwell.outliers(here, n=99).table())
    expected, fit = patternwell.fit(here, max_terms=1), client.fit(there.id, max_terms=1)
    assert (fit.table().equals(expected.table()), fit.model().document) == (True, expected.model().document)
    predictions = client.predict(fit, X)
    assert predictions["score"].to_list() == expected.model().scores(X).tolist()
    assert predictions["terms"].to_list() == [
        [term["text"] for term in one["terms"]] for one in expected.model().predict(X)
    ]
    assert fit.id in [one.id for one in client.all("fits")]


def test_errors_are_typed(client, tmp_path):
    (tmp_path / "bad.dat").write_text("1 2\n3 x\n")
    with pytest.raises(errors.InvalidFile) as raised:
        client.upload(tmp_path / "bad.dat", format="fimi")
    assert raised.value.line == 2
    dataset = client.upload(ROWS, labels=pd.Series(range(len(ROWS))) % 2)
    with pytest.raises(errors.TimeLimit):
        client.sample(dataset, time_limit=0.1, **ENDLESS)
    with pytest.raises(errors.InUse) as raised:
        dataset.delete()
    assert len(raised.value.dependents) == 1
    dataset.delete(cascade=True)
    with pytest.raises(errors.NotFound):
        client.get("datasets", dataset.id)


def test_429_and_503_are_retried_until_the_limit(server, dataset):
    with proxy(server, [429, 503, 429]) as url, Client(url) as client:
        assert client.sample(dataset, n=3).n == 3
    with proxy(server, [429] * 99) as url, Client(url, retry_seconds=0.3) as client, pytest.raises(errors.QueueFull):
        client.sample(dataset)
    with Client(url) as client, pytest.raises(errors.Unavailable):  # nothing has ever answered there
        client.sample(dataset)


def test_a_stream_and_a_download_resume_where_they_broke(server, client, dataset):
    expected = patternwell.sample(patternwell.read(FILE), "frq^2", n=4000, seed=8).table()
    sample, cuts = client.sample(dataset, "frq^2", n=4000, seed=8), iter(range(100_000, 10**7, 100_003))
    with proxy(server, cut_after=lambda _: next(cuts)) as url, Client(url) as broken:
        assert list(islice(broken.replay(sample.stream, offset=7), 3993)) == expected[7:].to_dicts()
        assert b"".join(broken.download(f"{sample.url}/patterns", format="ndjson")).decode() == expected.write_ndjson()
    assert next(cuts) > 500_000
    assert len(list(client.replay(client.stream(dataset), limit=1500))) == 1500


def test_a_long_job_shows_a_bar(server, dataset, capsys):
    with Client(server.url, progress=True) as client:
        assert client.sample(dataset, seed=31, **SLOW | {"n": 600_000}).status == "succeeded"
    assert "sample: " in capsys.readouterr().err


def test_a_frame_gives_the_dataset_that_it_gives_in_the_library(client, server):
    typed = pd.DataFrame(
        {
            "plan": pd.Categorical([10, 25, 70] * 4),
            "dose": pd.array([0.1, 0.3, None, 0.7] * 3, "Float32"),
            "when": pd.date_range("2024-01-01", periods=12, freq="29h", tz="Asia/Kolkata"),
            "w": range(12),
            "y": ["a", "b", None] * 4,
        }
    )
    counts = pd.crosstab(pd.Series([1, 1, 2, 2, 2], name="order"), pd.Series(list("abaab"), name="item"))
    for frame, options in ((counts, {}), (typed, {"target": "y", "weight": "w", "missing": {"plan": "70"}})):
        info = patternwell.read(frame, **options).info.model_dump()
        uploaded = client.upload(frame, **options)
        assert {name: uploaded[name] for name in info} == info
    found = server.http.get(f"/v1/datasets/{uploaded['id']}/rows", params={"item": "plan=25"}).json()["rows"]
    assert [row["target"] for row in found] == ["b"] * 4
    found = server.http.get(f"/v1/datasets/{uploaded['id']}/rows", params={"item": "dose<0.2"}).json()["rows"]
    assert [row["target"] for row in found] == ["a", "b", None]
