import io

from hypothesis import given
from hypothesis import strategies as st

from patternwell import read, sample
from patternwell.patterns import output

names = st.lists(st.sampled_from(['},{"index":', "\\", '"', "é", "\u2028", "a"]), min_size=1).map("x".join)


@given(st.lists(st.tuples(names, names), min_size=1, max_size=9), st.integers(1, 9))
def test_few_patterns_have_the_bytes_of_polars_own_ndjson(cells, n):
    rows = [{"a": f"<{a}>", "b": f"<{b}>", "y": f"<{a}>"} for a, b in cells * 3]
    table = sample(read(rows, target="y"), "frq", n=n, seed=1).table()
    output.write(table, "ndjson", written := io.BytesIO())
    assert written.getvalue().decode() == table.write_ndjson()
