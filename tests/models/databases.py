"""Real databases, each with one table `t` that a test fills."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import psycopg
import pytest

#: The kinds of column that tests name, where a database calls them otherwise.
_TYPES = {
    "sqlite": {"double": "REAL", "float32": "REAL", "nocase": "TEXT COLLATE NOCASE", "timestamp": "TEXT"},
    "duckdb": {"float32": "FLOAT", "nocase": "TEXT COLLATE NOCASE"},
    "postgres": {"double": "DOUBLE PRECISION", "float32": "REAL", "nocase": "TEXT COLLATE nocase"},
}


class Database:
    def __init__(self, dialect, connection):
        self.dialect = dialect
        self.connection = connection

    def load(self, columns, types="text"):
        """`columns` has each name's cells, and `types` one kind for all or a kind for each name."""
        kinds = [types if isinstance(types, str) else types[name] for name in columns]
        names = ['"' + name.replace('"', '""') + '"' for name in columns]
        declared = [f"{name} {_TYPES[self.dialect].get(kind, kind)}" for name, kind in zip(names, kinds, strict=True)]
        self.connection.execute("DROP TABLE IF EXISTS t")
        self.connection.execute(f"CREATE TABLE t (place INTEGER, {', '.join(declared)})")
        rows = [(at, *row) for at, row in enumerate(zip(*columns.values(), strict=True))]
        marks = "(" + ", ".join(["%s" if self.dialect == "postgres" else "?"] * (len(columns) + 1)) + ")"
        cells = [cell for row in rows for cell in row]
        self.connection.execute(f"INSERT INTO t VALUES {', '.join([marks] * len(rows))}", cells)

    def evaluate(self, expression):
        return [row[0] for row in self.connection.execute(f"SELECT {expression} FROM t ORDER BY place").fetchall()]


@contextmanager
def opened(dialect):
    if dialect == "postgres":
        with (
            _postgres() as folder,
            psycopg.connect(host=folder, user="test", dbname="postgres", autocommit=True) as one,
        ):
            one.execute("CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
            yield Database(dialect, one)
    else:
        with closing((sqlite3 if dialect == "sqlite" else duckdb).connect(":memory:")) as connection:
            yield Database(dialect, connection)


@contextmanager
def _postgres():
    """A server that listens only on a socket in a folder of its own. It refuses to run as root."""
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="postgres-", dir="/tmp") as folder:  # a socket's path must be short
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--username=test", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "--log", f"{folder}/log", "-o", f"-k {folder} -c listen_addresses= -c fsync=off")
        try:
            yield folder
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
