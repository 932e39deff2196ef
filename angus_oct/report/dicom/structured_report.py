"""The measurements as a TID 1500 structured report."""

from collections import defaultdict
from typing import Any

from highdicom import sr
from highdicom.seg import Segmentation
from pydicom import Dataset
from pydicom.sr.codedict import codes

from angus_oct import __version__
from angus_oct.quantify.classes import LAYER_STYLES, ClassStyle
from angus_oct.quantify.figures import MM2, RETINA, Kind, list_figures
from angus_oct.quantify.record import Measurements, field_of
from angus_oct.report import content
from angus_oct.report.dicom import codes as own
from angus_oct.report.dicom.origin import Origin, stand_in
from angus_oct.report.style import RESEARCH_USE, eye_name
from angus_oct.report.view import ResultView


def build_structured_report(origin: Origin, view: ResultView, segmentation: Segmentation) -> sr.ComprehensiveSR:
    """A measurement group for each segment, for the retina and for each layer. What is unknown is left out."""
    measurements = view.measurements
    items = _measurement_items(measurements)
    groups: list = [_class_group(origin, style, items["class", style.name], segmentation) for style in view.styles]
    if retina := items["retina", RETINA]:
        whole = sr.TrackingIdentifier(uid=origin.uid("thickness"), identifier=content.THICKNESS)
        method = codes.DCM.TotalRetinalThicknessILMToBM
        groups.append(sr.MeasurementsAndQualitativeEvaluations(whole, method=method, **_group_content(origin, retina)))
    groups += [_layer_group(origin, layer, found) for layer in LAYER_STYLES if (found := items["layer", layer.name])]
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
        *content.review(measurements),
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


def _measurement_items(measurements: Measurements) -> dict[tuple[Kind, str], list[sr.Measurement]]:
    """By the kind and name of what they measure. An area summed over B-scans only stands in for a volume."""
    items, has_volumes = defaultdict(list), field_of(measurements) is not None
    for figure in list_figures(measurements):
        value, unit = figure.of(measurements), figure.quantity.unit
        if value is not None and not (has_volumes and unit == MM2):
            items[figure.kind, figure.name].append(sr.Measurement(own.figure_code(figure), value, own.unit_code(unit)))
    return items


def _class_group(
    origin: Origin, style: ClassStyle, items: list[sr.Measurement], segmentation: Segmentation
) -> sr.VolumetricROIMeasurementsAndQualitativeEvaluations:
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
        **_group_content(origin, items),
    )


def _layer_group(
    origin: Origin, layer: ClassStyle, items: list[sr.Measurement]
) -> sr.MeasurementsAndQualitativeEvaluations:
    return sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(uid=origin.uid("layer", layer.name), identifier=layer.name),
        finding_type=own.private(f"layer-{layer.name}", layer.title),
        method=own.private("tissue-only", "Without fluid, SHRM, drusen and PED"),
        **_group_content(origin, items),
    )


def _group_content(origin: Origin, items: list[sr.Measurement]) -> dict[str, Any]:
    return {
        "algorithm_id": sr.AlgorithmIdentification(own.SOFTWARE, __version__),
        "finding_sites": [sr.FindingSite(codes.SCT.Retina, laterality=own.SIDES.get(origin.laterality))],
        "measurements": items,
    }
