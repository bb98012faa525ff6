import json
import os
import pty
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

import patternwell
from tests.service.conftest import FILE, ROWS, TARGETS
from tests.service.s3 import free_ports
from tests.service.server import COMMAND


@pytest.fixture
def file(tmp_path):
    (tmp_path / "rows.json").write_bytes(FILE)
    return tmp_path / "rows.json"


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, **options)


def on_a_terminal(*arguments):
    reading, writing = pty.openpty()
    text, variables = b"", os.environ | {"COLUMNS": "100", "TERM": "dumb"}
    with subprocess.Popen([*COMMAND, *arguments], stdout=writing, env=variables) as process, suppress(OSError):
        os.close(writing)
        while chunk := os.read(reading, 2**16):
            text += chunk
    os.close(reading)
    assert process.wait() == 0
    return text.decode()


@pytest.mark.parametrize("format", ["ndjson", "csv", "parquet"])
def test_a_sample_has_the_same_bytes_here_and_on_a_server(server, file, format):
    command = [*COMMAND, "sample", file, "--distribution", "frq^3", "--seed", "42", "-n", "20000", "--output", format]
    here = subprocess.check_output(command)
    assert here == subprocess.check_output([*command, "--url", server.url])
    expected = patternwell.sample(patternwell.read(FILE), "frq^3", n=20_000, seed=42).table()
    assert format != "ndjson" or here.decode() == expected.write_ndjson()


def test_a_short_list_is_the_same_here_and_on_a_server_and_from_standard_input(server, file):
    options = ["--seed", "1", "--select", "diverse", "--size", "3", "--refine"]
    here, there = run("sample", file, *options), run("sample", "-", *options, "--url", server.url, input=FILE.decode())
    assert (here.stdout, here.stderr) == (there.stdout, "")
    assert len(here.stdout.splitlines()) == 3


def test_a_table_shows_the_class_that_was_asked_for_beside_its_base(server, file):
    command = ["sample", file, "--seed", "1", "--distribution", "discriminative", "--positive-class", "stay"]
    command += ["--select", "diverse", "--size", "3", "--refine", "--output", "table"]
    shown = run(*command).stdout
    assert shown == run(*command, "--url", server.url).stdout
    assert re.match(r"pattern +rows +of all +items' lift +class +rate +base +ratio", shown)
    lines = re.findall(r" stay +([\d.]+)% +([\d.]+)% +([\d.]+)", shown)
    assert len(lines) == 3
    for rate, base, ratio in [map(float, line) for line in lines]:
        assert base == pytest.approx(100 * TARGETS.count("stay") / len(ROWS), abs=0.05)
        assert 1 < ratio == pytest.approx(rate / base, abs=0.01)


def test_a_fit_is_exported_and_predicts_here_and_on_a_server(server, file, tmp_path):
    options = ["--n-lambdas", "10", "--max-terms", "1"]
    here, there = run("fit", file, *options), run("fit", file, *options, "--url", server.url)
    assert json.loads(here.stdout) == json.loads(there.stdout)
    (tmp_path / "model.json").write_text(here.stdout)
    lines = run("predict", tmp_path / "model.json", file).stdout
    assert lines == run("predict", re.search("[0-9a-f]{24}", there.stderr)[0], file, "--url", server.url).stdout
    values = ["quit" if {"i1", "i4"} <= set(row) else "stay" for row in ROWS]
    assert [json.loads(line)["value"] for line in lines.splitlines()] == values
    assert re.search(r"if i1 & i4 +\d+", on_a_terminal("fit", file, *options, "--url", server.url))
    assert "and 400 more" in on_a_terminal("predict", tmp_path / "model.json", file)


def test_names_stay_text_on_a_terminal_and_in_a_spreadsheet(tmp_path):
    rows = {"rows": [["[red]a", "b\x1b[2J"], ["c"]] * 9, "targets": ["=1+1", "-1é"] * 9}
    (file := tmp_path / "rows.json").write_text(json.dumps(rows))
    assert re.search(r"\[red]a & b\ufffd\[2J +9 +50.0% +2 ", on_a_terminal("sample", file, "-n", "1", "--seed", "1"))
    (tmp_path / "model.json").write_text(run("fit", file).stdout)
    ascii = os.environ | {"PYTHONIOENCODING": "ascii"}
    lines = run("predict", tmp_path / "model.json", file, "--output", "csv", env=ascii).stdout.splitlines()
    assert [line.split(",")[0] for line in lines[:3]] == ["value", "'=1+1", "'-1é"]


def test_an_item_is_named_as_it_is_typed_here_and_on_a_server(server, tmp_path):
    (file := tmp_path / "rows.json").write_text(json.dumps([["{a}", "-b", "c"]] * 9))
    options = ["--include", "{a}", "--exclude", "-b", "-n", "5", "--seed", "1"]
    for place in ([], ["--url", server.url]):
        lines = run("sample", file, *options, *place).stdout.splitlines()
        assert [json.loads(line)["items"] for line in lines] == [["c", "{a}"]] * 5


def test_the_exit_code_names_the_kind_of_fault(server, file):
    for code, *arguments in [
        (2, "sample", file, "-n", "0"),
        (2, "fit", file, "--no-such-option"),
        (3, "sample", file.with_name("absent"), "--url", server.url),
        (3, "sample", file, "--format", "fimi"),
        (4, "sample", file, "--min-support", "999", "--url", server.url),
        (5, "sample", file, "--url", f"127.0.0.1:{free_ports(1)[0]}"),
    ]:
        ended = run(*arguments)
        assert (ended.returncode, ended.stdout, "Traceback" in ended.stderr) == (code, "", False)


def test_the_manuals_ci_job_passes_until_the_data_changes(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text()
    save, check = re.findall(r"patternwell sample baskets.csv .*", manual.partition("## In a CI job")[2])
    (tmp_path / "baskets.csv").write_text("tea,jam\ntea,jam,oat\n" * 9)

    def shell(line):
        script = f'set -o pipefail; patternwell() {{ {" ".join(COMMAND)} "$@"; }}; {line}'
        return subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True).returncode

    assert (shell(save), shell(check)) == (0, 0)
    (tmp_path / "baskets.csv").write_text("tea,jam\ntea,oat\n" * 9)
    assert shell(check) == 1
