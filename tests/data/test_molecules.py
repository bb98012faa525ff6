"""Molecules: where they are found, what becomes a vertex, and what happens to those that cannot be read."""

import numpy as np
import pytest
from rdkit import Chem

from patternwell import read
from patternwell.data import archive
from patternwell.data.tables.raw import raw_columns
from patternwell.errors import InvalidFile, InvalidSpec
from tests.data.helpers import each_reading, encoded, graphs, labels, left_out, lines, read_twice, sdf

SMILES = ["CCO", "c1ccccc1O", "CC(=O)O", "CC#N", "CCCl"]


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{0}"),
        ("", "{0}\tZ{1}"),
        ("", "{0} Z{1}"),
        ("", "{0}  1,{1}-diol of a kind"),
        ("", "{0},{1}"),
        ("SMILES Name\n", "{0} Z{1}"),
        ("# from a supplier\n", "{0} Z{1}"),
        ("structure\n", "{0}"),
        ("id,mol,y\n", "Z{1},{0},{1}"),
        ("name;Ligand SMILES\n", "Z{1};{0}"),
    ],
)
def test_smiles_are_found_by_their_values(header, line):
    content = header + "\n".join(line.format(text, at) for at, text in enumerate(SMILES))
    assert graphs(read_twice(content.encode())) == graphs(read(SMILES, format="smiles"))


def test_letters_that_could_be_atoms_stay_categories():
    assert read(lines("port,state,y / C,CO,1 / S,NC,2 / C,SC,3 / S,IN,4")).kind == "itemsets"
    assert read(lines("rating,y / CCC,1 / BBB,0 / BB,1 / B,1 / CC,0 / BBB,0")).kind == "itemsets"
    assert read(lines("frowns,smiles / 1,2.5 / 3,4.5")).kind == "itemsets"


def test_two_columns_of_molecules_ask_for_one():
    solutes, solvents = each_reading(lines("solute,solvent / CC#N,CC(=O)O / CC(C)N,CCCO"))
    assert (solutes.items, solvents.items) == (("C", "N"), ("C", "O"))


def by_rdkit(text):
    """The graph and the hydrogens of a molecule, atom by atom and by SMARTS."""
    molecule = Chem.MolFromSmiles(text)
    heavy = [atom for atom in molecule.GetAtoms() if atom.GetAtomicNum() != 1]
    places = {atom.GetIdx(): place for place, atom in enumerate(heavy)}
    vertices = []
    for atom in heavy:
        symbol = atom.GetSymbol().lower() if atom.GetIsAromatic() else atom.GetSymbol()
        vertices.append(symbol + "+" * atom.GetFormalCharge() + "-" * -atom.GetFormalCharge())
    names = {"SINGLE": "-", "DOUBLE": "=", "TRIPLE": "#", "AROMATIC": ":"}
    edges = [
        (
            *sorted([places[bond.GetBeginAtomIdx()], places[bond.GetEndAtomIdx()]]),
            names.get(str(bond.GetBondType()), "~"),
        )
        for bond in molecule.GetBonds()
        if {bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()} <= places.keys()
    ]
    counts = {
        at: n
        for n in range(5)
        for (at,) in molecule.GetSubstructMatches(Chem.MolFromSmarts(f"[*;H{n}]"), maxMatches=9999)
    }
    return (vertices, sorted(edges)), [counts[at] for at in places]


def test_graphs_and_hydrogens_are_those_of_rdkit(tmp_path):
    texts = ["[2H]C([2H])O", "[H]/N=C(/C)N", "C1=CNC=C1", "[H]n1cccc1", "CN(=O)=O", "[NH4+].[O-2]", "[H+]", "*C"]
    texts += ["N->[Pt](Cl)Cl", "[Re]$[Re]", "C~N", "c1cc[se]c1", "C" * 1100 + "=O", "c1ccccc1-c1ccccc1"]
    archive.save(read(texts, format="smiles"), tmp_path / "file")
    dataset = archive.load(tmp_path / "file")
    assert dataset.hydrogens.dtype == np.int8
    for row, text in enumerate(texts):
        one = dataset.take([row])
        assert (graphs(one)[0], one.hydrogens.tolist()) == by_rdkit(text)


def test_the_largest_fragment_is_kept_for_new_rows_too():
    salts = ["[Na+].CC(=O)[O-]", "[2H]O[2H].CC", "[Na+].[Cl-]", "N"]
    parents = graphs(read(["CC(=O)[O-]", "CC", "[Cl-]", "N"], format="smiles"))
    dataset = read_twice(salts, format="smiles", largest_fragment=True)
    assert graphs(dataset) == graphs(encoded(dataset, salts).dataset) == parents
    assert "Na+" not in dataset.items


UNTIDY = lines("smiles,y,heat,lab / CCO,a,1.5,x / CN(C)(C)(C)C,b,2.5,x / ,c,3.5,z / CCN,d,,z / CCCl,e,5.5,x")


def test_unreadable_molecules_are_listed_and_labels_still_line_up():
    dataset = read_twice(UNTIDY, target="y")
    assert (labels(dataset), left_out(dataset)) == (["a", "d", "e"], [3, 4])
    assert "CN(C)(C)(C)C" in dataset.left_out.rows[0].why
    assert labels(read(UNTIDY, labels=list("vwxyz"))) == ["v", "y", "z"]
    from_sdf = read_twice(sdf(("N", 1)) + b"broken\n$$$$\n" + sdf(("O", 2), ("C", 3)), target="SOL", weight="SOL")
    assert (labels(from_sdf), left_out(from_sdf), from_sdf.weights.tolist()) == (["1", "2", "3"], [11], [1, 2, 3])


def test_many_unreadable_molecules_refuse_the_file():
    with pytest.raises(InvalidFile, match="2 of 4") as caught:
        read(lines("smiles / CCO / C(C / C)C / CCN"))
    assert caught.value.line == 3


def test_an_unreadable_new_row_keeps_its_place():
    new = encoded(read(UNTIDY), ["C(", "CO", None, "no molecule"])
    assert (list(new.errors), new.dataset.n_rows, graphs(new.dataset)[1]) == ([0, 2, 3], 4, (["C", "O"], [(0, 1, "-")]))


def test_covariates_stay_beside_their_molecules(tmp_path):
    assert raw_columns(read(UNTIDY)) == []
    archive.save(read_twice(UNTIDY, target="y", covariates=["heat", "lab"]), tmp_path / "file")
    dataset = archive.load(tmp_path / "file")
    heat, lab = raw_columns(dataset)
    np.testing.assert_array_equal(heat.values, [1.5, np.nan, 5.5])
    assert ([lab.levels[code] for code in lab.codes], dataset.items) == (["x", "z", "x"], ("C", "Cl", "N", "O"))
    for new in ([{"lab": "z", "smiles": "CO", "heat": 7}], lines("lab,SMILES,heat / z,CO,7")):
        heat, lab = raw_columns(encoded(dataset, new).dataset)
        assert (heat.values.tolist(), lab.levels[lab.codes[0]]) == ([7], "z")
    assert np.isnan(raw_columns(encoded(dataset, ["CO"]).dataset)[0].values).all()


def test_a_field_of_an_sdf_file_is_a_covariate_unless_it_is_the_target():
    content = sdf(("N", 1.5), ("O", -2))
    dataset = read_twice(content, covariates="SOL")
    assert raw_columns(dataset)[0].values.tolist() == [1.5, -2]
    assert raw_columns(encoded(dataset, sdf(("C", 7))).dataset)[0].values.tolist() == [7]
    with pytest.raises(InvalidSpec):
        read(content, covariates="SOL", target="SOL")


def test_a_model_of_the_first_reader_still_sees_deuterium():
    new = encoded(read(UNTIDY), ["[2H]O[H]"], reader=1)
    assert graphs(new.dataset) == [(["H", "O"], [(0, 1, "-")])]
