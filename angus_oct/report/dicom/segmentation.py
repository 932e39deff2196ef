"""The labels as a BINARY DICOM Segmentation."""

import highdicom
from highdicom.seg import Segmentation, SegmentDescription
from PIL import ImageColor
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.uid import OphthalmicTomographyImageStorage

from angus_oct import __version__
from angus_oct.io.formats.dicom_files import frame_count
from angus_oct.quantify.classes import ClassStyle
from angus_oct.quantify.record import field_of
from angus_oct.report.dicom.codes import SIDES, SOFTWARE, class_code, long_string
from angus_oct.report.dicom.geometry import NOMINAL_NOTE, Geometry
from angus_oct.report.dicom.origin import Origin, reference, stand_in
from angus_oct.report.style import RESEARCH_USE, eye_name
from angus_oct.report.view import ResultView


def build_segmentation(origin: Origin, view: ResultView) -> Segmentation:
    """One segment per class, numbered by its label, with a frame for every B-scan: viewers need the empty ones too."""
    geometry = Geometry.of(origin, view.measurements)
    styles = sorted(view.styles, key=lambda style: style.label)
    segmentation = Segmentation(
        source_images=[_stack(origin, view, geometry)],
        pixel_array=view.labels,
        segmentation_type="BINARY",
        segment_descriptions=[_describe(origin, style, model=view.measurements["model"]) for style in styles],
        omit_empty_frames=False,
        content_label="OCT_LESIONS",
        content_description=f"{eye_name(origin.laterality)}. {RESEARCH_USE}.",
        **origin.attributes("segmentation"),
    )
    _refer_to_source(segmentation, origin)
    segmentation.ContentQualification = "RESEARCH"
    if geometry.nominal:
        segmentation.ImageComments = NOMINAL_NOTE
    if not all(view.measurements["spacing_mm"][:2]):  # a viewer would measure with the placeholder
        del segmentation.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence
    return segmentation


def _stack(origin: Origin, view: ResultView, geometry: Geometry) -> Dataset:
    """The source as highdicom needs it: one instance of parallel frames, however the B-scans were really stored."""
    stack = stand_in(origin.header)
    stack.SOPClassUID = OphthalmicTomographyImageStorage
    stack.NumberOfFrames, stack.Rows, stack.Columns = view.labels.shape
    stack.FrameOfReferenceUID = geometry.frame_of_reference
    for keyword in ("LossyImageCompression", "LossyImageCompressionRatio", "LossyImageCompressionMethod"):
        if origin.header.get(keyword):
            stack.add(origin.header[keyword])

    lateral_mm, axial_mm, _ = view.measurements["spacing_mm"]
    field = field_of(view.measurements)
    shared = Dataset()
    shared.PlaneOrientationSequence = highdicom.PlaneOrientationSequence("PATIENT", geometry.orientation.tolist())
    shared.PixelMeasuresSequence = highdicom.PixelMeasuresSequence(
        pixel_spacing=(axial_mm or 1, lateral_mm or 1), slice_thickness=field.step_mm if field else lateral_mm or 1
    )
    stack.SharedFunctionalGroupsSequence = [shared]
    stack.PerFrameFunctionalGroupsSequence = [Dataset() for _ in origin.frames]
    for groups, position in zip(stack.PerFrameFunctionalGroupsSequence, geometry.positions, strict=True):
        groups.PlanePositionSequence = highdicom.PlanePositionSequence("PATIENT", position.tolist())
    return stack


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


def _describe(origin: Origin, style: ClassStyle, *, model: str | None) -> SegmentDescription:
    description = SegmentDescription(
        segment_number=style.label,
        segment_label=long_string(style.name),
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=class_code(style),
        algorithm_type="AUTOMATIC",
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
