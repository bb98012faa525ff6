"""Sequences as lines of tokens: what separates the tokens, and whether a label stands before them."""

import re

from patternwell.data.readers.sequence_files import is_spmf
from patternwell.data.report import Report
from patternwell.specs.datasets import ReadSpec


def plan_sequences(text: bytes, plan: ReadSpec, report: Report) -> ReadSpec:
    start = text[: 2**16]
    has_spaced_words = re.search(rb"[^,\s] +[^,\s]", start)
    if plan.separator is None and b"," in start and not has_spaced_words and not is_spmf(text):
        plan = plan.but(separator="comma")
    if plan.target is None and _has_labels_before_tabs(text[: 2**20]):
        report.note("Each line has a label before its tab.")
        plan = plan.but(target="1")
    return plan


def _has_labels_before_tabs(start: bytes) -> bool:
    """Whether every line is one word, one tab, and the rest."""
    return b" " in start and not re.search(rb"(?m)^(?![^\t\n ]+\t[^\t\n]*$).", start)
