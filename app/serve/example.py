"""A small made-up dataset to try the service on: the orders of a café, and whether the guest left a tip."""

import json
from random import Random

from patternwell.client import Client

_HABITS = [
    ("coffee", "croissant", "orange juice"),
    ("tea", "scone", "jam", "cream"),
    ("soup", "bread", "butter"),
    ("sandwich", "crisps", "lemonade"),
    ("coffee", "cake"),
    ("hot chocolate", "cookie", "cream"),
]


def orders() -> dict[str, object]:
    random = Random(7)
    menu = sorted({item for habit in _HABITS for item in habit})
    rows = []
    targets = []
    for _ in range(600):
        usual = {item for habit in random.sample(_HABITS, random.choice([1, 1, 2])) for item in habit}
        order = {item for item in menu if random.random() < (0.8 if item in usual else 0.04)}
        generous = {"coffee", "cake"} <= order or {"tea", "scone", "jam"} <= order
        rows.append(sorted(order))
        targets.append("yes" if random.random() < (0.85 if generous else 0.15) else "no")
    return {"rows": rows, "targets": targets}


def load(url: str, api_keys: list[str]) -> str:
    """Upload the example, and return the lines that invite a first request."""
    with Client(url, api_keys[0] if api_keys else None) as client:
        dataset = client.upload(json.dumps(orders()).encode(), name="café (example)")["id"]
    key = ' -H "Authorization: Bearer ${PATTERNWELL_API_KEYS%%,*}"' if api_keys else ""
    body = json.dumps({"dataset": dataset, "n": 5, "seed": 1})
    return f"Loaded an example dataset of café orders. Try:\n\n  curl{key} {url}/v1/samples -d '{body}'\n\n"
