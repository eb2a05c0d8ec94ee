"""Path-dependent values of trees of any depth, for 64 rows at a time.

A Shapley value is the integral over t of the slope of the game's multilinear extension, where each player is present
with chance t (Owen 1972). That extension is the tree itself, with each row divided between the sides of a split. Let s
be the share of training data that goes left, and c the fraction of it that meets the conditions so far on the split's
player. A row that meets them has the lean (1 if it goes left, else 0) - s, and any other row has the lean 0. Then

    f     = s + lean t / (t + c (1 - t))         goes left
    df/dt =     lean c / (t + c (1 - t))^2

With P the product of the parts on the way to the split, and Q the value of a subtree,

    Q = Q(right) + f (Q(left) - Q(right))    and the player gets    integral_0^1 P df/dt (Q(left) - Q(right)) dt

P goes down the tree and Q comes up, at each point of the quadrature. The index of the player's pair with another one
above it has the further factor (h - c) / (h t + c (1 - t)), where h says whether the row meets that one's conditions.
"""

from typing import Any

from shapcli.core.arrays import Floats
from shapcli.core.trees import Nodes
from shapcli.solvers.compiling.build import compiled
from shapcli.solvers.compiling.lanes import choose, load, shifted, spread, store
from shapcli.solvers.compiling.sizes import LANES, STEP, WORD
from shapcli.solvers.tree.arguments import Matrix, Output, PairLines, QuadratureSpace, Rule, Shape, Totals
from shapcli.solvers.tree.kernels.pair_lines import line_of
from shapcli.solvers.tree.kernels.splits import left_share, left_step, split_at

STEP_ROWS = (1 << STEP) - 1


@compiled
def explain(
    nodes: Nodes, shape: Shape, output: Output, limit: int, rows: Matrix, rule: Rule, space: QuadratureSpace,
    pairs: PairLines, totals: Totals,
) -> None:  # fmt: skip
    """Adds to the totals what the leaves wider than `limit` give."""
    # Level 0 stands for a player that has not been split on.
    space.met[0] = -1
    space.fraction[0] = 1.0
    space.reach[0] = 1.0
    for point in range(rule.padded):
        space.inverse[point] = 1.0
    for first in range(0, rows.size, WORD):
        steps = (min(WORD, rows.size - first) + STEP - 1) // STEP
        for tree in range(output.size):
            base = _walk(nodes, shape, output, tree, limit, rows, first, steps, rule, space, pairs, totals.phi)
            totals.base[0] += base if first == 0 else 0.0


@compiled
def _walk(
    nodes: Nodes, shape: Shape, output: Output, tree: int, limit: int, rows: Matrix, first: int, steps: int, rule: Rule,
    space: QuadratureSpace, pairs: PairLines, phi: Floats,
) -> float:  # fmt: skip
    """One tree, for the word of rows from `first`. It returns the tree's base value."""
    _start_at_root(steps, rule, space.planes)
    node = output.roots[tree]
    place = 0
    base = 0.0
    while node >= 0:
        level = shape.depth[node]
        is_wide = shape.widest[node] > limit
        if nodes.column[node] >= 0 and is_wide:
            space.path[level] = node
            space.place[level] = place
            if level:
                _take_edge(shape, level, rule, space)
                _go_down(level, steps, rule, space)
            _split(
                nodes, shape, level, shifted(rows.values, rows.start[nodes.column[node]] + first), steps, rule, space
            )
            node = nodes.left[node]
            place = 2 * (level + 1)
            continue
        value = output.values[node] - output.centre[tree] if is_wide else 0.0
        base += value * space.reach[place]
        _hold_leaf(value, place, rule, space)

        node = shape.skip[node]
        next_level = shape.depth[node] if node >= 0 else 0
        while level > next_level:
            level -= 1
            credit = shifted(phi, shape.player[nodes.column[space.path[level]]] * rows.stride + first)
            # Each call becomes a loop of its own, with its constant folded in.
            if pairs.size:
                _go_up(level, steps, rule, space, credit, True)
                _credit_pairs(nodes, shape, level, steps, rule, space, pairs, shifted(phi, first), rows.stride)
            else:
                _go_up(level, steps, rule, space, credit, False)
            if level:
                space.latest[shape.slot[space.path[level - 1]]] = space.earlier[level - 1]
        place = 2 * level + 1
    return base


@compiled
def _start_at_root(steps: int, rule: Rule, plane: Floats) -> None:
    """P carries the weights of the quadrature."""
    for step in range(steps):
        for point in range(rule.size):
            at = (step * rule.size + point) * STEP
            store(plane, at, rule.weights[point])
            store(plane, at + LANES, rule.weights[point])


@compiled
def _take_edge(shape: Shape, level: int, rule: Rule, space: QuadratureSpace) -> None:
    """Adds the condition that leads down to `level` to those of its player."""
    above = level - 1
    before = space.earlier[above]
    is_right = space.place[level] & 1
    space.latest[shape.slot[space.path[above]]] = level
    space.met[level] = space.met[before] & (space.lefts[above] ^ -is_right)
    fraction = space.fraction[before] * space.share[space.place[level]]
    space.fraction[level] = fraction
    for at in range(0, rule.padded, LANES):
        t = load(rule.points, at)
        store(space.inverse, level * rule.padded + at, spread(1.0) / (t + (spread(1.0) - t) * fraction))


@compiled
def _split(
    nodes: Nodes, shape: Shape, level: int, values: Floats, steps: int, rule: Rule, space: QuadratureSpace
) -> None:
    """Finds the rows' leans, and what multiplies them in f and df/dt. Nothing is divided by c, which may be 0."""
    node = space.path[level]
    before = space.latest[shape.slot[node]]
    space.earlier[level] = before
    share = left_share(nodes, node)
    reach = space.reach[space.place[level]]
    children = 2 * (level + 1)
    space.share[children] = share
    space.share[children + 1] = 1 - share
    space.reach[children] = reach * share
    space.reach[children + 1] = reach * (1 - share)
    for at in range(0, rule.padded, LANES):
        inverse = load(space.inverse, before * rule.padded + at)
        store(space.pull, level * rule.padded + at, load(rule.points, at) * inverse)
        store(space.slope, level * rule.padded + at, inverse * inverse * space.fraction[before])
    split = split_at(nodes, node)
    met = space.met[before]
    leans = shifted(space.leans, level * WORD)
    all_lefts = 0
    for step in range(steps):
        at = step * STEP
        lefts = left_step(split, shifted(values, at))
        all_lefts |= lefts << at
        store(leans, at, choose(met >> at, choose(lefts, 1 - share, -share), 0.0))
        store(leans, at + LANES, choose(met >> (at + LANES), choose(lefts >> LANES, 1 - share, -share), 0.0))
    space.lefts[level] = all_lefts


@compiled
def _go_down(level: int, steps: int, rule: Rule, space: QuadratureSpace) -> None:
    """P at `level`, from that of its parent."""
    place = space.place[level]
    source = _plane(space.place[level - 1], rule, space)
    target = _plane(place, rule, space)
    pull = shifted(space.pull, (level - 1) * rule.padded)
    leans = shifted(space.leans, (level - 1) * WORD)
    share = space.share[place]
    sign = -1.0 if place & 1 else 1.0
    for step in range(steps):
        low_lean = load(leans, step * STEP) * sign
        high_lean = load(leans, step * STEP + LANES) * sign
        for point in range(rule.size):
            store(target, 0, load(source, 0) * (low_lean * pull[point] + share))
            store(target, LANES, load(source, LANES) * (high_lean * pull[point] + share))
            source = shifted(source, STEP)
            target = shifted(target, STEP)


@compiled
def _hold_leaf(value: float, place: int, rule: Rule, space: QuadratureSpace) -> None:
    """A leaf's Q is the same for all rows and points, so one step of it is read again and again."""
    plane = _plane(place, rule, space)
    store(plane, 0, value)
    store(plane, LANES, value)
    space.advance[place] = 0


@compiled
def _go_up(level: int, steps: int, rule: Rule, space: QuadratureSpace, credit: Floats, keeps_integrand: bool) -> None:
    """Credits the split's player. The split's Q takes the place of its P."""
    children = 2 * (level + 1)
    own = _plane(space.place[level], rule, space)
    left = _plane(children, rule, space)
    right = _plane(children + 1, rule, space)
    left_advance = space.advance[children]
    right_advance = space.advance[children + 1]
    space.advance[space.place[level]] = STEP
    pull = shifted(space.pull, level * rule.padded)
    slope = shifted(space.slope, level * rule.padded)
    leans = shifted(space.leans, level * WORD)
    share = space.share[children]
    integrand = space.integrand
    for step in range(steps):
        low_lean = load(leans, step * STEP)
        high_lean = load(leans, step * STEP + LANES)
        low_sum = high_sum = spread(0.0)
        for point in range(rule.size):
            low = _join(own, left, right, 0, low_lean * pull[point] + share)
            high = _join(own, left, right, LANES, high_lean * pull[point] + share)
            low_sum += low * slope[point]
            high_sum += high * slope[point]
            if keeps_integrand:
                store(integrand, 0, low * low_lean * slope[point])
                store(integrand, LANES, high * high_lean * slope[point])
                integrand = shifted(integrand, STEP)
            own = shifted(own, STEP)
            left = shifted(left, left_advance)
            right = shifted(right, right_advance)
        at = step * STEP
        store(credit, at, load(credit, at) + low_sum * low_lean)
        store(credit, at + LANES, load(credit, at + LANES) + high_sum * high_lean)


@compiled
def _join(own: Floats, left: Floats, right: Floats, at: int, goes_left: Any) -> Any:
    """Stores Q, and returns P (Q(left) - Q(right))."""
    product = load(own, at)
    on_right = load(right, at)
    difference = load(left, at) - on_right
    store(own, at, goes_left * difference + on_right)
    return product * difference


@compiled
def _plane(place: int, rule: Rule, space: QuadratureSpace) -> Floats:
    return shifted(space.planes, place * rule.size * WORD)


@compiled
def _credit_pairs(
    nodes: Nodes, shape: Shape, level: int, steps: int, rule: Rule, space: QuadratureSpace, pairs: PairLines,
    phi: Floats, stride: int,
) -> None:  # fmt: skip
    """Those of the split's player with each other player above it."""
    node = space.path[level]
    for at in range(0, rule.padded, LANES):
        store(space.for_unmet, at, spread(1.0) / (load(rule.points, at) - 1.0))
    for at in range(0, steps * STEP, STEP):
        low, high = _integrate(shifted(space.integrand, at * rule.size), space.for_unmet, rule.size)
        store(space.unmet, at, low)
        store(space.unmet, at + LANES, high)
    for slot in range(shape.width[node]):
        if slot == shape.slot[node]:
            continue
        edge = space.latest[slot]
        other = shape.player[nodes.column[space.path[edge - 1]]]
        credit = shifted(phi, line_of(pairs, shape.player[nodes.column[node]], other) * stride)
        inverse = shifted(space.inverse, edge * rule.padded)
        rest = 1 - space.fraction[edge]
        for at in range(0, steps * STEP, STEP):
            met = space.met[edge] >> at
            points = rule.size if met & STEP_ROWS else 0
            low, high = _integrate(shifted(space.integrand, at * rule.size), inverse, points)
            low = choose(met, low * rest, load(space.unmet, at))
            high = choose(met >> LANES, high * rest, load(space.unmet, at + LANES))
            store(credit, at, load(credit, at) + low)
            store(credit, at + LANES, load(credit, at + LANES) + high)


@compiled
def _integrate(integrand: Floats, factors: Floats, size: int) -> Any:
    """For one step of rows: the sum over the points, each with its factor."""
    low = high = spread(0.0)
    for point in range(size):
        low += load(integrand, point * STEP) * factors[point]
        high += load(integrand, point * STEP + LANES) * factors[point]
    return low, high
