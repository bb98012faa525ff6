"""Associations and subgroups give the library's results over HTTP, in the client and on the command line."""

import csv
import io
import json
import random
import re
import subprocess
import sys

import polars as pl
import pytest

import patternwell
from app.http.routes.associations import AssociationResource
from app.http.routes.subgroups import SubgroupResource
from patternwell import Client, errors
from tests.collections.test_purpose import shop
from tests.service.conftest import FILE
from tests.service.server import COMMAND, problem
from tests.service.test_command_line import run

SHOP = json.dumps(shop()).encode()
_RNG = random.Random(5)
_PEOPLE = [(_RNG.randrange(18, 80), _RNG.choice(["Oslo", "Bonn", "Lyon"])) for _ in range(900)]
#: Every tenth row has no `churn`.
PEOPLE = "age,town,coast,spend,churn\n" + "".join(
    f"{age},{town},{'sea' if town == 'Oslo' else 'land'},{_RNG.gauss(50 + 30 * (age > 60), 9):.2f},"
    f"{('yes' if _RNG.random() < (0.8 if town == 'Oslo' and age < 40 else 0.1) else 'no') if at % 10 else ''}\n"
    for at, (age, town) in enumerate(_PEOPLE)
)
SOLUBILITY = "smiles,y\n" + "".join(f"{'C' * (1 + k % 7)}{'O' * (k % 2)},{3 * (k % 2) + k / 99}\n" for k in range(120))
VISITS = json.dumps({"rows": [[["a"], ["b"]], [["b"], ["a"]]] * 40, "targets": ["bought", "left"] * 40})
VALUED = json.dumps({"rows": shop(), "values": [[len(item) for item in row] for row in shop()]})
#: The kind of job, a file, how to read it, and what to ask.
CASES = {
    "baskets": ("associations", SHOP, {}, {}),
    "given": ("associations", SHOP, {}, {"given": ["fudge", "cake"], "rank_by": "lift"}),
    "values": ("associations", VALUED.encode(), {}, {"rank_by": "value"}),
    "rules on a table": ("associations", PEOPLE.encode(), {"target": "churn"}, {"size": 5}),
    "class": ("subgroups", PEOPLE.encode(), {"target": "churn"}, {}),
    "low mean": ("subgroups", PEOPLE.encode(), {"target": "spend"}, {"direction": "low"}),
    "itemsets": ("subgroups", FILE, {}, {"positive_class": "quit"}),
    "molecules": ("subgroups", SOLUBILITY.encode(), {"target": "y"}, {}),
    "sequences": ("subgroups", VISITS.encode(), {}, {}),
}
LISTINGS = {"associations": "rules", "subgroups": "subgroups"}
SCHEMAS = {"associations": AssociationResource, "subgroups": SubgroupResource}


def downloaded(server, kind, found, query="format=csv"):
    response = server.http.get(f"/v1/{kind}/{found['id']}/{LISTINGS[kind]}?{query}")
    assert response.status_code == 200, response.text
    return response.content


@pytest.mark.parametrize("case", CASES)
def test_a_list_is_the_librarys_and_fits_the_schema(server, case):
    kind, file, reading, options = CASES[case]
    expected = getattr(patternwell, kind)(patternwell.read(file, **reading), **options)
    dataset = server.upload(file, **reading)
    found = server.create(kind, dataset=dataset, **options)
    SCHEMAS[kind].model_validate(found)
    assert found[LISTINGS[kind]] == expected.entries() != []
    assert found.items() >= (expected.summary() | {"n": len(expected), "next": None}).items()
    assert server.post(kind, **found["spec"]).status_code == 200
    assert json.loads(downloaded(server, kind, found, "offset=1&limit=2"))[LISTINGS[kind]] == expected.entries()[1:3]
    table = expected.table()
    assert pl.read_csv(downloaded(server, kind, found), schema=table.schema).equals(table)
    with Client(server.url) as client:
        assert getattr(client, kind)(dataset, **options).table().equals(table)
        [listed] = [one for one in client.all(kind, dataset) if one.id == found["id"]]
        assert LISTINGS[kind] not in listed
        if kind == "subgroups":
            assert [listed.rows(k) for k in range(listed.n)] == [expected.rows(k).tolist() for k in range(listed.n)]


def test_a_subgroups_rows_come_page_by_page_and_give_its_rate(server):
    found = server.create("subgroups", dataset=server.upload(PEOPLE.encode(), target="churn"))
    first = found["subgroups"][0]
    rows = []
    url = f"/v1/subgroups/{found['id']}/subgroups/0/rows?limit=40"
    while url:
        page = server.http.get(url).json()
        rows += page["rows"]
        url = page["next"]
    assert len({one["row"] for one in rows}) == page["total"] == first["support"] > 40
    assert all(_PEOPLE[one["row"]][1] == "Oslo" for one in rows)
    assert sum(one["target"] == "yes" for one in rows) / len(rows) == pytest.approx(first["mean"])
    for route in ("rows", "positions"):
        problem(server.http.get(f"/v1/subgroups/{found['id']}/subgroups/{found['n']}/{route}"), 404, "not_found")


@pytest.mark.parametrize("kind", LISTINGS)
def test_finding_nothing_is_a_success_with_a_note_and_a_header(server, kind):
    file = json.dumps({"rows": [["a", "b"], ["a"], ["b"], ["c"]], "targets": [kind, "other"] * 2}).encode()
    dataset = server.upload(file)
    found = server.create(kind, dataset=dataset)
    assert (found["status"], found[LISTINGS[kind]], found["n"]) == ("succeeded", [], 0)
    assert "chance" in " ".join(found["notes"])
    assert json.loads(downloaded(server, kind, found, "format=json")) == {LISTINGS[kind]: [], "next": None}
    assert downloaded(server, kind, found).count(b"\n") == 1
    assert pl.read_parquet(downloaded(server, kind, found, "format=parquet")).is_empty()
    shown = run(kind, "-", "--output", "table", input=file.decode())
    assert (shown.returncode, "chance" in shown.stdout) == (0, True)
    assert problem(server.http.delete(f"/v1/datasets/{dataset}"), 409, "in_use")["dependents"] == [
        f"/v1/{kind}/{found['id']}"
    ]


@pytest.mark.parametrize("kind", LISTINGS)
def test_names_stay_text_in_a_spreadsheet_and_on_a_terminal(server, kind):
    rows = [["=1+1", '@café, "hot"'], ["-x\x1b[2J", "[red]tea"]] * 30
    file = json.dumps({"rows": rows, "targets": [1, 0] * 30})
    content = downloaded(server, kind, server.create(kind, dataset=server.upload(file.encode())))
    cells = [cell for line in csv.reader(io.StringIO(content.decode("utf-8-sig"))) for cell in line]
    assert not [cell for cell in cells if cell.startswith(("=", "@", "-", "+"))]
    assert any(cell.startswith(("'=1+1", "'@café")) for cell in cells)
    assert content.startswith(b"\xef\xbb\xbf") == ("é" in "".join(cells))
    assert "\x1b" not in run(kind, "-", "--output", "table", input=file).stdout


def test_bad_requests_name_their_fault(server):
    baskets, visits = server.upload(SHOP), server.upload(VISITS.encode())
    constant = server.upload(json.dumps({"rows": [["a"], ["b"]], "targets": [1, 1]}).encode())
    for kind, fields, param in [
        ("associations", {"dataset": visits}, "dataset"),
        ("associations", {"dataset": baskets, "rank_by": "value"}, "rank_by"),
        ("associations", {"dataset": baskets, "then": ["caviar"]}, "then"),
        ("associations", {"dataset": baskets, "alpha": 0}, "alpha"),
        ("subgroups", {"dataset": baskets}, "dataset"),
        ("subgroups", {"dataset": constant}, "dataset"),
        ("subgroups", {"dataset": visits, "positive_class": "stayed"}, "positive_class"),
    ]:
        assert problem(server.post(kind, **fields), 422, "invalid_spec")["param"] == param
    with Client(server.url) as client, pytest.raises(errors.InvalidSpec, match="target"):
        client.subgroups(baskets)
    assert run("subgroups", "-", input=SHOP.decode()).returncode == 2


@pytest.mark.parametrize("format", ["table", "ndjson", "csv", "parquet"])
@pytest.mark.parametrize("kind", LISTINGS)
def test_a_command_gives_the_same_bytes_here_and_on_a_server(server, kind, format):
    command = [*COMMAND, kind, "-", "--target", "churn", "--size", "3", "--output", format]
    here, there = (
        subprocess.run([*command, *where], input=PEOPLE.encode(), capture_output=True, check=True)
        for where in ([], ["--url", server.url])
    )
    assert (here.stdout, here.stderr) == (there.stdout, there.stderr)
    expected = getattr(patternwell, kind)(patternwell.read(PEOPLE.encode(), target="churn"), size=3)
    if format == "ndjson":
        assert [json.loads(line) for line in here.stdout.splitlines()] == expected.entries()
        assert here.stderr.decode().splitlines() == expected.notes != []
    elif format == "table":
        assert re.match(r"(rule +rows +confidence|subgroup +rows +rate) +base", here.stdout.decode())


def test_the_command_gives_a_subgroups_rows(server):
    expected = patternwell.subgroups(patternwell.read(PEOPLE.encode(), target="churn")).rows(0).tolist()
    for where in ([], ["--url", server.url]):
        command = ["subgroups", "-", "--target", "churn", *where]
        assert list(map(int, run(*command, "--rows", "0", input=PEOPLE).stdout.split())) == expected
        assert run(*command, "--rows", "99", input=PEOPLE).returncode == 2


def test_after_the_warm_up_no_list_compiles_a_kernel():
    script = """
import gc, numba, patternwell
from tests.service.test_findings import CASES, SHOP
from workers import warmup

def compiled():
    kernels = [one for one in gc.get_objects() if type(one) is numba.core.registry.CPUDispatcher]
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}

for stage in warmup._STAGES:
    stage()
before = compiled()
for kind, file, reading, options in CASES.values():
    getattr(patternwell, kind)(patternwell.read(file, **reading), **options)
for distribution in ("common", "surprising"):
    patternwell.collect(patternwell.sample(patternwell.read(SHOP), distribution, seed=1), select="diverse", refine=True)
print(sorted(name for name, _ in compiled() - before))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
