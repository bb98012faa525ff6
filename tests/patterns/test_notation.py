"""A term's SMARTS against RDKit's own matching."""

import numpy as np
import pytest
from rdkit import Chem

from patternwell import read
from patternwell.patterns.counting import count_described
from patternwell.patterns.language import language_of, rows_of_descriptions
from patternwell.patterns.notation import smarts, with_hydrogens
from tests.lasso.oracle import stored_nodes

ODD_MOLECULES = [
    *("c1cc[se]c1", "C[Se]C", "c1cc[te]c1", "C[Te]C", "c1cc[as]cc1", "C[As](C)C", "C1=CC=[SiH]C=C1", "C[Si](C)(C)C"),
    *("b1ccccc1", "CB(C)C", "C1=CC=[BH-]C=C1", "c1ccpcc1", "CP(C)C", "c1ccsc1", "CSC", "c1ccoc1", "c1cc[nH]c1"),
    *("C1=CC=[GeH]C=C1", "C[Ge]C", "C1=CC=[Sb]C=C1", "c1cc[se+]cc1", "C[Se+](C)C", "C1=C[I+]C=C1", "C[I+]C", "CI"),
    *("[Na+].[Cl-]", "[Fe+2]", "[Fe+3]", "[Fe]", "[O-2]", "C[N+](=O)[O-]", "[NH4+]", "[cH-]1cccc1", "C[Hg]Cl", "[CH3]"),
    *("*C", "*1=CC=CC=C1", "*c1ccccc1", "N->[Pt](<-N)(Cl)Cl", "N[Pt]", "CN(C)(C)[Fe]", "[Mo]$[Mo]", "C~C"),
    *("[13CH4]", "[2H]OC", "[2H]C([3H])=O", "[H]OC([H])[H]", "[H][H]", "[H+].[Cl-]", "[H-].[Na+]", "[H]/N=C/C"),
    *("c1ccccc1-c1ccccc1", "c1ccc2c(c1)c1ccccc12", "c1ccc#cc1", "O=c1cccc[nH]1", "C1CC1", "C1OC1", "c1c[cH+]1"),
    *("C1C2CC12", "C12C3C1C23", "CC#N", "C=C=C"),
]


def table_of(texts):
    return ("smiles,y\n" + "".join(f"{text},{at / 3}\n" for at, text in enumerate(texts))).encode()


def single_atoms(dataset):
    for label in range(len(dataset.items)):
        atom = language_of(dataset).describe(np.array([0, 0, 0, label], np.int32))
        yield atom
        yield from (with_hydrogens(atom, hydrogens) for hydrogens in range(5))


def assert_same_places(dataset, molecules, terms):
    assert terms
    for term, bits in zip(terms, rows_of_descriptions(dataset, terms), strict=True):
        query = Chem.MolFromSmarts(term["smarts"])
        theirs = [len(molecule.GetSubstructMatches(query, maxMatches=10**6)) for molecule in molecules]
        assert count_described(dataset, term).tolist() == theirs, term
        if "hydrogens" not in term:
            holds = np.unpackbits(bits.view(np.uint8), count=len(molecules), bitorder="little")
            assert holds.tolist() == [count > 0 for count in theirs], term


@pytest.mark.parametrize("format", ["smiles", "sdf"])
def test_odd_atoms_and_bonds(format):
    molecules = [Chem.MolFromSmiles(text) for text in ODD_MOLECULES]
    source = table_of(ODD_MOLECULES)
    if format == "sdf":
        blocks = [Chem.MolToMolBlock(molecule) for molecule in molecules]
        molecules = [Chem.MolFromMolBlock(block) for block in blocks]
        source = "".join(f"{block}> <y>\n{at / 3}\n\n$$$$\n" for at, block in enumerate(blocks)).encode()
    dataset = read(source, target="y")
    fragments = [term for term, _ in stored_nodes(dataset, max_length=6)]
    assert_same_places(dataset, molecules, [*single_atoms(dataset), *fragments])


def test_every_element():
    texts = [f"[{Chem.GetPeriodicTable().GetElementSymbol(number)}]" for number in range(1, 119)] + ODD_MOLECULES
    dataset = read(table_of(texts), target="y")
    assert_same_places(dataset, [Chem.MolFromSmiles(text) for text in texts], list(single_atoms(dataset)))


def test_more_than_nine_rings():
    """Twelve triangles in a strip."""
    edges = [[0, 1, "-"]] + [edge for at in range(2, 14) for edge in ([at - 1, at, "-"], [at, at - 2, "-"])]
    query = Chem.MolFromSmarts(smarts(["C"] * 14, edges))
    bonds = {frozenset((bond.GetBeginAtomIdx(), bond.GetEndAtomIdx())) for bond in query.GetBonds()}
    assert bonds == {frozenset(edge[:2]) for edge in edges}
