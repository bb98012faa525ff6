from xml.etree import ElementTree

import pytest

from patternwell import fit, read
from patternwell.models.pictures import term_svg
from patternwell.patterns.notation import smarts, with_hydrogens


def labels_in(picture):
    assert "nan" not in picture
    return [node.text for node in ElementTree.fromstring(picture).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize(
    ("atom", "hydrogens", "label"), [("Cl", None, "Cl"), ("O", 1, "OH"), ("N+", 3, "NH₃+"), ("c", 0, "cH₀")]
)
def test_a_single_atom_shows_its_hydrogens(atom, hydrogens, label):
    term = {"text": atom, "graph": {"vertices": [atom], "edges": []}, "smarts": smarts([atom], [])}
    assert labels_in(term_svg([term if hydrogens is None else with_hydrogens(term, hydrogens)], 0)) == [label]


def test_each_term_of_a_model_with_counts_has_a_picture():
    rows = [f"{'C' * n}{end},{n + 3 * len(end)}\n" for n in range(1, 13) for end in ("", "O", "OC", "(=O)O", "Cl")]
    model = fit(read(("smiles,y\n" + "".join(rows)).encode(), target="y"), max_terms=5, cv=0).model(-1)
    assert "count" in {term["kind"] for term in model.terms}
    for at, term in enumerate(model.terms):
        assert len(labels_in(model.svg(at))) == len(term["graph"]["vertices"])
