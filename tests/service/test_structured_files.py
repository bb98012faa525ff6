"""Orders, logs, matrices and molecules give the library's dataset through the client and the command line."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import patternwell
from tests.service.server import COMMAND

SALES = b"who,day,what,n,each\n1,2,tea,2,1.5\n1,2,jam,1,2\n1,1,oat,1,1\n2,1,tea,-1,1.5\n"
SALTS = b"mol,heat\nCC(=O)[O-].[Na+],1.5\nC(C,2.5\nCC#N,3.5\nc1ccccc1,4\n"


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (SALES, {"group_by": ["who", "day"], "item_column": "what", "quantity": "n", "price": "each"}),
        (SALES, {"group_by": "who", "item_column": "what", "order_by": "day"}),
        (SALTS, {"largest_fragment": True, "covariates": "heat"}),
        (b"tags,y\na;b,1\nb,0\n", {"types": {"tags": "items"}, "item_separator": ";", "target": "y"}),
        (pd.DataFrame({"bought": [["tea", "jam"], ["tea"]]}), {}),
        (np.eye(3, dtype=bool), {}),
        (sparse.coo_matrix(2 * np.eye(3)), {}),
    ],
    ids=range(7),
)
def test_the_client_gets_the_librarys_dataset(server, source, options):
    here = patternwell.read(source, **options).info.model_dump(mode="json", exclude={"notes"})
    with patternwell.Client(server.url) as client:
        there = server.http.get(f"/v1/datasets/{client.upload(source, **options).id}").json()
    assert {name: there[name] for name in here} == here


def test_the_command_line_groups_by_several_columns():
    flags = ["--group-by=who", "--group-by=day", "--item-column=what", "--quantity=n", "--min-length=2"]
    done = subprocess.run([*COMMAND, "sample", "-", "-n", "5", *flags], input=SALES, capture_output=True, check=True)
    assert (b"jam" in done.stdout, b"oat" in done.stdout) == (True, False)
