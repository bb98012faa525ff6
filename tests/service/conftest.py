import json
import random

import pytest

from tests.service.s3 import S3Server
from tests.service.server import Server

_RNG = random.Random(3)
ROWS = [[f"i{k}" for k in range(40) if _RNG.random() < 0.7 - k / 80] for _ in range(500)]
TARGETS = ["quit" if {"i1", "i4"} <= set(row) or _RNG.random() < 0.1 else "stay" for row in ROWS]
FILE = json.dumps({"rows": ROWS, "targets": TARGETS}).encode()
#: The paper's proposal needs thousands of steps for each of these patterns, so the job runs until it is stopped.
ENDLESS = {"distribution": "frq^4", "method": "cftp_paper", "n": 10_000_000}
#: A few seconds, in many parts.
SLOW = {"distribution": "frq^2", "method": "cftp_paper", "n": 300_000}
#: On `noise(800, 60)` the first λ come at once and the last after a minute. On `noise()` the last never come.
ENDLESS_FIT = {"max_length": 12, "lambda_min_ratio": 1e-5, "n_lambdas": 60, "cv": 0}


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data"), workers=2, max_upload_mb=2) as server:
        yield server


@pytest.fixture
def dataset(server):
    return server.upload(FILE)


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with S3Server(tmp_path_factory.mktemp("s3")) as s3:
        yield s3


def noise(n_rows=1500, n_items=90):
    rng = random.Random(0)
    rows = [[item for item in range(n_items) if rng.random() < 0.6] for _ in range(n_rows)]
    return json.dumps({"rows": rows, "targets": [rng.random() for _ in rows]}).encode()
