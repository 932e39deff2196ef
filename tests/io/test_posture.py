from itertools import permutations

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

from angus_oct import InputError
from angus_oct.io import ScanInfo, read_scan, write_volume
from angus_oct.io.header import Header
from angus_oct.io.posture import find_view
from tests.io.retinas import SPACING, eye, infrared, photograph, save_series, screen
from tests.io.samples import bscans, pixels_of, save_picture


def save_nifti(path, array, spacing=(1, 1, 1)):
    nibabel.save(nibabel.Nifti1Image(array, np.diag([*spacing, 1])), path)
    return path


def written_back(scan, folder):
    write_volume(folder / "back.nii", scan, ScanInfo.of(scan))
    return np.asarray(nibabel.load(folder / "back.nii").dataobj)


@pytest.mark.parametrize("axes", list(permutations(range(3))))
@pytest.mark.parametrize(("direction", "has_spacing"), [(1, False), (-1, False), (-1, True)])
def test_a_volume_in_any_axis_order_is_turned_and_written_back_as_it_was(tmp_path, axes, direction, has_spacing):
    stored = eye().T[:, ::direction].transpose(axes)
    spacing = [SPACING[axis] if has_spacing else 1 for axis in axes]
    scan = read_scan(save_nifti(tmp_path / "s.nii", stored, spacing), spacing=SPACING)
    info = ScanInfo.of(scan)
    assert np.array_equal(pixels_of(scan), eye())
    assert info.spacing_mm == SPACING
    assert any("turned" in warning for warning in info.warnings) == (axes != (0, 1, 2) or direction < 0)
    assert np.array_equal(written_back(scan, tmp_path), stored)


@pytest.mark.parametrize("flipped", [[0], [3], [0, 2, 4], [3, 4, 5]])
def test_only_the_bscans_that_are_upside_down_are_turned(tmp_path, flipped):
    upright = eye().copy()
    upright[1] = 0  # a blink
    stored = upright.copy()
    stored[flipped] = upright[flipped, ::-1]
    scan = read_scan(save_nifti(tmp_path / "s.nii", stored.T))
    assert np.array_equal(pixels_of(scan), upright)
    assert f"{len(flipped)} of 6 B-scans" in ScanInfo.of(scan).warnings[-1]


def test_an_array_that_was_transposed_without_its_header_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"axes seem swapped.*header's spacing does not fit"):
        read_scan(save_nifti(tmp_path / "s.nii", eye().T.transpose(1, 0, 2), SPACING))


def test_a_cube_with_its_depth_last_is_refused_if_nothing_tells_the_other_axes_apart(tmp_path):
    cube = np.repeat(eye()[:1, :, ::2], 160, axis=0).transpose(0, 2, 1)
    with pytest.raises(InputError, match="nothing tells which of the others counts the B-scans"):
        read_scan(save_nifti(tmp_path / "s.nii", cube))


@pytest.mark.parametrize("count", [1, 2])
def test_noise_is_never_turned(count):
    for pixels in np.random.default_rng(0).integers(0, 255, (20, count, 32, 48), dtype=np.uint8):
        header = Header(shape=(48, 32, count), info=ScanInfo(), decode=pixels.copy)
        assert find_view(pixels, header, is_picture=True).is_plain


SCREENS = {
    "HEYEX": lambda: {"left": infrared(), "bar": 70},
    "fundus on the right": lambda: {"right": infrared()},
    "colour fundus": lambda: {"left": photograph(), "gap": 6, "ground": "white"},
    "white frame": lambda: {"frame": 25, "ground": "white"},
    "grey bar": lambda: {"bar": 60, "ground": "grey"},
    "everything": lambda: {"left": infrared(), "gap": 4, "frame": 9, "bar": 60, "ground": "grey"},
}


@pytest.mark.parametrize("layout", SCREENS)
def test_a_bscan_is_found_among_other_things_and_results_lie_on_the_picture(tmp_path, layout):
    picture, window = screen(eye()[2], **SCREENS[layout]())
    scan = read_scan(save_picture(tmp_path / "s.png", picture))
    found = ScanInfo.of(scan).view.window
    assert np.abs(np.subtract(found, window)).max() <= 2
    left, top, right, bottom = found
    back = written_back(scan, tmp_path)[..., 0].T
    assert back.shape == picture.size[::-1]
    assert np.array_equal(back[top:bottom, left:right], np.asarray(picture)[top:bottom, left:right, 1])


def test_a_folder_of_black_on_white_jpeg_screens_is_one_volume(tmp_path):
    screens = [screen(255 - bscan, left=infrared(), bar=70) for bscan in eye()]
    save_series(tmp_path, "export{:03}.jpg", [picture for picture, _ in screens])
    scan = read_scan(tmp_path)
    assert scan.shape[3] == 6
    assert np.abs(np.subtract(ScanInfo.of(scan).view.window, screens[0][1])).max() <= 8


def test_a_plain_scan_keeps_its_wedges_and_empty_margins(tmp_path):
    bscan = eye()[0].copy()
    bscan[:30], bscan[-40:], bscan[:, :20] = 255, 0, 0
    bscan[-12:, 200:] = 255
    assert ScanInfo.of(read_scan(save_picture(tmp_path / "s.png", bscan))).view is None


def test_a_line_above_a_wedge_does_not_turn_a_scan_over(tmp_path):
    bscan = eye()[0].copy()
    bscan[:40], bscan[0] = 255, 0
    assert ScanInfo.of(read_scan(save_picture(tmp_path / "s.png", bscan))).view is None


def test_a_picture_of_two_bscans_is_not_read_in_part(tmp_path):
    picture, _ = screen(eye()[0], right=eye(1)[0], gap=10, ground="white")
    with pytest.raises(InputError, match="several B-scans"):
        read_scan(save_picture(tmp_path / "s.png", picture))


def test_false_colours_are_refused_beside_a_grey_fundus(tmp_path):
    picture, (left, *_) = screen(eye()[0], left=infrared(), bar=70)
    pixels = np.array(picture)
    pixels[:352, left:, 2] = 90
    with pytest.raises(InputError, match="false-colour"):
        read_scan(save_picture(tmp_path / "s.png", pixels))


def test_every_frame_of_an_animation_is_a_bscan(tmp_path):
    first, *others = map(Image.fromarray, bscans())
    path = save_picture(tmp_path / "s.png", first, save_all=True, append_images=others)
    assert np.array_equal(pixels_of(read_scan(path)), bscans())


def test_a_tiffs_preview_is_no_bscan(tmp_path):
    with tifffile.TiffWriter(tmp_path / "s.tif") as tiff:
        tiff.write(bscans(), photometric="minisblack")
        tiff.write(bscans()[0, ::4, ::4], subfiletype=1)
    assert np.array_equal(pixels_of(read_scan(tmp_path / "s.tif")), bscans())


def test_a_tiff_whose_colour_planes_may_be_bscans_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "s.tif", bscans(3), photometric="rgb", planarconfig="separate")
    with pytest.raises(InputError, match="3 planes differ"):
        read_scan(tmp_path / "s.tif")


def test_no_real_scan_is_cropped_or_turned(real_data):
    pictures = [
        path
        for folder in ("kermany", "kermany-lesions/images", "octid", "unam")
        for path in (real_data / folder).rglob("*.j*g")
    ]
    for path in [*sorted(pictures)[::12], real_data / "duke-dme/volume_s01", *(real_data / "heyex").iterdir()]:
        assert ScanInfo.of(read_scan(path)).view is None, path
