"""SQL from templates. sqlglot parses them and writes each dialect, so users' text only ever enters as a tree's leaf."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, reduce
from typing import Literal

import sqlglot
from sqlglot import exp

from patternwell.errors import InvalidSpec
from patternwell.models.sql.dialects import IDIOMS
from patternwell.specs.sql import Dialect

Sql = exp.Expr
Argument = Sql | str | float | Sequence[str] | Sequence[float] | None
DIGITS = "0123456789"
#: SQLite bounds the depth of an expression, and each operator in a row adds one.
_MAX_IN_A_ROW = 200
#: PostgreSQL cuts a name at 63 bytes.
_MAX_NAME_BYTES = 50


@cache
def _parsed(template: str, dialect: str | None) -> Sql:
    """Each `:name` becomes a column `_name`, since a placeholder of sqlglot's own cannot be called `text`."""
    return sqlglot.parse_one(re.sub(r":(?=[a-z])", "_", template), read=dialect)


class Writer:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.idioms = IDIOMS[dialect]

    def __call__(self, template: str, **arguments: Argument) -> Sql:
        """A template that means the same in every database, with its `:names` filled in."""
        return self._filled(_parsed(template, None), arguments)

    def native(self, template: str, **arguments: Argument) -> Sql:
        return self._filled(_parsed(template, self.dialect), arguments)

    def _filled(self, template: Sql, arguments: dict[str, Argument]) -> Sql:
        tree = template.copy()
        for place in list(tree.find_all(exp.Column)):
            argument = arguments[place.name.removeprefix("_")]
            if isinstance(argument, list | tuple):
                place.replace([self.value(one) for one in argument])
                continue
            filling = self.value(argument)  # type: ignore[arg-type]
            is_operand = isinstance(place.parent, exp.Binary | exp.Unary | exp.Predicate)
            is_compound = isinstance(filling, exp.Connector | exp.Add | exp.Sub | exp.Not)
            place.replace(exp.paren(filling, copy=False) if is_operand and is_compound else filling)
        return tree

    def value(self, value: Sql | str | float | None) -> Sql:
        if value is None:
            return exp.null()
        if isinstance(value, str):
            return exp.Literal.string(_writable(value))
        if isinstance(value, int | float):
            digits = repr(value)
            if len(digits) > 15 and "e" not in digits:
                digits += self.idioms.exponent
            elif abs(value) < 2**31:
                digits = digits.removesuffix(".0")
            return exp.Literal(this=digits, is_string=False)
        return value.copy()

    def column(self, name: str) -> Sql:
        identifier = exp.to_identifier(_writable(name), quoted=True)
        if self.dialect == "sqlite":  # it takes "name" for a string if there is no such column, but never `name`
            return exp.Var(this=identifier.sql("mysql"))
        return exp.Column(this=identifier)

    def written(self, expression: Sql) -> str:
        return expression.sql(self.dialect)

    def case(self, branches: Iterable[tuple[Sql, Sql | str | float | None]], otherwise: Sql | None = None) -> Sql:
        ifs = [exp.If(this=test.copy(), true=self.value(then)) for test, then in branches]
        if not ifs:
            return self.value(otherwise)
        return exp.Case(ifs=ifs, default=None if otherwise is None else otherwise.copy())

    def all_of(self, tests: Iterable[Sql]) -> Sql:
        return exp.and_(*tests)

    def any_of(self, tests: Iterable[Sql]) -> Sql:
        return exp.or_(*tests)

    def greatest(self, numbers: Sequence[Sql]) -> Sql:
        name = "MAX" if self.dialect == "sqlite" else "GREATEST"
        return exp.Anonymous(this=name, expressions=[number.copy() for number in numbers])

    def among(self, subject: Sql, values: Sequence[str] | Sequence[float]) -> Sql:
        if len(values) == 1:
            return self(":subject = :value", subject=subject, value=values[0])
        return self(":subject IN (:values)", subject=subject, values=values)

    def replaced(self, text: Sql, replacements: dict[str, str]) -> Sql:
        for old, new in replacements.items():
            text = self("REPLACE(:text, :old, :new)", text=text, old=self._characters(old), new=new)
        return text

    def trimmed(self, text: Sql, characters: str, side: Literal["LTRIM", "RTRIM", "TRIM"] = "TRIM") -> Sql:
        if self.dialect != "mysql":  # whose TRIM takes one string, and no set of characters
            return exp.Anonymous(this=side, expressions=[text.copy(), self._characters(characters)])
        run = "[" + self._escaped(characters.replace("-", "\\-")) + "]+"
        pattern = {"LTRIM": f"^{run}", "RTRIM": f"{run}$", "TRIM": f"^{run}|{run}$"}[side]
        return self.native("REGEXP_REPLACE(:text, :pattern, '')", text=text, pattern=pattern)

    def fits(self, text: Sql, glob: str) -> Sql:
        """SQLite has no regular expressions. A glob has `*`, `?` and classes in brackets, and so all can match it."""
        if self.dialect == "sqlite":
            return self.native(self.idioms.matches, text=text, pattern=self._characters(glob))
        wildcards = {"*": "(.|\\n)*", "?": ".", ".": "[.]"}
        pattern = "^" + re.sub(r"\[.*?\]|[*?.]", lambda found: wildcards.get(found[0], found[0]), glob) + "$"
        return self.matches(text, pattern.removeprefix(f"^{wildcards['*']}").removesuffix(f"{wildcards['*']}$"))

    def matches(self, text: Sql, pattern: str) -> Sql:
        return self.native(self.idioms.matches, text=text, pattern=self._escaped(pattern))

    def _escaped(self, pattern: str) -> str:
        return "".join(one if " " <= one <= "~" else self.idioms.escape.format(ord(one)) for one in pattern)

    def _characters(self, text: str) -> Sql:
        """A text of ours, with what cannot be seen given by its code points."""
        if text.isprintable() or self.dialect == "mysql":
            return self.value(text)
        if self.dialect == "sqlite":
            return exp.Anonymous(this="CHAR", expressions=[self.value(ord(one)) for one in text])
        if self.dialect == "postgres":
            return exp.Var(this=f"E'{self._escaped(text)}'")
        codes: list[Sql] = [self("CHR(:code)", code=ord(one)) for one in text]
        return reduce(lambda left, right: self(":left || :right", left=left, right=right), codes)

    def chain(self, parts: Sequence[Sql], operator: str) -> Sql:
        """Many operands, one on each line."""
        lines = [f"({self.written(one)})" if isinstance(one, exp.Or) else self.written(one) for one in parts]
        joint = f"\n    {operator} "
        while len(lines) > _MAX_IN_A_ROW:
            lines = [f"({joint.join(lines[at : at + _MAX_IN_A_ROW])})" for at in range(0, len(lines), _MAX_IN_A_ROW)]
        return exp.Var(this=joint.join(lines))


class Query(Writer):
    """A subquery of one row. Its steps name what they work out from the outer row, so each cell is read once."""

    def __init__(self, dialect: Dialect, outer_names: Iterable[str]) -> None:
        super().__init__(dialect)
        self._taken = {name.casefold() for name in outer_names}
        self._step_of: dict[str, int] = {}
        self._steps: list[list[tuple[Sql, Sql, str]]] = []
        self._requirements: list[Sql] = []

    def text(self, name: str, expression: Sql) -> Sql:
        return self._named(name, expression, "LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin")

    def number(self, name: str, expression: Sql) -> Sql:
        return self._named(name, expression, "DOUBLE")

    def sums(self, chains: dict[str, Sql]) -> list[Sql]:
        """Chains get a new step, since they no longer show the names that they use."""
        step = len(self._steps)
        return [self._named(name, chain, "DOUBLE", step) for name, chain in chains.items()]

    def _named(self, wish: str, expression: Sql, mysql_type: str, earliest_step: int = 0) -> Sql:
        stem = "_" + re.sub(r"\W+", "_", wish.lower()).encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
        name = stem
        n_alike = 1
        while name.casefold() in self._taken:
            n_alike += 1
            name = f"{stem}_{n_alike}"
        self._taken.add(name.casefold())
        used = (self._step_of.get(column.name, -1) for column in expression.find_all(exp.Column))
        step = self._step_of[name] = max(earliest_step, 1 + max(used, default=-1))
        if step == len(self._steps):
            self._steps.append([])
        # MySQL takes _binary or _utf8 for the name of a character set.
        reference = exp.column(name, quoted=self.dialect == "mysql" or not name.isascii())
        self._steps[step].append((reference, expression, mysql_type))
        return reference

    def require(self, test: Sql) -> None:
        """A row that fails the test gives NULL."""
        self._requirements.append(test)

    def select(self, result: Sql) -> str:
        lines = [f"SELECT {self.written(result)}"]
        if self._steps and self.dialect == "mysql":
            lines.append("FROM " + ",\n".join(map(self._json_step, range(len(self._steps)))))
        elif self._steps:
            lines.insert(0, "WITH " + ",\n".join(map(self._with_step, range(len(self._steps)))))
            lines.append(f"FROM step_{len(self._steps)}")
        if self._requirements:
            lines.append(f"WHERE {self.written(self.chain(self._requirements, 'AND'))}")
        return "(" + "\n".join(lines) + ")"

    def _with_step(self, at: int) -> str:
        named = [f"{self.written(expression)} AS {self.written(name)}" for name, expression, _ in self._steps[at]]
        kept, source = (" *,", f"\n  FROM step_{at}") if at else ("", "")
        return f"step_{at + 1} AS (SELECT{kept}\n    " + ",\n    ".join(named) + f"{source}{self.idioms.fence})"

    def _json_step(self, at: int) -> str:
        """In MariaDB no other table in FROM can see the outer row."""
        values = ",\n    ".join(self.written(expression) for _, expression, _ in self._steps[at])
        columns = ",\n    ".join(
            f"{self.written(name)} {kind} PATH '$[{place}]'" for place, (name, _, kind) in enumerate(self._steps[at])
        )
        # RAND() turns off MariaDB's cache of subqueries, which takes 'a' and 'A' for one value.
        return f"JSON_TABLE(JSON_ARRAY(\n    {values}, RAND()), '$' COLUMNS (\n    {columns})) AS step_{at + 1}"


def _writable(text: str) -> str:
    if "\0" in text:
        raise InvalidSpec(f"SQL cannot hold the text {text!r}.", param="model")
    return text
