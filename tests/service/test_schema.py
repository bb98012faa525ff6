"""schemathesis sends what the schema allows, and what it does not, to a real server."""

import json
import subprocess
import sys
from pathlib import Path

from tests.service.conftest import FILE
from tests.service.server import Server

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_no_server_error_and_no_answer_outside_the_schema(tmp_path):
    with Server(tmp_path / "data", time_limit=2, max_sample_size=20_000) as server:
        dataset = server.upload(FILE)
        sample = server.create("samples", dataset=dataset, normaliser=True)
        ids = {"datasets": dataset, "samples": sample["id"], "streams": sample["stream"]}
        ids["fits"] = server.create("fits", dataset=dataset, n_lambdas=5)["id"]
        ids["collections"] = server.create("collections", sample=sample["id"], select="krimp", held_out=dataset)["id"]
        ids["outliers"] = server.create("outliers", dataset=dataset, n=100)["id"]
        for kind in ("associations", "subgroups"):
            ids[kind] = server.create(kind, dataset=dataset)["id"]
        # Real ids, or nearly every request would end in 404. Deleting comes last, for the same reason.
        config = ["[dictionaries.datasets]", f'values = ["{dataset}"]']
        config += ["[dictionaries.samples]", f'values = ["{sample["id"]}"]', "[parameters]"]
        config += ['"body.dataset" = {dictionary = "datasets"}', '"body.sample" = {dictionary = "samples"}']
        for kind, id in ids.items():
            known = f'"path.id" = {json.dumps(id)}, "path.k" = {json.dumps(0 if kind == "subgroups" else "selected")}'
            config.append(f'[[operations]]\ninclude-path-regex = "^/v1/{kind}/"\nparameters = {{{known}}}')
        (tmp_path / "schemathesis.toml").write_text("\n".join(config))
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.url}/openapi.json",
            "--checks",
            CHECKS,
        ]
        command += ["--max-examples", "15", "--generation-deterministic", "--suppress-health-check", "all"]
        for methods in ("--exclude-method", "--include-method"):
            run = [*command, "--phases", "examples,coverage,fuzzing", methods, "DELETE"]
            ended = subprocess.run(run, cwd=tmp_path, capture_output=True, text=True)
            assert ended.returncode == 0, ended.stdout
        assert server.metric('jobs_ended_total{kind="samples",status="succeeded"}') > 5
