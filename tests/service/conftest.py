import json
import random

import pytest

from tests.service.server import Server

_RNG = random.Random(3)
ROWS = [[f"i{k}" for k in range(40) if _RNG.random() < 0.7 - k / 80] for _ in range(500)]
TARGETS = ["quit" if {"i1", "i4"} <= set(row) or _RNG.random() < 0.1 else "stay" for row in ROWS]
FILE = json.dumps({"rows": ROWS, "targets": TARGETS}).encode()
#: The paper's proposal needs thousands of steps for each of these patterns, so the job runs until it is stopped.
ENDLESS = {"distribution": "frq^4", "method": "cftp_paper", "n": 10_000_000}


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data"), workers=2, max_upload_mb=2) as server:
        yield server


@pytest.fixture
def dataset(server):
    return server.upload(FILE)
