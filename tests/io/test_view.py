from dataclasses import replace
from itertools import permutations

import nibabel
import numpy as np
import pytest

from angus_oct.io import ScanInfo, read_scan, write_scan, write_volume
from angus_oct.io.view import View
from tests.io.samples import INFO, SPACING, as_scan, bscans, pixels_of

PLACEMENT = (0, 2, 0, 5, -3, 0, 0, 6, 0, 0, 1, 7)


def stored_in_order(axes):
    return bscans().T.transpose(np.argsort(axes)).T


@pytest.mark.parametrize("axes", list(permutations(range(3))))
def test_a_view_takes_the_scan_out_and_puts_results_back(axes):
    stored = stored_in_order(axes)
    view = View(stored_shape=stored.T.shape, axes=axes, window=(8, 2, 40, 30), upside_down=(1, 4))
    expected, kept = bscans()[:, 2:30, 8:40], np.zeros_like(bscans())
    kept[:, 2:30, 8:40] = expected
    expected[[1, 4]] = expected[[1, 4], ::-1]
    assert np.array_equal(view.take(stored), expected)
    assert np.array_equal(view.put_back(expected), kept.T.transpose(np.argsort(axes)).T)


@pytest.mark.parametrize("axes", list(permutations(range(3))))
def test_the_matrix_names_the_stored_pixel(axes):
    stored = stored_in_order(axes)
    view = View(stored_shape=stored.T.shape, axes=axes, window=(8, 2, 40, 30), upside_down=tuple(range(5)))
    assert view.take(stored).T[7, 3, 2] == stored.T[tuple((view.matrix @ [7, 3, 2, 1])[:3].astype(int))]


def test_a_result_has_its_sources_grid_and_geometry_and_reads_back_as_the_scan(tmp_path):
    view = View(stored_shape=(5, 50, 32), axes=(1, 2, 0), window=(2, 0, 50, 32), upside_down=(0,))
    write_volume(tmp_path / "labels.nii", as_scan(bscans()), replace(INFO, view=view, placement=PLACEMENT))
    image = nibabel.load(tmp_path / "labels.nii")
    assert (image.shape, tuple(image.affine[:3].ravel())) == ((5, 50, 32), PLACEMENT)
    scan = read_scan(tmp_path / "labels.nii")
    info = ScanInfo.of(scan)
    assert np.array_equal(pixels_of(scan), bscans())
    assert (info.view, info.spacing_mm, info.bscan_direction) == (view, SPACING, "S")

    write_scan(tmp_path / "upright.nii", scan)
    upright = nibabel.load(tmp_path / "upright.nii")
    assert (upright.shape, upright.header.get_zooms()) == ((48, 32, 5), pytest.approx(SPACING))
