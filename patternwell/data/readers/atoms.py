"""From RDKit's molecules to graphs.

A vertex is a heavy atom, labelled as in SMILES: `C`, `c` if aromatic, `N+` if charged. An edge is `-`, `=`, `#` or `:`.
"""

from array import array
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from patternwell.data.graphs import Graphs, Labels
from patternwell.data.report import Report
from patternwell.errors import InvalidFile, InvalidSpec, reading

if TYPE_CHECKING:
    from rdkit.Chem import Mol

#: A bond's label, by twice its order. `~` is any other bond, such as a dative one.
_BOND_LABELS = ("~", "~", "-", ":", "=", "~", "#")
_BOND_ORDERS = {"SINGLE": 1.0, "AROMATIC": 1.5, "DOUBLE": 2.0, "TRIPLE": 3.0}
#: RDKit gives all bonds at once only as a square matrix, which is too large beyond this many atoms.
_MAX_ATOMS_FOR_MATRIX = 1000


@cache
def chem() -> ModuleType:
    try:
        from rdkit import Chem, rdBase
    except ImportError:
        raise InvalidSpec(
            "Reading molecules needs RDKit. Install Patternwell with its `molecules` extra, or set `format` to table.",
            param="format",
            readings=[reading("a table, without the molecules", format="table")],
        ) from None
    rdBase.DisableLog("rdApp.*")
    return Chem


@cache
def _needed_checks() -> int:
    """All of RDKit's sanitization that bears on validity, aromaticity or the count of hydrogens."""
    flags = chem().SanitizeFlags
    geometry = flags.SANITIZE_SETHYBRIDIZATION | flags.SANITIZE_CLEANUPCHIRALITY | flags.SANITIZE_SETCONJUGATION
    return flags.SANITIZE_ALL & ~geometry


def parse_smiles(text: str | None, rdkit_hydrogens: bool = False) -> "Mol | None":
    """None for what is no molecule. RDKit would take a blank for one, and a second word for its name.

    Hydrogens stay as they are written, or with `rdkit_hydrogens` those that RDKit keeps, such as deuterium.
    """
    words = text.split() if text and text.isascii() else []
    has_extension = len(words) == 2 and words[1].startswith("|")  # CXSMILES
    if len(words) != 1 and not has_extension:
        return None
    if rdkit_hydrogens:
        return chem().MolFromSmiles(words[0])
    molecule = chem().MolFromSmiles(words[0], False)  # unchecked, which spares perceiving stereochemistry
    if molecule is None or chem().SanitizeMol(molecule, _needed_checks(), True):
        return None
    return molecule


class _Atoms:
    """The atoms and bonds of all molecules in flat arrays. Atoms are numbered across molecules."""

    def __init__(self, molecules: Iterable["Mol | None"]) -> None:
        atom_type = chem().Atom
        getters = (atom_type.GetAtomicNum, atom_type.GetIsAromatic, atom_type.GetFormalCharge, atom_type.GetTotalNumHs)
        properties = [array("h") for _ in getters]
        sizes, n_bonds = [], []
        nothing = np.empty(0, np.int64)
        cells, orders = [nothing], [np.empty(0)]
        for molecule in molecules:
            if molecule is None:
                sizes.append(0)
                n_bonds.append(0)
                continue
            atoms = list(map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms())))
            for found, getter in zip(properties, getters, strict=True):
                found.extend(map(getter, atoms))
            own_cells, own_orders = _bonds(molecule, len(atoms))
            cells.append(own_cells)
            orders.append(own_orders)
            sizes.append(len(atoms))
            n_bonds.append(len(own_cells))

        self.n_molecules = len(sizes)
        self.owners = np.repeat(np.arange(len(sizes)), sizes)
        self.elements, self.aromatic, self.charges, self.hydrogens = (np.array(found, np.int64) for found in properties)
        offsets = np.repeat(np.cumsum(sizes) - sizes, n_bonds)
        ends = np.column_stack(np.divmod(np.concatenate(cells), np.repeat(sizes, n_bonds))) + offsets[:, None]
        is_once = ends[:, 0] < ends[:, 1]
        self.ends = ends[is_once]
        self.orders = np.concatenate(orders)[is_once]

    def labels(self, kept: np.ndarray) -> Labels:
        kinds = (self.charges[kept] * 2 + self.aromatic[kept]) * 256 + self.elements[kept]
        distinct, codes = np.unique(kinds, return_inverse=True)
        names = []
        for kind in distinct.tolist():
            rest, element = divmod(kind, 256)
            charge, is_aromatic = divmod(rest, 2)
            symbol = chem().GetPeriodicTable().GetElementSymbol(element)
            names.append((symbol.lower() if is_aromatic else symbol) + ("+" * charge or "-" * -charge))
        return Labels(names, codes.astype(np.int32))

    def total_hydrogens(self) -> np.ndarray:
        """Those that are implied, and those that are atoms of their own."""
        is_hydrogen = self.elements[self.ends[:, ::-1]] == 1
        return self.hydrogens + np.bincount(self.ends[is_hydrogen], minlength=len(self.elements))

    def in_largest_fragment(self, counted: np.ndarray) -> np.ndarray:
        """Largest by its `counted` atoms, then by their atomic numbers, then the first."""
        from scipy.sparse import coo_array, csgraph  # a slow import

        n_atoms = len(self.elements)
        bonds = coo_array((np.ones(len(self.ends), bool), self.ends.T), shape=(n_atoms, n_atoms))
        fragments = csgraph.connected_components(bonds, directed=False)[1]
        sizes = np.bincount(fragments, counted)[fragments]
        protons = np.bincount(fragments, self.elements * counted)[fragments]
        ranked = np.lexsort((-protons, -sizes, self.owners))
        best_atoms = ranked[np.searchsorted(self.owners, self.owners)]
        return fragments == fragments[best_atoms]


def _bonds(molecule: "Mol", n_atoms: int) -> tuple[np.ndarray, np.ndarray]:
    """The bonds as cells of the adjacency matrix, at least those above its diagonal; and their orders."""
    if 0 < n_atoms <= _MAX_ATOMS_FOR_MATRIX:
        matrix = chem().GetAdjacencyMatrix(molecule, True).ravel()
        cells = matrix.nonzero()[0]
        if len(cells) == 2 * molecule.GetNumBonds():  # a dative bond fills one cell, and one of no order none
            return cells, matrix[cells]
    bonds = [
        bond for atom in molecule.GetAtoms() for bond in atom.GetBonds() if bond.GetBeginAtomIdx() == atom.GetIdx()
    ]
    ends = np.sort(
        np.array([(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in bonds], np.int64).reshape(-1, 2)
    )
    orders = [_BOND_ORDERS.get(bond.GetBondType().name, 0.0) for bond in bonds]
    return ends[:, 0] * n_atoms + ends[:, 1], np.array(orders)


def graphs_of(molecules: Iterable["Mol | None"], largest_fragment: bool, with_hydrogens: bool) -> Graphs:
    """None gives an empty graph. `with_hydrogens` makes vertices of the hydrogens that are atoms of their own."""
    atoms = _Atoms(molecules)
    kept = (atoms.elements != 1) | with_hydrogens
    if largest_fragment and len(kept):
        kept &= atoms.in_largest_fragment(kept)
    is_edge = kept[atoms.ends].all(axis=1)
    doubled_orders = (2 * atoms.orders[is_edge]).astype(np.int32)
    doubled_orders[doubled_orders >= len(_BOND_LABELS)] = 0
    graphs = Graphs.from_parts(
        atoms.n_molecules,
        atoms.owners[kept],
        atoms.labels(kept),
        (np.cumsum(kept) - 1)[atoms.ends[is_edge]],
        Labels(_BOND_LABELS, doubled_orders),
        Report(),
        lambda edge, what: InvalidFile(f"A bond {what}"),
    )
    return replace(graphs, hydrogens=atoms.total_hydrogens()[kept].astype(np.int8))
