"""The relaxed plan that guides a search (Hoffmann and Nebel, 2001), compiled by Numba.

In the relaxation a condition stays true once it has been made so. The cheapest way to each
condition is then a matter of Dijkstra's algorithm. A cost is −log of the discount that is lost, so
it covers both the time that an option takes, retries included, and its risk of ending the episode.

`Problem` in `problem.py` builds the arrays, whose rows are:

- `literals`: a condition, as `Condition.as_range` gives it.
- `units`: a way to apply an operator. It has the operator, and the spans of its `needs` and
`edges`. - `edges`: what a unit achieves. It has the node; the unit; how, which is `AT_ONCE`,
`BY_STEPS` or
  `BY_MATCHING`; the step or the value; the term to match; and whether the episode ends.
- `costs`: of an edge, that of one repeat; and the repeats to assume where it seems not to help,
  since other effects may first move its term.
- `prizes`: a node that is rewarded, and whether it is one of those that may rule each other out.

The nodes are the literals, and after them one for each operator that has a reward of its own.
"""

import heapq

import numba
import numpy as np

AT_ONCE, BY_STEPS, BY_MATCHING = range(3)
APPLIES, HELPS = 1, 2
WORTHWHILE = 0.25  # of the largest prize within reach; a smaller one is not headed for


@numba.njit(cache=True)
def relaxed_plan(
    state: np.ndarray,
    literals: np.ndarray,
    units: np.ndarray,
    needs: np.ndarray,
    users_at: np.ndarray,
    users: np.ndarray,
    edges: np.ndarray,
    costs: np.ndarray,
    prizes: np.ndarray,
    worth: np.ndarray,
    surcharge: np.ndarray,
    target: int,
) -> tuple[float, int, np.ndarray]:
    """The cost of reaching one prize or, if `target` is −1, the value of collecting them all.

    Args:
        state: The terms' values.
        literals: See above, also for `units`, `edges`, `costs` and `prizes`.
        units: The first of them are the operators themselves, in order.
        needs: The literals of all units.
        users_at: For each node, where its units begin in `users`.
        users: The units that need each node.
        edges: In the order of their units.
        costs: For each edge.
        prizes: What is rewarded.
        worth: Each prize's reward, or 0 if it is not wanted.
        surcharge: What each operator costs beyond its edges; infinity if it may not be used.
        target: The index of a prize, or −1.

    Returns:
        The cost or the value; the prize to head for first, or −1 if none can be reached; and for
        each operator, whether it `APPLIES` in the state, and `HELPS` in the relaxed plan too.
    """
    nodes, goal = len(users_at) - 1, prizes[target, 0] if target >= 0 else -1
    cost, via, paid = np.full(nodes, np.inf), np.full(nodes, -1), np.zeros(nodes)
    missing, total = units[:, 2] - units[:, 1], np.zeros(len(units))
    status, gaps = np.zeros(len(surcharge), np.int8), np.zeros(nodes, np.int64)
    heap: list = [(0.0, 0)][:0]  # from which Numba learns the type
    for node in range(len(literals)):
        term, other, low, high, negated = literals[node]
        value = state[term] - (state[other] if other >= 0 else 0)
        gaps[node] = low - value if value < low else high - value if value > high else 0
        if (gaps[node] == 0) != (negated > 0):
            cost[node] = 0.0
            heap.append((0.0, node))
    ready: list = [unit for unit in range(len(units)) if missing[unit] == 0]
    while ready or heap:
        if not ready:
            reached, node = heapq.heappop(heap)
            if node == goal and reached > 0:
                break
            for unit in users[users_at[node] : users_at[node + 1] if reached == cost[node] else 0]:
                total[unit] += reached
                missing[unit] -= 1
                if missing[unit] == 0:
                    ready.append(np.int64(unit))
            continue
        unit = ready.pop()
        operator = units[unit, 0]
        if unit == operator and total[unit] == 0 and surcharge[operator] < np.inf:
            status[operator] = APPLIES
        for edge in range(units[unit, 3], units[unit, 4]):
            node, _, how, value, term, _ = edges[edge]
            repeats = 1.0
            if how == BY_STEPS:
                repeats = np.ceil(gaps[node] / value) if gaps[node] * value > 0 else costs[edge, 1]
            elif how == BY_MATCHING and state[term] != value:
                repeats = costs[edge, 1]
            own = repeats * (costs[edge, 0] + surcharge[operator])
            if total[unit] + own < cost[node]:
                cost[node], via[node], paid[node] = total[unit] + own, edge, own
                heapq.heappush(heap, (cost[node], np.int64(node)))

    graph = units, needs, edges, via, paid
    taken, spent = np.zeros(nodes, np.bool_), np.zeros(len(surcharge))
    if target >= 0:
        if via[goal] < 0:
            return np.inf, -1, status
        return _extend(goal, graph, taken, spent, status), target, status
    value, first = _schedule(prizes, worth, graph, taken, spent, status)
    return value, first, status


@numba.njit(cache=True)
def _extend(
    node: int, graph: tuple, taken: np.ndarray, spent: np.ndarray, status: np.ndarray
) -> float:
    """Adds what a node needs to the relaxed plan, and returns what that adds to its cost."""
    units, needs, edges, via, paid = graph
    added = 0.0
    stack: list = [np.int64(node)]
    while stack:
        node = stack.pop()
        if via[node] >= 0 and not taken[node]:
            taken[node], unit = True, edges[via[node], 1]
            operator = units[unit, 0]
            added += max(paid[node] - spent[operator], 0)
            spent[operator] = max(spent[operator], paid[node])
            if status[operator]:
                status[operator] = HELPS
            for need in needs[units[unit, 1] : units[unit, 2]]:
                stack.append(np.int64(need))
    return added


@numba.njit(cache=True)
def _schedule(
    prizes: np.ndarray,
    worth: np.ndarray,
    graph: tuple,
    taken: np.ndarray,
    spent: np.ndarray,
    status: np.ndarray,
) -> tuple[float, int]:
    """Collects the prizes in the order of their reward for the time, and one that ends the episode
    last. Of those that may rule each other out, it takes the best. Returns the discounted sum,
    and the first prize that is worth its delay."""
    _, _, edges, via, _ = graph
    rewards = np.where(via[prizes[:, 0]] >= 0, worth, 0)
    rewards[rewards < WORTHWHILE * (rewards.max() if len(rewards) else 0)] = 0
    order: list = [(0.0, 0.0, 0)][:0]
    best, most = (0.0, 0.0, -1), 0.0
    for prize in np.flatnonzero(rewards):
        node = prizes[prize, 0]
        alone = _extend(node, graph, taken, spent, status)
        taken[:], spent[:] = False, 0
        value, ends = rewards[prize] * np.exp(-alone), float(edges[via[node], 5])
        entry = ends, -value if ends else alone / rewards[prize], prize
        if not prizes[prize, 1]:
            order.append(entry)
        elif value >= most:
            best, most = entry, value
    if best[2] >= 0:
        order.append(best)
    order.sort()
    delays = [_extend(prizes[prize, 0], graph, taken, spent, status) for _, _, prize in order]
    value, first = 0.0, -1
    for place in range(len(order) - 1, -1, -1):
        ends, _, prize = order[place]
        with_it = np.exp(-delays[place]) * (rewards[prize] + (0 if ends else value))
        if with_it >= value:
            value, first = with_it, prize
    return value, first
