"""Numbers the pairs of players that share a path, and finds their lines in the totals."""

from shapcli.core.arrays import Ints
from shapcli.core.trees import Nodes
from shapcli.solvers.compiling.build import compiled
from shapcli.solvers.tree.arguments import PairLines, Shape
from shapcli.solvers.tree.kernels.spectrum import number_of


@compiled
def line_of(pairs: PairLines, one: int, other: int) -> int:
    return pairs.first - 1 + number_of(pairs.numbers, pairs.member_keys[one] ^ pairs.member_keys[other])


@compiled
def number(nodes: Nodes, shape: Shape, count: int, roots: Ints, pairs: PairLines, holder: Ints, members: Ints) -> None:
    """`members` gets the two players of each number."""
    for tree in range(count):
        node = roots[tree]
        while node >= 0:
            if nodes.column[node] < 0:
                node = shape.skip[node]
                continue
            if shape.slot[node] == shape.width[node]:
                player = holder[shape.slot[node]] = shape.player[nodes.column[node]]
                for slot in range(shape.width[node]):
                    at = 2 * (line_of(pairs, player, holder[slot]) - pairs.first + 1)
                    members[at] = player
                    members[at + 1] = holder[slot]
            node = nodes.left[node]
