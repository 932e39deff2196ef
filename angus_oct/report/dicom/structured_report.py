"""The measurements as a TID 1500 structured report."""

from collections.abc import Iterable, Mapping
from typing import Any

from highdicom import sr
from highdicom.seg import Segmentation
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from angus_oct import __version__
from angus_oct.quantify.etdrs import RINGS
from angus_oct.report import content
from angus_oct.report.dicom import codes as own
from angus_oct.report.dicom.origin import Origin, stand_in
from angus_oct.report.style import RESEARCH_USE, ClassStyle, eye_name
from angus_oct.report.view import ResultView

_Figure = tuple[Code, float | None, Code]


def build_structured_report(origin: Origin, view: ResultView, segmentation: Segmentation) -> sr.ComprehensiveSR:
    """A measurement group for each segment, and one for the retina's thickness. What is unknown is left out."""
    measurements = view.measurements
    groups: list = [
        _class_group(origin, style, measurements["classes"][style.name], segmentation) for style in view.styles
    ]
    if any(content.thickness_by_region(measurements).values()):
        groups.append(_thickness_group(origin, measurements))
    device = sr.DeviceObserverIdentifyingAttributes(uid=origin.uid("observer"), name=own.SOFTWARE)
    report = sr.MeasurementReport(
        observation_context=sr.ObservationContext(observer_device_context=sr.ObserverContext(codes.DCM.Device, device)),
        procedure_reported=codes.DCM.OphthalmicTomography,
        imaging_measurements=groups,
        title=codes.DCM.ImagingMeasurementReport,
    )
    comments = [
        f"{eye_name(origin.laterality)}. {RESEARCH_USE}.",
        content.placement(measurements),
        *measurements["warnings"],
        *filter(None, [segmentation.get("ImageComments")]),
    ]
    evaluations = sr.ContainerContentItem(own.QUALITATIVE_EVALUATIONS, relationship_type="CONTAINS")
    evaluations.ContentSequence = sr.ContentSequence(
        [sr.TextContentItem(codes.DCM.Comment, text, "CONTAINS") for text in comments]
    )
    report[0].ContentSequence.append(evaluations)
    evidence = [*map(stand_in, origin.instances), segmentation]
    return sr.ComprehensiveSR(evidence, report, is_complete=True, **origin.attributes("measurements"))


def _class_group(
    origin: Origin, style: ClassStyle, figures: Mapping[str, Any], segmentation: Segmentation
) -> sr.VolumetricROIMeasurementsAndQualitativeEvaluations:
    values: list[_Figure] = [
        (codes.SCT.Volume, figures["volume_nl"], own.NANOLITRE),
        (codes.SCT.Area, figures["area_mm2"] if figures["volume_nl"] is None else None, own.SQUARE_MILLIMETRE),
        (codes.SCT.NumberOfLesions, figures["count"], own.NO_UNIT),
        (own.private("pixels", "Number of pixels"), figures["pixels"], own.PIXELS),
    ]
    for disc, volume in (figures["central_nl"] or {}).items():
        values.append((own.private(f"volume-{disc}", f"Volume in the central {disc[0]} mm"), volume, own.NANOLITRE))
    for sector, volume in (figures["etdrs_nl"] or {}).items():
        meaning = f"Volume in the {content.SECTOR_NAMES[sector].lower()} ETDRS subfield"
        values.append((own.private(f"volume-{sector}", meaning), volume, own.NANOLITRE))

    segment: Dataset = segmentation.get_segment_description(style.label)
    return sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(uid=segment.TrackingUID, identifier=segment.TrackingID),
        referenced_segment=sr.ReferencedSegment(
            segmentation.SOPClassUID,
            segmentation.SOPInstanceUID,
            segment_number=style.label,
            source_images=[
                sr.SourceImageForSegmentation(header.SOPClassUID, header.SOPInstanceUID) for header in origin.instances
            ],
        ),
        finding_type=own.class_code(style),
        **_group_content(origin, values),
    )


def _thickness_group(origin: Origin, measurements: Mapping[str, Any]) -> sr.MeasurementsAndQualitativeEvaluations:
    rings = {ring: own.private(f"thickness-{ring}", f"Thickness in the {ring} ETDRS ring") for ring in RINGS}
    thickness = content.thickness_by_region(measurements)
    values = [(code, thickness[region], own.MICROMETRE) for region, code in (own.SECTOR_THICKNESS | rings).items()]
    return sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(uid=origin.uid("thickness"), identifier=content.THICKNESS),
        method=codes.DCM.TotalRetinalThicknessILMToBM,
        **_group_content(origin, values),
    )


def _group_content(origin: Origin, values: Iterable[_Figure]) -> dict[str, Any]:
    return {
        "algorithm_id": sr.AlgorithmIdentification(own.SOFTWARE, __version__),
        "finding_sites": [sr.FindingSite(codes.SCT.Retina, laterality=own.SIDES.get(origin.laterality))],
        "measurements": [sr.Measurement(name, value, unit) for name, value, unit in values if value is not None],
    }
