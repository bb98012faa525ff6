"""Finding association rules and subgroups, and answering from them."""

import numpy as np
import orjson

from patternwell import associations, subgroups
from patternwell.patterns import output
from patternwell.patterns.spreadsheets import spreadsheet_csv
from patternwell.specs.associations import AssociationSpec
from patternwell.specs.base import JsonObject
from patternwell.specs.subgroups import SubgroupSpec
from patternwell.store.kinds import ASSOCIATIONS, SUBGROUPS, AssociationJob, SubgroupJob
from workers.calls import ConvertFindingsPiece, ListSubgroupPositions, ListSubgroupRows
from workers.handlers.context import Context
from workers.handlers.datasets import page_of_rows, with_raw_numbers
from workers.handlers.registry import answers, runs
from workers.handlers.tables import store_entries, stored_piece

#: One bitset for each subgroup, in which bit i is row i.
_ROWS_FILE = "rows.npy"


@runs(ASSOCIATIONS)
def find_associations(context: Context, job: AssociationJob) -> JsonObject:
    found = associations(context.cache.dataset(job.dataset), **AssociationSpec.pick(dict(job)))
    return found.summary() | store_entries(context, found.entries(), found.table())


@runs(SUBGROUPS)
def find_subgroups(context: Context, job: SubgroupJob) -> JsonObject:
    dataset = with_raw_numbers(context, job.dataset)
    found = subgroups(dataset, **SubgroupSpec.pick(dict(job)))
    bitsets = []
    for k in range(len(found)):
        is_inside = np.zeros(dataset.n_rows, bool)
        is_inside[found.rows(k)] = True
        bitsets.append(np.packbits(is_inside))
    np.save(context.folder / _ROWS_FILE, np.array(bitsets, np.uint8))
    return found.summary() | store_entries(context, found.entries(), found.table())


@answers(ConvertFindingsPiece)
def convert_findings_piece(context: Context, call: ConvertFindingsPiece) -> None:
    table = stored_piece(context, call)
    context.answer(spreadsheet_csv(table) if call.format == "csv" else output.as_bytes(table, call.format))


@answers(ListSubgroupRows)
def list_subgroup_rows(context: Context, call: ListSubgroupRows) -> None:
    positions = _stored_positions(context, call.files, call.subgroup)
    context.answer(page_of_rows(context.cache.dataset(call.dataset), positions, call))


@answers(ListSubgroupPositions)
def list_subgroup_positions(context: Context, call: ListSubgroupPositions) -> None:
    positions = _stored_positions(context, call.files, call.subgroup)
    context.answer(orjson.dumps({"positions": positions}, option=orjson.OPT_SERIALIZE_NUMPY))


def _stored_positions(context: Context, files: str, subgroup: int) -> np.ndarray:
    bitsets = np.load(context.fetch(f"{files}/{_ROWS_FILE}", context.folder / _ROWS_FILE))
    return np.flatnonzero(np.unpackbits(bitsets[subgroup]))
