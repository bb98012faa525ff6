"""What sqlglot cannot translate, since the databases differ in meaning and not just in syntax."""

from typing import NamedTuple

from patternwell.specs.sql import Dialect


class Idioms(NamedTuple):
    """Templates in the database's own dialect."""

    text: str  # any `cell` as text that compares letter by letter, whatever the column's collation
    is_typed: str  # whether the `cell` is stored as a number
    matches: str  # whether the whole `text` fits a `pattern`
    quotient: str  # of the whole numbers `a` and `b`
    escape: str  # a character by its code point, within a regular expression
    #: Ends a step, so that the planner does not copy its expressions into each place that uses them.
    fence: str = ""
    #: Ends a long number, which would otherwise be taken for a decimal of limited width.
    exponent: str = ""


IDIOMS: dict[Dialect, Idioms] = {
    "sqlite": Idioms(
        text="CAST(:cell AS TEXT)",  # the result of a function, such as TRIM, has no collation
        is_typed="TYPEOF(:cell) IN ('integer', 'real')",
        matches=":text GLOB :pattern",
        quotient=":a / :b",
        escape="",
        fence=" LIMIT 1 OFFSET 0",
    ),
    "duckdb": Idioms(
        text="CAST(:cell AS TEXT) COLLATE C",
        is_typed="REGEXP_MATCHES(TYPEOF(:cell), '^([A-Z]*INT|FLOAT|DOUBLE|DECIMAL)')",
        matches="REGEXP_MATCHES(:text, :pattern)",
        quotient=":a // :b",
        escape="\\x{{{:x}}}",
        exponent="e0",
    ),
    "postgres": Idioms(
        text='CAST(:cell AS TEXT) COLLATE "C"',
        is_typed="CAST(PG_TYPEOF(:cell) AS TEXT) ~ '^(smallint|integer|bigint|real|double precision|numeric)$'",
        matches=":text ~ :pattern",
        quotient=":a / :b",
        escape="\\u{:04x}",
        fence=" OFFSET 0",
    ),
    "mysql": Idioms(
        text="CAST(:cell AS CHAR CHARACTER SET utf8mb4) COLLATE utf8mb4_bin",
        is_typed="CHARSET(:cell) = 'binary'",
        matches="REGEXP_INSTR(:text, :pattern) > 0",
        quotient=":a DIV :b",
        escape="\\x{{{:x}}}",
        exponent="e0",
    ),
}
