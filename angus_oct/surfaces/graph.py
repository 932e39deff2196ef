"""The cheapest set of smooth, ordered surfaces through a cost volume.

Each column of each surface is a node that chooses a row. Nodes form chains in three directions: along a B-scan, across
B-scans, and down through the surfaces. Dynamic programming solves the chains of one direction exactly, and the three
directions exchange their results as messages (min-sum belief propagation).
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

# Takes the costs of a node's rows (the last axis), its index and its neighbour's, and gives the neighbour's costs.
Step = Callable[[np.ndarray, int, int], np.ndarray]

ROUNDS = 3
# Evidence comes back around the graph's loops, and would otherwise count many times.
DAMPING = 0.5


def search(
    costs: np.ndarray, *, stiffness: float, max_step: int, coupling: float = 0, gaps: Sequence[tuple[int, int]] = ()
) -> np.ndarray:
    """The rows (surface, B-scan, column) for finite costs (surface, B-scan, column, row).

    Args:
        stiffness: a step of d rows between neighbouring columns costs `stiffness * d²`.
        max_step: the longest such step.
        coupling: the most that a step between neighbouring B-scans costs. The eye may move, so none is forbidden.
        gaps: the least and the most rows between each surface and the next.
    """
    steps: dict[int, Step] = {}
    if coupling and costs.shape[1] > 1:
        steps[1] = partial(_across_bscans, coupling=coupling)
    steps[2] = partial(_along_bscan, stiffness=stiffness, max_step=max_step)
    if gaps:
        steps[0] = partial(_between_surfaces, gaps=gaps)

    costs = costs.astype(np.float32)
    messages: dict[int, np.ndarray] = {}
    for _ in range(ROUNDS if gaps else 1):
        for axis, step in steps.items():
            beliefs = costs + DAMPING * sum(message for other, message in messages.items() if other != axis)
            messages[axis] = _messages(beliefs, axis, step)
    return (beliefs + messages[axis]).argmin(-1)


def _messages(costs: np.ndarray, axis: int, step: Step) -> np.ndarray:
    """For each node and row, the least cost of the rest of its chain along `axis`."""
    chain = np.ascontiguousarray(np.moveaxis(costs, axis, 0))
    total = np.zeros_like(chain)
    for order in (range(len(chain)), range(len(chain) - 1, -1, -1)):
        message = np.zeros_like(chain[0])
        for node, neighbour in pairwise(order):
            message = step(chain[node] + message, node, neighbour)
            message -= message.min(-1, keepdims=True)
            total[neighbour] += message
    return np.moveaxis(total, 0, axis)


def _along_bscan(costs: np.ndarray, *_: int, stiffness: float, max_step: int) -> np.ndarray:
    return _cheapest_move(costs, {rows: stiffness * rows**2 for rows in range(-max_step, max_step + 1)})


def _across_bscans(costs: np.ndarray, *_: int, coupling: float) -> np.ndarray:
    near = _cheapest_move(costs, {rows: coupling * (rows / 4) ** 2 for rows in range(-3, 4)})
    return np.minimum(near, costs.min(-1, keepdims=True) + coupling)


def _between_surfaces(costs: np.ndarray, node: int, neighbour: int, *, gaps: Sequence[tuple[int, int]]) -> np.ndarray:
    least, most = gaps[min(node, neighbour)]
    return _cheapest_move(costs, {rows * (neighbour - node): 0 for rows in range(least, most + 1)})


def _cheapest_move(costs: np.ndarray, prices: dict[int, float]) -> np.ndarray:
    """`result[r] = min(costs[r - d] + prices[d])` over the moves d."""
    depth = costs.shape[-1]
    result = np.full_like(costs, 1e6)
    for rows, price in prices.items():
        target = result[..., max(rows, 0) : depth + min(rows, 0)]
        np.minimum(target, costs[..., max(-rows, 0) : depth - max(rows, 0)] + price, out=target)
    return result
