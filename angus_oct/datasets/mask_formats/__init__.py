"""One module for each kind of mask file. Its `read` gives a `Drawing`."""

from dataclasses import replace
from pathlib import Path

from angus_oct.datasets.class_names import IGNORE, meaning
from angus_oct.datasets.mask_formats import dicom_seg, legends, pictures, volumes
from angus_oct.datasets.mask_formats.drawing import Drawing
from angus_oct.datasets.placing import Grid
from angus_oct.errors import InputError
from angus_oct.io import ScanSource, read_dicom_frames
from angus_oct.io.folders import scans_in_files, scans_in_folder
from angus_oct.io.formats import dicom_files
from angus_oct.io.formats.dicom_files import Frame
from angus_oct.io.paths import numbers_in, suffix_of, visible_children
from angus_oct.io.reading import naming_the_file, read_header

PICTURES = (".png", ".tif", ".tiff", ".bmp", ".jpg", ".jpeg", ".gif")
ITK = (".mhd", ".mha", ".nrrd", ".nhdr")
VOLUMES = (".nii", ".nii.gz", *ITK)


def mask_files(path: Path) -> tuple[Path, ...]:
    """Every file that a mask's content depends on. Those of a folder are in the order of the B-scans."""
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder")
    if not path.is_dir():
        return next((source.files for source in scans_in_files([path])), (path,))
    with naming_the_file(path):
        children = [child for child in visible_children(path) if child.is_file()]
        files = [child for child in children if suffix_of(child) in PICTURES]
        files = files or [child for child in children if suffix_of(child) in VOLUMES or dicom_files.is_dicom(child)]
        if not files:
            raise InputError("it holds no mask")
        if len(files) > 1 and (suffix_of(files[0]) not in PICTURES or numbers_in(files) is None):
            raise InputError("a folder of masks holds a picture for each B-scan, with names that differ in one number")
    return tuple(files)


def read_drawing(path: Path, grid: Grid) -> Drawing:
    drawing = _read(mask_files(path), grid, path=path)
    with naming_the_file(path):
        if any(meaning(name) != IGNORE for name in drawing.names.values()):
            return drawing
        return replace(drawing, names=legends.names_beside(path) | drawing.names)


def _read(files: tuple[Path, ...], grid: Grid, *, path: Path) -> Drawing:
    file, suffix = files[0], suffix_of(files[0])
    with naming_the_file(path):
        if suffix in PICTURES:
            return pictures.read(files)
        if suffix in (".nrrd", ".nhdr") and volumes.has_segments(reader := volumes.open_itk(file)):
            return volumes.read_segmentation(reader)
        if dicom_files.is_dicom(file) and "SegmentSequence" in (dataset := dicom_files.open_header(file)):
            return dicom_seg.read(dataset, _dicom_scans(grid), between_mm=grid.info.spacing_mm[2])
    header = read_header(ScanSource(name=path.name, path=file, files=files))
    with naming_the_file(path):
        return volumes.read(file, header) if suffix in VOLUMES else Drawing(pixels=header.decode())


def _dicom_scans(grid: Grid) -> list[list[Frame]]:
    """A scan that was already read knows its path, but not which of the series there it is."""
    sources = [grid.source] if grid.source else []
    if not sources and grid.info.source:
        path = Path(grid.info.source)
        sources = scans_in_folder(path) if path.is_dir() else scans_in_files([path])
    return [read_dicom_frames(source) for source in sources if source.files and dicom_files.is_dicom(source.files[0])]
