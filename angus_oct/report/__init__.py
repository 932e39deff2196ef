"""What people read: the pages of a scan, a cohort and a comparison, and DICOM results."""

from angus_oct.report.cohort import COHORT_PAGE, cohort_page
from angus_oct.report.comparison_report import write_comparison
from angus_oct.report.dicom import write_dicom_results
from angus_oct.report.page import render_page
from angus_oct.report.scan_report import write_report

__all__ = ["COHORT_PAGE", "cohort_page", "render_page", "write_comparison", "write_dicom_results", "write_report"]
