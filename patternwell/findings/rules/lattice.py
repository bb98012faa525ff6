"""The itemsets that may still grow into a listed rule, each linked to its subsets.

Items go by their *rank*: 0 is the commonest. A set lists its items from the rarest on, and its children add a commoner
one. Node 0 is the empty set, and node 1 + r is the item of rank r.
"""

from typing import NamedTuple

import numpy as np

from patternwell.bits import signed
from patternwell.jit import inlined
from patternwell.records import Record, record_type

NODE = record_type(
    item=np.int32,  # the last one
    support=np.int32,
    thens=np.int32,  # bit i is set while item i could be the `then` of a longer rule
    reach=np.int32,  # the most rows of any rule that could be listed with this whole set in its `if`; 0 if none
    first=np.int32,  # the children are the nodes from `first` up to `end`, by ascending item
    end=np.int32,
)


class Lattice(NamedTuple):
    nodes: Record
    links: np.ndarray  # links[node, i] is the node's set without its item i. The last link is the parent


@inlined
def is_open(lattice: Lattice, node: int) -> bool:
    return (lattice.nodes[node].thens | lattice.nodes[node].reach) != 0


@inlined
def item_support(lattice: Lattice, rank: int) -> int:
    return signed(lattice.nodes[1 + rank].support)


@inlined
def support_without(lattice: Lattice, node: int, i: int) -> int:
    return signed(lattice.nodes[lattice.links[node, i]].support)


@inlined
def support_without_both(lattice: Lattice, node: int, i: int, j: int) -> int:
    return support_without(lattice, lattice.links[node, max(i, j)], min(i, j))


@inlined
def list_items(lattice: Lattice, node: int, length: int, items: np.ndarray) -> None:
    for i in range(length - 1, -1, -1):
        items[i] = lattice.nodes[node].item
        node = lattice.links[node, i]


@inlined
def start_joining(lattice: Lattice, node: int, length: int, cursors: np.ndarray) -> None:
    """Point at the first child of each subset of a node. `join` moves on through them."""
    for i in range(length):
        cursors[i] = lattice.nodes[lattice.links[node, i]].first


@inlined
def join(lattice: Lattice, node: int, sibling: int, length: int, cursors: np.ndarray, new: int, is_last: bool) -> bool:
    """Write at `new` the union of two nodes of `length` items, with the least support and prospects of its subsets.

    Returns whether those leave it a prospect. A node's siblings must come in ascending order.
    """
    item = lattice.nodes[sibling].item
    thens = (2 << length) - 1
    support = lattice.nodes[node].support
    reach = 0 if is_last else support
    for i in range(length, -1, -1):
        if i >= length - 1:
            subset = node if i == length else sibling
        else:
            end = lattice.nodes[lattice.links[node, i]].end
            subset = cursors[i] = _seek(lattice, cursors[i], end, item)
            if subset == end or lattice.nodes[subset].item != item:
                return False
        known = lattice.nodes[subset]
        # The subset lacks item i, so its later bits move up. Item i can be the `then` if the subset can be the `if`.
        earlier = known.thens & ((1 << i) - 1)
        later = (known.thens >> i) << (i + 1)
        thens &= earlier | later | ((known.reach > 0) << i)
        reach = min(reach, known.reach)
        if not thens and not reach:
            return False
        support = min(support, known.support)
        lattice.links[new, i] = subset
    union = lattice.nodes[new]
    union.item, union.support = item, support
    union.thens, union.reach = thens, reach
    union.first = union.end = 0
    return True


@inlined
def _seek(lattice: Lattice, low: int, end: int, item: int) -> int:
    """The first of the siblings from `low` up to `end` whose item is not below `item`."""
    if low == end:
        return end
    high = min(low + max(item - lattice.nodes[low].item, 0), end)  # items are distinct, so it lies no further on
    if high > low and lattice.nodes[high - 1].item < item:
        return high
    while low < high:
        middle = (low + high) >> 1
        if lattice.nodes[middle].item < item:
            low = middle + 1
        else:
            high = middle
    return low
