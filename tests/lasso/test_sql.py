import csv
import io
import random
import sqlite3
from contextlib import closing

import pytest

from patternwell import Dataset, Model, fit, read
from patternwell.errors import InvalidSpec

_RNG = random.Random(0)
NAMES = ["age", 'a "b"; --', "kids", "member", "vip", "zip", "seen", "y"]
ROWS = [
    [
        _RNG.choice([None, -200, *(round(_RNG.uniform(-5, 80), 2) for _ in range(9))]),
        _RNG.choice([None, "it's", "'); DROP TABLE t; --", " é "]),
        _RNG.choice([None, 0, 1, 2]),
        _RNG.choice([True, False]),
        _RNG.choice([0, 1, None]),
        _RNG.choice([1011, 2022, 3033]),
        _RNG.choice([None, *(f"202{k % 2}-0{1 + k % 3}-1{k}T{3 * k:02}:30:00+02:00" for k in range(8))]),
        _RNG.random(),
    ]
    for _ in range(400)
]
csv.writer(_TEXT := io.StringIO()).writerows([NAMES, *ROWS])
FILE = _TEXT.getvalue().encode()


def evaluated(expression, rows, kind):
    with closing(sqlite3.connect(":memory:")) as database:
        columns = ", ".join('"{}" {}'.format(name.replace('"', '""'), kind) for name in NAMES)
        database.execute(f"CREATE TABLE t ({columns})")
        database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        return [value for (value,) in database.execute(f"SELECT {expression} FROM t")]


@pytest.mark.parametrize("binning", ["quantiles", "thresholds"])
@pytest.mark.parametrize("kind", ["", "REAL", "imported"])
def test_sqlite_gives_the_models_scores(binning, kind):
    dataset = read(FILE, target="y", binning=binning, missing="-200", types=["vip:flag"])
    model = fit(dataset, cv=0, n_lambdas=8, lambda_min_ratio=0.02).model(-1)
    used = {(test["column"], test["part"]) for term in model.terms for test in term["conditions"]}
    assert (len(used), len(model.terms) > 200) == (10, True)
    as_text = [["" if cell is None else str(cell) for cell in row] for row in ROWS]
    found = evaluated(model.sql(), *((as_text, "TEXT") if kind == "imported" else (ROWS, kind)))
    assert found == pytest.approx(model.scores(FILE).tolist())


def test_labels_and_probabilities():
    model = fit(read(FILE, target="zip"), positive_class=1011, cv=0, n_lambdas=5, lambda_min_ratio=0.3).model(-1)
    model = Model(model.document | {"classes": {"positive": "it's", "negative": "no"}})
    predictions = model.predict(FILE)
    assert evaluated(model.sql("value"), ROWS, "") == [one["value"] for one in predictions]
    assert evaluated(model.sql("probability"), ROWS, "") == pytest.approx([one["probability"] for one in predictions])
    assert len({one["value"] for one in predictions}) == 2


def test_only_a_table_has_sql():
    with pytest.raises(InvalidSpec, match="table"):
        fit(Dataset.from_rows([["a"], []], [0.5, 2]), loss="squared").model(0).sql()
