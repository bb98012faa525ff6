"""openapi.md is run, command by command, against a real server."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parents[2] / "openapi.md").read_text()
EXAMPLES = re.findall(r"```sh\n(.*?)```\n+(?:```(json|text)\n(.*?)```)?", MANUAL, re.DOTALL)


def assert_shows(actual, shown):
    """The manual may leave out fields, and write … for a value or for the rest of a list."""
    if isinstance(shown, dict):
        for key, value in shown.items():
            assert_shows(actual[key], value)
    elif isinstance(shown, list):
        if shown[-1:] == ["…"]:
            actual, shown = actual[: len(shown) - 1], shown[:-1]
        for one, other in zip(actual, shown, strict=True):
            assert_shows(one, other)
    elif isinstance(shown, float):
        assert actual == pytest.approx(shown, rel=5e-3, abs=1e-9)
    elif shown != "…":
        assert actual == shown


def test_every_example_gives_what_the_manual_shows(server, tmp_path):
    variables = {"PATH": os.environ["PATH"], "URL": server.url}
    for command, language, shown in EXAMPLES:
        script = f'curl() {{ command curl -sS "$@"; }}; set -e\n{command}'
        output = subprocess.check_output(["bash", "-c", script], env=variables, cwd=tmp_path, text=True)
        if language == "json":
            assert_shows(json.loads(output), json.loads(shown))
        elif language == "text":
            assert re.search(".*".join(map(re.escape, shown.strip().split("…"))), output, re.DOTALL), output
        else:
            assert not re.search(r'(?<!"error":)\{"title"', output), command
        if kept := re.search(r"# its id is \$(\w+)", command):
            variables[kept[1]] = json.loads(output)["id"]


def test_the_manual_has_an_example_of_every_route(server):
    commands = [line for command, _, _ in EXAMPLES for line in command.replace("\\\n", " ").split("curl ")[1:]]
    used = set()
    for command in commands:
        posts = re.search(r" (-d|--data-binary|-F) ", f" {command}")
        method = found[1] if (found := re.search(r"-X (\w+)", command)) else "POST" if posts else "GET"
        used.add((method, re.search(r"\$URL(/[^\s?\"]*)", command)[1]))
    for path, methods in server.http.get("/openapi.json").json()["paths"].items():
        pattern = re.sub(r"\{\w+\}", "[^/]+", path)
        for method in methods:
            assert any(verb == method.upper() and re.fullmatch(pattern, url) for verb, url in used), (method, path)


def test_every_field_and_parameter_is_described(server):
    document = server.http.get("/openapi.json").json()
    for name, schema in document["components"]["schemas"].items():
        for field, about in schema.get("properties", {}).items():
            assert "description" in about, (name, field)
    for methods in document["paths"].values():
        for operation in methods.values():
            assert all("description" in parameter for parameter in operation.get("parameters", [])), operation
