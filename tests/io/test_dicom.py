import copy
import shutil
import struct
import subprocess
from dataclasses import replace

import numpy as np
import pydicom
import pytest
import SimpleITK
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate, generate_frames

from angus_oct import InputError
from angus_oct.datasets.discovery import find_scans
from angus_oct.io import ScanInfo, read_dicom_frames, read_scan, write_scan, write_volume
from tests.io.samples import INFO, SPACING, as_scan, bscans, pixels_of


@pytest.fixture
def dataset(tmp_path_factory):
    path = tmp_path_factory.mktemp("written") / "s.dcm"
    write_scan(path, as_scan(bscans()))
    return pydicom.dcmread(path)


@pytest.fixture
def reread(tmp_path):
    def save_and_read(dataset):
        dataset.save_as(tmp_path / "IM0001")
        return read_scan(find_scans(tmp_path)[0])

    return save_and_read


def with_frames(dataset, indices):
    dataset = copy.deepcopy(dataset)
    dataset.PerFrameFunctionalGroupsSequence = [dataset.PerFrameFunctionalGroupsSequence[index] for index in indices]
    dataset.PixelData, dataset.NumberOfFrames = bscans()[indices].tobytes(), len(indices)
    return dataset


def without_positions(dataset):
    del dataset.SharedFunctionalGroupsSequence[0].PlaneOrientationSequence
    for frame in dataset.PerFrameFunctionalGroupsSequence:
        del frame.PlanePositionSequence
    return dataset


def measures(dataset):
    return dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]


def locate(frame, coordinates, orientation="LINEAR"):
    location = Dataset()
    location.ReferenceCoordinates, location.OphthalmicImageOrientation = coordinates, orientation
    frame.OphthalmicFrameLocationSequence = [location]


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="needs dicom3tools")
@pytest.mark.parametrize(
    "scan",
    [
        as_scan(bscans()),
        as_scan(bscans() * np.float32(200), replace(INFO, acquired=None)),
        as_scan(bscans(1), replace(INFO, pattern="line", spacing_mm=(0.0117, 0.0039, None), positions_mm=None)),
    ],
    ids=["volume", "16 bits and no time", "line"],
)
def test_the_validator_accepts_what_we_write(tmp_path, scan):
    write_scan(tmp_path / "s.dcm", scan)
    report = subprocess.run(["dciodvfy", tmp_path / "s.dcm"], capture_output=True, text=True).stderr.splitlines()
    # It objects to the three concatenation attributes when they are there, and demands them when they are not.
    assert [line for line in report if "Concatenation" not in line] == ["OphthalmicTomographyImage"]


def test_rows_are_axial_and_the_same_scan_keeps_its_uids(dataset, tmp_path):
    assert (dataset.Rows, dataset.Columns, measures(dataset).PixelSpacing) == (32, 48, [0.0039, 0.0117])
    for name, pixels in (("same.dcm", bscans()), ("other.dcm", bscans()[::-1].copy())):
        write_scan(tmp_path / name, as_scan(pixels))
    assert pydicom.dcmread(tmp_path / "same.dcm").SOPInstanceUID == dataset.SOPInstanceUID
    assert pydicom.dcmread(tmp_path / "other.dcm").SeriesInstanceUID != dataset.SeriesInstanceUID


@pytest.mark.parametrize("syntax", [uid.JPEG2000Lossless, uid.JPEGLSLossless, uid.RLELossless])
def test_compression_changes_nothing(dataset, reread, syntax):
    dataset.compress(syntax)
    assert np.array_equal(pixels_of(reread(dataset)), bscans())


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_other_encodings_change_nothing(dataset, reread, syntax):
    dataset.file_meta.TransferSyntaxUID = syntax
    scan = reread(dataset)
    assert np.array_equal(pixels_of(scan), bscans())
    assert ScanInfo.of(scan).spacing_mm == SPACING


def test_monochrome1_is_inverted(dataset, reread):
    dataset.PhotometricInterpretation, dataset.PixelData = "MONOCHROME1", (255 - bscans()).tobytes()
    assert np.array_equal(pixels_of(reread(dataset)), bscans())


def test_an_rgb_copy_is_grey_again(dataset, reread):
    dataset.set_pixel_data(np.stack([bscans()] * 3, axis=-1), "RGB", 8)
    assert np.array_equal(pixels_of(reread(dataset)), bscans())


def test_scrambled_jpeg_2000_asks_for_a_standard_export(dataset, reread):
    dataset.compress(uid.JPEG2000Lossless)
    frames = [np.frombuffer(frame, np.uint8).copy() for frame in generate_frames(dataset.PixelData, number_of_frames=5)]
    for frame in frames:
        frame[::7] ^= 0x5A
    dataset.PixelData = encapsulate([frame.tobytes() for frame in frames])
    with pytest.raises(InputError, match=r"Zeiss.*standard"):
        reread(dataset)


def test_a_decoder_that_gives_zeros_is_an_error(dataset, reread):
    dataset.compress(uid.RLELossless, np.zeros_like(bscans()))
    with pytest.raises(InputError, match="only zeros"):
        reread(dataset)


@pytest.mark.parametrize("keep", ["positions", "numbers"])
def test_shuffled_frames_are_ordered_and_can_be_traced(dataset, reread, tmp_path, keep):
    dataset = with_frames(dataset, [2, 0, 4, 1, 3])
    if keep == "numbers":
        without_positions(dataset)
    else:
        for frame in dataset.PerFrameFunctionalGroupsSequence:
            del frame.FrameContentSequence
    assert np.array_equal(pixels_of(reread(dataset)), bscans())
    assert [number for _, number in read_dicom_frames(find_scans(tmp_path)[0])] == [2, 4, 1, 5, 3]


@pytest.mark.parametrize("strip", [lambda dataset: dataset, without_positions])
def test_a_missing_frame_is_a_named_gap(dataset, reread, strip):
    info = ScanInfo.of(reread(strip(with_frames(dataset, [0, 1, 3, 4]))))
    assert (info.spacing_mm, info.positions_mm) == (SPACING, (0, 0.125, 0.375, 0.5))
    assert "between B-scans 2 and 3" in info.warnings[0]


def test_the_distance_comes_from_positions_then_spacing_then_thickness(dataset, reread):
    measures(dataset).SpacingBetweenSlices, measures(dataset).SliceThickness = 0.2, 0.3
    assert ScanInfo.of(reread(dataset)).spacing_mm[2] == 0.125
    assert ScanInfo.of(reread(without_positions(dataset))).spacing_mm[2] == 0.2
    del measures(dataset).SpacingBetweenSlices
    assert ScanInfo.of(reread(dataset)).spacing_mm[2] == 0.3
    del measures(dataset).SliceThickness
    assert ScanInfo.of(reread(dataset)).spacing_mm[2] is None


def test_positions_that_are_all_zero_are_ignored(dataset, reread):
    for frame in dataset.PerFrameFunctionalGroupsSequence:
        frame.PlanePositionSequence[0].ImagePositionPatient = [0, 0, 0]
    info = ScanInfo.of(reread(dataset))
    assert (info.spacing_mm, info.bscan_direction) == (SPACING, None)


def test_axes_that_are_not_the_patients_give_distances_but_no_directions(dataset, reread):
    dataset.SharedFunctionalGroupsSequence[0].PlaneOrientationSequence[0].ImageOrientationPatient = [1, 0, 0, 0, 0, -1]
    for index, frame in enumerate(dataset.PerFrameFunctionalGroupsSequence):
        frame.PlanePositionSequence[0].ImagePositionPatient = [0, index / 4, 0]
    info = ScanInfo.of(reread(dataset))
    assert (info.spacing_mm[2], info.lateral_direction, info.bscan_direction) == (pytest.approx(0.25), None, None)


def test_locations_on_the_localizer_give_the_directions(dataset, reread):
    for index, frame in enumerate(without_positions(dataset).PerFrameFunctionalGroupsSequence):
        locate(frame, [100 + 125 * index, 50, 100 + 125 * index, 611.6])
    info = ScanInfo.of(reread(dataset))
    assert (info.spacing_mm, info.lateral_direction, info.bscan_direction) == (SPACING, "L", "I")


def test_a_file_with_a_star_and_a_circle_is_two_scans_and_no_cube(dataset, tmp_path):
    *lines, circle = without_positions(dataset).PerFrameFunctionalGroupsSequence
    for index, frame in enumerate(lines):
        locate(frame, [100.0 * index, 0, 400 - 100.0 * index, 400])
    locate(circle, [0, 1, 1, 0, 2, 1, 1, 2], "NONLINEAR")
    dataset.save_as(tmp_path / "s.dcm")
    scans = [read_scan(source) for source in find_scans(tmp_path)]
    found = [(ScanInfo.of(scan).pattern, ScanInfo.of(scan).spacing_mm[2], scan.shape[-1]) for scan in scans]
    assert found == [("radial", None, 4), ("circle", None, 1)]
    assert np.array_equal(pixels_of(scans[1]), bscans()[4:])


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_zeiss_spellings_are_understood(dataset, tmp_path):
    del dataset.SharedFunctionalGroupsSequence[0].FrameAnatomySequence
    dataset.ImageLaterality = "XXXX"
    measures(dataset).SliceThickness = measures(dataset).SpacingBetweenSlices = "0.125000"
    without_positions(dataset).save_as(tmp_path / "s.dcm")
    content = (tmp_path / "s.dcm").read_bytes()
    for clean, odd in (
        (b"XXXX", b"OD\0\x07"),
        (b"0.0039\\0.0117", b"0.0039,0.0117"),
        (b"0.125000", b"0,125\0\x01\x02"),
    ):
        assert clean in content
        content = content.replace(clean, odd)
    (tmp_path / "s.dcm").write_bytes(content)
    info = ScanInfo.of(read_scan(tmp_path / "s.dcm"))
    assert (info.laterality, info.spacing_mm) == ("R", SPACING)


def test_a_series_of_files_is_one_scan_and_other_objects_are_passed_over(dataset, tmp_path):
    (folder := tmp_path / "study").mkdir()
    for name, index in enumerate([3, 1, 4, 0, 2]):
        single = with_frames(dataset, [index])
        single.SOPInstanceUID, single.InstanceNumber = uid.generate_uid(), index + 1
        single.save_as(folder / f"1.2.840.{name}")
    shutil.copy(folder / "1.2.840.0", folder / "sent again")
    dataset.SOPClassUID, dataset.Modality = uid.OphthalmicPhotography8BitImageStorage, "OP"
    dataset.save_as(folder / "localizer.dcm")

    (source,) = find_scans(tmp_path)
    scan = read_scan(source)
    assert (source.name, ScanInfo.of(scan).positions_mm) == ("study", INFO.positions_mm)
    assert np.array_equal(pixels_of(scan), bscans())
    assert [(header.InstanceNumber, number) for header, number in read_dicom_frames(source)] == [
        (n, 1) for n in range(1, 6)
    ]
    with pytest.raises(InputError, match=r"Ophthalmic Photography.*not OCT"):
        read_scan(folder / "localizer.dcm")


@pytest.mark.parametrize(("side", "frames"), [(60000, 5), (48, 2**30)])
def test_a_huge_dicom_is_refused_from_its_header(dataset, reread, side, frames):
    dataset.Rows, dataset.Columns, dataset.NumberOfFrames = side, side, frames
    with pytest.raises(InputError, match="past the limit"):
        reread(dataset)


def as_cirrus(dataset, *, count=128, gap=4.0, length=512.0):
    """AI-READI's: no positions, and the lateral pixel size as the thickness."""
    dataset = without_positions(dataset)
    dataset.PerFrameFunctionalGroupsSequence = [Dataset() for _ in range(count)]
    dataset.PixelData, dataset.NumberOfFrames = bscans(count).tobytes(), count
    del measures(dataset).SpacingBetweenSlices
    measures(dataset).PixelSpacing, measures(dataset).SliceThickness = [0.002, 0.125], 0.125
    for index, frame in enumerate(dataset.PerFrameFunctionalGroupsSequence if gap else []):
        locate(frame, [round(20 + gap * index), 50, round(20 + gap * index), 50 + length])
    return dataset


@pytest.mark.parametrize(("gap", "length"), [(4, 512), (2.6, 333), (0.8, 102)])
def test_the_localizer_outweighs_the_thickness_also_in_whole_pixels(dataset, reread, gap, length):
    info = ScanInfo.of(reread(as_cirrus(dataset, gap=gap, length=length)))
    assert info.spacing_mm[2] == pytest.approx(6 / 128, rel=0.01)
    assert (info.bscan_direction, info.warnings) == ("I", ())


@pytest.mark.parametrize("located", [{"gap": 0}, {"gap": 1, "length": 47}], ids=["no localizer", "a projection"])
@pytest.mark.parametrize(("count", "between"), [(12, None), (48, 0.125)])
def test_a_pixels_width_is_the_distance_only_of_a_square_field(dataset, reread, located, count, between):
    assert ScanInfo.of(reread(as_cirrus(dataset, count=count, **located))).spacing_mm[2] == between


def test_the_localizer_outweighs_positions_and_says_so(dataset, reread):
    for index, frame in enumerate(dataset.PerFrameFunctionalGroupsSequence):
        locate(frame, [100 + 50 * index, 50, 100 + 50 * index, 611.6])
    info = ScanInfo.of(reread(dataset))
    assert (info.spacing_mm[2], info.bscan_direction) == (pytest.approx(0.05), "I")
    assert "0.125 mm is not used" in info.warnings[0]


@pytest.mark.parametrize(
    ("maker", "stated", "known"),
    [
        ("Heidelberg Engineering", (0.01, 0.0039, 0.05), (None, 0.0039, None)),
        ("Heidelberg Engineering", (0.0117, 0.0039, 0.05), (0.0117, 0.0039, None)),
        ("", (0.01, 0.0039, 0.05), (None, 0.0039, None)),
        ("Zeiss", (0.002, 0.002, 0.004), (None, None, None)),
        ("Bioptigen", (0.02, 0.02, 0.2), (None, None, None)),
        ("Optovue", (0.013, 0.012, 0.02), (None, None, None)),
        ("Topcon", (0.0117, 0.0026, 0.0625), (0.0117, 0.0026, 0.0625)),
    ],
)
def test_a_converters_stand_ins_are_unknown(tmp_path, oct_converter, maker, stated, known):
    dicom = oct_converter("dicom.dicom")
    meta = oct_converter("dicom.img_meta").img_dicom_metadata(oct_converter("image_types").OCTVolumeWithMetaData([]))
    meta.manufacturer_info.manufacturer = maker
    meta.image_geometry.pixel_spacing, meta.image_geometry.slice_thickness = list(stated[1::-1]), stated[2]
    path = dicom.write_opt_dicom(meta, list(bscans()), tmp_path / "s.dcm")
    info = ScanInfo.of(read_scan(path))
    assert (info.spacing_mm, info.lateral_direction, info.bscan_direction) == (pytest.approx(known), None, None)
    given = [mm or true for mm, true in zip(known, SPACING, strict=True)]
    info = ScanInfo.of(read_scan(path, spacing=given, directions="LI"))
    assert (list(info.spacing_mm), info.bscan_direction, info.overridden) == (pytest.approx(given), "I", ())


@pytest.mark.parametrize("directions", ["LS", "LI", "RS", "IR", "SR"])
@pytest.mark.parametrize("given", [{}, {"spacing": (0.02, 0.005, 0.2), "directions": "SL", "override": True}])
def test_results_lie_on_their_dicom_in_itk(tmp_path, directions, given):
    info = replace(INFO, lateral_direction=directions[0], bscan_direction=directions[1])
    write_scan(tmp_path / "s.dcm", as_scan(bscans(), info))
    dataset = pydicom.dcmread(tmp_path / "s.dcm")
    for frame in dataset.PerFrameFunctionalGroupsSequence:
        plane = frame.PlanePositionSequence[0]
        plane.ImagePositionPatient = np.add(plane.ImagePositionPatient, [3, -2, 1]).tolist()
    dataset.save_as(tmp_path / "s.dcm")
    scan = read_scan(tmp_path / "s.dcm", **given)
    write_volume(tmp_path / "labels.nii.gz", scan, ScanInfo.of(scan))
    source, result = (SimpleITK.ReadImage(tmp_path / name) for name in ("s.dcm", "labels.nii.gz"))
    placed = SimpleITK.Resample(result, source, interpolator=SimpleITK.sitkNearestNeighbor)
    assert np.array_equal(SimpleITK.GetArrayFromImage(placed), bscans())
    assert ScanInfo.of(read_scan(tmp_path / "labels.nii.gz")).spacing_mm == ScanInfo.of(scan).spacing_mm


def test_rows_that_run_towards_the_front_of_the_eye_are_turned(dataset, reread):
    dataset.SharedFunctionalGroupsSequence[0].PlaneOrientationSequence[0].ImageOrientationPatient = [1, 0, 0, 0, -1, 0]
    dataset.PixelData = bscans()[:, ::-1].tobytes()
    scan = reread(dataset)
    assert np.array_equal(pixels_of(scan), bscans())
    assert ScanInfo.of(scan).bscan_direction == "S"


def jpeg_lossless(picture, bits):
    """With the first predictor, and a code of five bits for each size of difference."""
    values = picture.astype(int)
    before = np.roll(values, 1, axis=1)
    before[1:, 0], before[0, 0] = values[:-1, 0], 1 << bits - 1
    stream = ""
    for step in (values - before).ravel().tolist():
        size = abs(step).bit_length()
        stream += f"{size:05b}" + (f"{step if step > 0 else step + (1 << size) - 1:0{size}b}" if size else "")
    stream += "1" * (-len(stream) % 8)
    segments = {
        0xC3: struct.pack(">B2H4B", bits, *values.shape, 1, 1, 0x11, 0),
        0xC4: bytes([0] * 5 + [17] + [0] * 11 + list(range(17))),
        0xDA: bytes([1, 1, 0, 1, 0, 0]),
    }
    head = b"".join(struct.pack(">BBH", 255, mark, len(part) + 2) + part for mark, part in segments.items())
    return b"\xff\xd8" + head + int(stream, 2).to_bytes(len(stream) // 8).replace(b"\xff", b"\xff\0") + b"\xff\xd9"


@pytest.mark.parametrize(
    ("syntax", "bits", "kind"), [(uid.JPEGLossless, 8, "MONOCHROME1"), (uid.JPEGLosslessSV1, 16, "MONOCHROME2")]
)
def test_jpeg_lossless_is_exact_also_without_a_geometry(dataset, reread, syntax, bits, kind):
    pixels = bscans().astype(int) << (bits - 8) // 2
    dataset.PixelData = encapsulate([jpeg_lossless(bscan, bits) for bscan in pixels])
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit = bits, bits, bits - 1
    dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation = syntax, kind
    dataset["PixelData"].VR = "OB"
    assert np.array_equal(pixels_of(reread(without_positions(dataset))), 255 - pixels if "1" in kind else pixels)


@pytest.mark.parametrize("damage", [lambda jpeg: jpeg[:6] + b"\x45" + jpeg[7:], lambda jpeg: jpeg[:900] + jpeg[-2:]])
def test_a_damaged_lossless_jpeg_is_an_error_and_no_crash(dataset, reread, damage):
    dataset.PixelData = encapsulate([damage(jpeg_lossless(bscan, 8)) for bscan in bscans()])
    dataset["PixelData"].VR, dataset.file_meta.TransferSyntaxUID = "OB", uid.JPEGLosslessSV1
    with pytest.raises(InputError, match="JPEG is damaged"):
        reread(dataset)


def test_a_compression_that_is_not_supported_is_named_and_not_called_damage(dataset, reread):
    dataset.compress(uid.RLELossless)
    dataset.file_meta.TransferSyntaxUID = uid.MPEG2MPML
    with pytest.raises(InputError, match=r"MPEG2.* is not supported") as error:
        reread(dataset)
    assert "damaged" not in str(error.value).partition("IM0001")[2]


@pytest.mark.parametrize("syntax", [None, uid.RLELossless, uid.JPEG2000Lossless, uid.JPEGLSLossless])
@pytest.mark.parametrize("frames", [None, 3])
def test_more_frames_than_the_header_counts_are_not_read_in_part(dataset, reread, syntax, frames):
    if syntax:
        dataset.compress(syntax)
    dataset.NumberOfFrames = frames
    with pytest.raises(InputError, match=r"it holds (more|5 frames)"):
        reread(dataset)


def test_two_stacks_in_one_file_are_two_scans(dataset, tmp_path):
    dataset = with_frames(without_positions(dataset), [0, 1, 2, 3, 4])
    for number, frame in enumerate(dataset.PerFrameFunctionalGroupsSequence[3:], 1):
        frame.FrameContentSequence[0].StackID, frame.FrameContentSequence[0].InStackPositionNumber = "2", number
    dataset.save_as(tmp_path / "s.dcm")
    assert [read_scan(source).shape[-1] for source in find_scans(tmp_path)] == [3, 2]


def test_a_part_of_a_concatenation_is_not_the_scan(dataset, reread):
    dataset.ConcatenationUID, dataset.InConcatenationTotalNumber = uid.generate_uid(), 2
    with pytest.raises(InputError, match="only 1 of them"):
        reread(dataset)


def test_instances_that_an_anonymiser_gave_one_uid_are_all_read(dataset, tmp_path):
    for index in range(5):
        with_frames(dataset, [index]).save_as(tmp_path / f"{index}.dcm")
    assert np.array_equal(pixels_of(read_scan(tmp_path)), bscans())


@pytest.mark.parametrize("device", [None, "Bioptigen", "Topcon Triton"])
def test_a_device_is_named_once_and_an_unknown_one_not_at_all(tmp_path, device):
    write_scan(tmp_path / "s.dcm", as_scan(bscans(), replace(INFO, device=device)))
    assert ScanInfo.of(read_scan(tmp_path / "s.dcm")).device == device
