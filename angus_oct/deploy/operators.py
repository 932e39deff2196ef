"""The app's operator. The SDK's own ones give OCT volumes no spacing, and take one series of a study."""

from pathlib import Path
from typing import Any

from monai.deploy.core import ConditionType, Fragment, Operator, OperatorSpec

from angus_oct.io import ScanSource
from angus_oct.pipeline import SegmentJob, run_cohort


class SegmentScansOperator(Operator):
    """Runs a job on each scan, as `angus segment` does. A scan that fails does not stop the others.

    The optional output "results" carries the result folders of the scans that succeeded.

    Attributes:
        failures: the cause of each failure, by the scan's name.
    """

    def __init__(
        self, fragment: Fragment, *args: Any, scans: list[ScanSource], output_dir: Path, job: SegmentJob, **kwargs: Any
    ) -> None:
        self.scans, self.output_dir, self.job = scans, output_dir, job
        self.failures: dict[str, str] = {}
        super().__init__(fragment, *args, **kwargs)

    def setup(self, spec: OperatorSpec) -> None:
        spec.output("results").condition(ConditionType.NONE)

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        self.failures = failures = run_cohort(self.scans, self.output_dir, self.job)
        op_output.emit(list(failures.folders.values()), "results")
