"""The report as an Encapsulated PDF."""

import highdicom
from pydicom.sr.codedict import codes
from pydicom.uid import EncapsulatedPDFStorage, ExplicitVRLittleEndian

from angus_oct.report.dicom.origin import Origin, reference
from angus_oct.report.pdf import render_pdf
from angus_oct.report.view import ResultView


def build_document(origin: Origin, view: ResultView) -> highdicom.SOPClass:
    """The PDF names its patient, since a printed page leaves its DICOM header behind."""
    header = origin.header
    patient = {
        "Patient": " ".join(str(header.get("PatientName") or "").replace("^", " ").split()),
        "ID": str(header.get("PatientID") or ""),
    }
    pdf = render_pdf(view, patient={term: value for term, value in patient.items() if value})
    document = highdicom.SOPClass(
        study_instance_uid=header.StudyInstanceUID,
        sop_class_uid=EncapsulatedPDFStorage,
        transfer_syntax_uid=ExplicitVRLittleEndian,
        modality="DOC",
        **origin.attributes("report"),
    )
    document.ConversionType = "WSD"
    document.AcquisitionDateTime = header.get("AcquisitionDateTime")
    document.BurnedInAnnotation = "YES"
    document.DocumentTitle = document.SeriesDescription
    document.ConceptNameCodeSequence = [highdicom.sr.CodedConcept.from_code(codes.DCM.ImagingMeasurementReport)]
    document.SourceInstanceSequence = [reference(instance) for instance in origin.instances]
    document.MIMETypeOfEncapsulatedDocument = "application/pdf"
    document.EncapsulatedDocumentLength = len(pdf)
    document.EncapsulatedDocument = pdf
    return document
