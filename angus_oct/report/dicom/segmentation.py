"""The labels as a BINARY DICOM Segmentation."""

import highdicom
import numpy as np
from highdicom.seg import Segmentation, SegmentDescription
from PIL import ImageColor
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.uid import OphthalmicTomographyImageStorage

from angus_oct import __version__
from angus_oct.io import ScanInfo
from angus_oct.io.formats.dicom_files import frame_count
from angus_oct.quantify.classes import ClassStyle
from angus_oct.quantify.record import Measurements
from angus_oct.report.dicom.codes import SIDES, SOFTWARE, class_code, long_string
from angus_oct.report.dicom.geometry import Geometry
from angus_oct.report.dicom.origin import Origin, reference, stand_in
from angus_oct.report.style import RESEARCH_USE, eye_name
from angus_oct.report.view import ResultView


def build_segmentation(origin: Origin, view: ResultView, info: ScanInfo) -> Segmentation:
    """One segment per class, numbered by its label, with a frame for every B-scan: viewers need the empty ones too."""
    geometry = Geometry.of(origin, view.measurements)
    styles = sorted(view.styles, key=lambda style: style.label)
    labels = info.view.put_back(view.labels) if info.view else view.labels
    # Viewers match the two by the source's own spacing, right or wrong. The true figures are in the report.
    own_mm, true_mm = origin.frames[0].pixel_spacing, info.stored_spacing_mm[:2]
    pixel_mm = own_mm if all(own_mm) else true_mm
    corrected = "Corrected by a user. " if view.measurements["corrected"] else ""
    segmentation = Segmentation(
        source_images=[_stack(origin, geometry, labels.shape, pixel_mm)],
        pixel_array=labels,
        segmentation_type="BINARY",
        segment_descriptions=[_describe(origin, style, view.measurements) for style in styles],
        omit_empty_frames=False,
        content_label="OCT_LESIONS",
        content_description=f"{eye_name(origin.laterality)}. {corrected}{RESEARCH_USE}.",
        **origin.attributes("segmentation"),
    )
    if not geometry.is_parallel:
        _place_each_frame(segmentation, geometry)
    _refer_to_source(segmentation, origin)
    segmentation.ContentQualification = "RESEARCH"
    if geometry.note:
        segmentation.ImageComments = geometry.note
    if not all(pixel_mm):  # a viewer would measure with the placeholder
        del segmentation.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence
    return segmentation


def _stack(origin: Origin, geometry: Geometry, shape: tuple[int, ...], pixel_mm: tuple[float | None, ...]) -> Dataset:
    """The source as highdicom needs it: one instance of parallel frames, however the B-scans were really stored."""
    stack = stand_in(origin.header)
    stack.SOPClassUID = OphthalmicTomographyImageStorage
    stack.NumberOfFrames, stack.Rows, stack.Columns = shape
    stack.FrameOfReferenceUID = geometry.frame_of_reference
    for keyword in ("LossyImageCompression", "LossyImageCompressionRatio", "LossyImageCompressionMethod"):
        if origin.header.get(keyword):
            stack.add(origin.header[keyword])

    lateral_mm, axial_mm = (abs(mm or 1) for mm in pixel_mm)
    gaps = np.linalg.norm(np.diff(geometry.stacked, axis=0), axis=1)
    thickness = float(np.quantile(gaps, 0.5, method="lower")) if len(gaps) else lateral_mm
    shared = Dataset()
    shared.PlaneOrientationSequence = highdicom.PlaneOrientationSequence("PATIENT", geometry.orientations[0].tolist())
    shared.PixelMeasuresSequence = highdicom.PixelMeasuresSequence(
        pixel_spacing=(axial_mm, lateral_mm), slice_thickness=thickness
    )
    stack.SharedFunctionalGroupsSequence = [shared]
    stack.PerFrameFunctionalGroupsSequence = [Dataset() for _ in origin.frames]
    for groups, position in zip(stack.PerFrameFunctionalGroupsSequence, geometry.stacked, strict=True):
        groups.PlanePositionSequence = highdicom.PlanePositionSequence("PATIENT", position.tolist())
    return stack


def _place_each_frame(segmentation: Segmentation, geometry: Geometry) -> None:
    """Spread the frames of `_stack` out as the source's are, such as in a star."""
    shared = segmentation.SharedFunctionalGroupsSequence[0]
    del shared.PlaneOrientationSequence
    shared.PixelMeasuresSequence[0].pop("SpacingBetweenSlices", None)
    segmentation.pop("DimensionOrganizationType", None)
    for groups in segmentation.PerFrameFunctionalGroupsSequence:
        index = int(groups.DerivationImageSequence[0].SourceImageSequence[0].ReferencedFrameNumber) - 1
        orientation, position = geometry.orientations[index].tolist(), geometry.positions[index].tolist()
        groups.PlaneOrientationSequence = highdicom.PlaneOrientationSequence("PATIENT", orientation)
        groups.PlanePositionSequence = highdicom.PlanePositionSequence("PATIENT", position)


def _refer_to_source(segmentation: Segmentation, origin: Origin) -> None:
    """Turn references to the frames of `_stack` into references to the real instances and frames."""
    frames = segmentation.PerFrameFunctionalGroupsSequence
    items = [groups.DerivationImageSequence[0].SourceImageSequence[0] for groups in frames]
    for item in {id(item): item for item in items}.values():  # the segments of one B-scan share an item
        header, number = origin.frames[int(item.pop("ReferencedFrameNumber").value) - 1]
        item.update(reference(header))
        if frame_count(header) > 1:
            item.ReferencedFrameNumber = number
    segmentation.SourceImageSequence = [reference(header) for header in origin.instances]
    segmentation.ReferencedSeriesSequence[0].ReferencedInstanceSequence = list(map(reference, origin.instances))


def _describe(origin: Origin, style: ClassStyle, measurements: Measurements) -> SegmentDescription:
    model = measurements["model"]
    description = SegmentDescription(
        segment_number=style.label,
        segment_label=long_string(style.name),
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=class_code(style),
        algorithm_type="SEMIAUTOMATIC" if measurements["corrected"] else "AUTOMATIC",
        algorithm_identification=highdicom.AlgorithmIdentificationSequence(
            name=SOFTWARE,
            family=codes.DCM.ArtificialIntelligence,
            version=__version__,
            parameters={"model": model} if model else None,
        ),
        tracking_id=long_string(style.name),
        tracking_uid=origin.uid("class", style.name),
        anatomic_regions=[codes.SCT.Retina],
        display_color=highdicom.color.CIELabColor.from_rgb(*ImageColor.getrgb(style.colour)),
    )
    if origin.laterality:
        side = highdicom.sr.CodedConcept.from_code(SIDES[origin.laterality])
        description.AnatomicRegionSequence[0].AnatomicRegionModifierSequence = [side]
    return description
