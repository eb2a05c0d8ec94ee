"""The path-dependent game itself, for one row and 64 coalitions at a time."""

from typing import Any

from shapcli.core.arrays import Floats
from shapcli.core.trees import Nodes
from shapcli.solvers.compiling.build import compiled
from shapcli.solvers.compiling.lanes import choose, load, shifted, store
from shapcli.solvers.compiling.sizes import LANES, WORD
from shapcli.solvers.tree.arguments import CoalitionWords, Matrix, Output, Shape
from shapcli.solvers.tree.kernels.splits import goes_left, left_share, split_at


@compiled
def evaluate(
    nodes: Nodes, shape: Shape, output: Output, rows: Matrix, words: CoalitionWords, space: Any, sums: Floats
) -> None:
    """Adds each coalition's worth to `sums`, which is by word and bit."""
    count, n_players, row_of, members = words
    alive, weights = space  # stacks: which coalitions reach a node, and with what weight
    for tree in range(output.size):
        for word in range(count):
            node, top, alive[0] = output.roots[tree], 0, -1
            for at in range(WORD):
                weights[at] = 1.0
            while node >= 0:
                own, column = shifted(weights, top * WORD), nodes.column[node]
                if alive[top] == 0 or column < 0:
                    if alive[top]:
                        _add(shifted(sums, word * WORD), own, output.values[node] - output.centre[tree])
                    node, top = shape.skip[node], top - 1
                    continue
                present, share = members[word * n_players + shape.player[column]], left_share(nodes, node)
                left = goes_left(split_at(nodes, node), rows.values[rows.start[column] + row_of[word]])
                for vector in range(WORD // LANES):
                    weight, bits = load(own, vector * LANES), present >> vector * LANES
                    store(own, WORD + vector * LANES, weight * choose(bits, 1.0 * left, share))
                    store(own, vector * LANES, weight * choose(bits, 1.0 - left, 1 - share))
                alive[top + 1] = alive[top] if left else alive[top] & ~present
                alive[top] = alive[top] & ~present if left else alive[top]
                node, top = nodes.left[node], top + 1


@compiled
def _add(sums: Floats, weights: Floats, value: float) -> None:
    for vector in range(WORD // LANES):
        store(sums, vector * LANES, load(sums, vector * LANES) + load(weights, vector * LANES) * value)
