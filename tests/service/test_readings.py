"""Plans, left-out rows and readings, through HTTP, the client and the command line."""

import shlex
import subprocess

import pytest

import patternwell
from patternwell.errors import AmbiguousFile
from tests.service.server import COMMAND, problem

REPORT = b"Sales\n\n'town';'sold'\n'a';'Ash';10\n'b';'Elm';25\n'c';'Ash';40\n'd';'Total';75\n"
UNCLEAR = b"left,right\n" + b"tea,jam\noat,tea\njam,oat\n" * 3


def test_a_plan_and_the_rows_left_out_are_the_librarys(server):
    here = patternwell.read(REPORT)
    there = server.http.post("/v1/datasets", content=REPORT).json()
    assert (there["plan"], there["left_out"]) == (here.plan, here.left_out.model_dump())
    assert [row["line"] for row in there["left_out"]["rows"]] == [1, 7]
    again = server.http.post("/v1/datasets", params=there["plan"], content=REPORT).json()
    assert (again["n_rows"], again["columns"], again["plan"]) == (3, there["columns"], there["plan"])


def test_each_reading_can_be_sent_back(server):
    readings = problem(server.http.post("/v1/datasets", content=UNCLEAR), 422, "ambiguous_file")["readings"]
    with patternwell.Client(server.url) as client:
        with pytest.raises(AmbiguousFile) as caught:
            client.upload(UNCLEAR)
        assert caught.value.readings == readings
        assert [client.upload(UNCLEAR, **one["options"]).format for one in readings] == ["table", "baskets"]


@pytest.mark.parametrize("on_server", [False, True])
def test_the_command_line_prints_readings_as_flags_and_tells_of_rows_left_out(server, on_server):
    command = [*COMMAND, "sample", "-", "-n", "1", *(["--url", server.url] if on_server else [])]
    asked = subprocess.run(command, input=UNCLEAR, capture_output=True)
    flags = [line.partition("add: ")[2] for line in asked.stderr.decode().splitlines()[1:]]
    assert (asked.returncode, flags) == (3, ["--format=table --header=true", "--format=baskets"])
    answered = subprocess.run([*command, *shlex.split(flags[0]), "--leave-out=3"], input=UNCLEAR, capture_output=True)
    assert answered.returncode == 0
    assert b"Left out 1 row(s): line 3" in answered.stderr


def test_a_list_can_be_narrowed_to_one_dataset(server):
    with patternwell.Client(server.url) as client:
        one, other = client.upload([["list", "a"], ["b"]]), client.upload([["list", "c"], ["d"]])
        own = {client.sample(one, n=1, seed=seed).id for seed in range(3)}
        client.sample(other, n=1, seed=0)
        assert {sample.id for sample in client.all("samples", dataset=one)} == own
        assert [dataset.id for dataset in client.all("datasets", dataset=one)] == [one.id]
        assert client.all("fits", dataset=one) == []
    first = server.http.get(f"/v1/samples?dataset={one.id}&limit=2").json()
    second = server.http.get(first["next"]).json()
    assert (first["total"], {sample["id"] for sample in first["items"] + second["items"]}) == (3, own)
    assert all(sample["created_at"] for sample in first["items"])
    problem(server.http.get("/v1/samples?dataset=nope"), 422, "invalid_spec")
