"""From a model's sums to a field of its prediction."""

from patternwell.errors import InvalidSpec
from patternwell.models.sql.cells import Cells
from patternwell.models.sql.terms import Terms
from patternwell.models.sql.writer import Query, Sql
from patternwell.specs.base import JsonObject
from patternwell.specs.names import clean
from patternwell.specs.sql import Output, SqlSpec

#: EXP fails beyond ±709 in PostgreSQL and MySQL. A probability that is cut off here errs by less than 1e-300.
_MAX_EXPONENT = 700


def prediction_sql(model: JsonObject, spec: SqlSpec) -> str:
    _require_table(model)
    if spec.output == "probability" and model["loss"] != "logistic":
        raise InvalidSpec("Only the logistic loss gives probabilities.", param="output")
    cells = Cells(model["encoding"])
    sql = Query(spec.dialect, cells.source_names)
    terms = Terms(sql, cells, model)
    if model.get("intercepts"):
        return sql.select(_of_several_classes(sql, terms, model, spec))
    if spec.label is not None:
        raise InvalidSpec("This model has one sum. `label` is for a model of three or more classes.", param="label")
    return sql.select(_of_one_sum(sql, terms, model, spec.output or "score"))


def _require_table(model: JsonObject) -> None:
    format = model["encoding"]["format"]
    if format in ("smiles", "sdf"):
        why = "SQL cannot search molecules. Each fragment has `smarts`, for a tool that can."
    elif format == "libsvm":
        why = "A LIBSVM file has no named columns. Fit on the table that the database holds."
    elif model["kind"] != "itemsets" or not model["encoding"]["columns"]:
        why = f"The rows of this one are {'baskets' if model['kind'] == 'itemsets' else model['kind']}."
    else:
        return
    raise InvalidSpec(f"Only a model of a table can be written as SQL. {why}", param="model")


def _of_one_sum(sql: Query, terms: Terms, model: JsonObject, output: Output) -> Sql:
    total = terms.sum(model["intercept"], [term["coefficient"] for term in model["terms"]])
    classes = model["classes"]
    if output == "score" or not classes:
        return total
    [score] = sql.sums({"score": total})
    if output == "probability":
        return sql("1 / (1 + :odds)", odds=_exp(sql, sql("-:score", score=score)))
    return sql.case([(sql(":score > 0", score=score), classes["positive"])], sql.value(classes["negative"]))


def _of_several_classes(sql: Query, terms: Terms, model: JsonObject, spec: SqlSpec) -> Sql:
    labels = list(model["intercepts"])
    label = None if spec.label is None else clean(spec.label)
    output = spec.output or ("value" if label is None else "score")
    if output == "value" and label is not None:
        raise InvalidSpec("`label` goes with the output `score` or `probability`.", param="label")
    if label not in labels and (label is not None or output == "score"):
        listed = ", ".join(map(repr, labels[:30]))
        raise InvalidSpec(f"Each class has its own {output}. Set `label` to one of {listed}.", param="label")

    def total(of: str) -> Sql:
        return terms.sum(model["intercepts"][of], [term["coefficients"][of] for term in model["terms"]])

    if label is not None and output == "score":
        return total(label)
    scores = dict(zip(labels, sql.sums({f"score {one}": total(one) for one in labels}), strict=True))
    own = sql.number("best", sql.greatest(list(scores.values()))) if label is None else scores[label]
    if output == "value":
        return sql.case((sql(":score = :best", score=score, best=own), one) for one, score in scores.items())
    odds = [_exp(sql, sql(":score - :own", score=score, own=own)) for score in scores.values()]
    return sql("1 / (:odds)", odds=sql.chain(odds, "+"))


def _exp(sql: Query, exponent: Sql) -> Sql:
    template = "EXP(CASE WHEN :x > :most THEN :most WHEN :x < :least THEN :least ELSE :x END)"
    return sql(template, x=exponent, least=-_MAX_EXPONENT, most=_MAX_EXPONENT)
