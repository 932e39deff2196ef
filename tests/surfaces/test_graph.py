import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from angus_oct.surfaces.graph import search


@given(seed=st.integers(0, 999))
def test_one_surface_is_the_cheapest_of_all_smooth_paths(seed):
    costs = np.random.default_rng(seed).random((4, 5))
    paths = [path for path in itertools.product(range(5), repeat=4) if abs(np.diff(path)).max() <= 2]
    best = min(paths, key=lambda path: costs[range(4), path].sum() + 0.1 * (np.diff(path) ** 2).sum())
    assert tuple(search(costs[None, None], stiffness=0.1, max_step=2)[0, 0]) == best


@given(seed=st.integers(0, 999))
def test_surfaces_keep_their_gaps(seed):
    costs = np.random.default_rng(seed).random((3, 2, 8, 20))
    first, second = np.diff(search(costs, stiffness=0.1, max_step=1, coupling=0.1, gaps=[(2, 4), (5, 9)]), axis=0)
    assert set(first.flat) <= {2, 3, 4} and set(second.flat) <= {5, 6, 7, 8, 9}


def test_neighbouring_bscans_overrule_weak_evidence_but_not_strong():
    costs = np.zeros((1, 5, 6, 20))
    costs[..., 5] = -1
    costs[0, 1, :, 15], costs[0, 3, :, 15] = -1.1, -3
    assert search(costs, stiffness=0.1, max_step=1)[0, :, 0].tolist() == [5, 15, 5, 15, 5]
    assert search(costs, stiffness=0.1, max_step=1, coupling=0.3)[0, :, 0].tolist() == [5, 5, 5, 15, 5]
