"""From a DICOM study to a SEG, an SR and a PDF for each of its OCT acquisitions."""

import logging
import sys
from pathlib import Path

from monai.deploy.conditions import CountCondition
from monai.deploy.core import Application, RuntimeEnv, parse_args
from monai.deploy.core.arg_parser import set_up_logging

from angus_oct.datasets.discovery import find_scans
from angus_oct.deploy.operators import SegmentScansOperator
from angus_oct.errors import InputError
from angus_oct.io import ScanSource
from angus_oct.io.formats import DICOM, format_of
from angus_oct.pipeline import SegmentJob

SETTINGS = ("grid_centre", "device", "spacing")

logger = logging.getLogger(__name__)


class AngusApp(Application):
    """Takes the SDK's options and environment variables, and the `segment` section of its config file."""

    def compose(self) -> None:
        # Not `init_app_context`: it takes a run for a faulty model repository, and warns of that at every start.
        args, environment = parse_args(self.argv), RuntimeEnv({"model": ("HOLOSCAN_MODEL_PATH", "")})
        set_up_logging(args.log_level)
        logging.getLogger("highdicom").setLevel(logging.WARNING)  # it reports each module that it copies
        study, output_dir = Path(args.input or environment.input), Path(args.output or environment.output)
        settings = self.kwargs("segment") if "segment" in self.config_keys() else {}
        for unknown in settings.keys() - SETTINGS:
            raise InputError(f"the config's segment section takes {', '.join(SETTINGS)}, not '{unknown}'")

        scans = find_acquisitions(study, exclude=output_dir)
        job = SegmentJob(model=args.model or environment.model or None, dicom=True, **settings)
        logger.info("Segmenting %d acquisitions with model %s", len(scans), job.model.model_hash)
        self.segmenter = SegmentScansOperator(
            self, CountCondition(self, 1), scans=scans, output_dir=output_dir, job=job, name="segment"
        )
        self.add_operator(self.segmenter)


def find_acquisitions(study: Path, *, exclude: Path) -> list[ScanSource]:
    """The DICOM scans alone. A picture beside them is no scan that results could be filed with."""
    scans = find_scans(study, exclude=exclude)
    if acquisitions := [scan for scan in scans if not scan.files or format_of(scan.files[0]) is DICOM]:
        return acquisitions
    raise InputError(f"{study} holds no OCT scan in DICOM; `angus segment` reads the other formats")


def main(argv: list[str]) -> int:
    """Run the app. The status is 0 only if every acquisition has its results."""
    app = AngusApp([sys.executable, *argv])
    try:
        app.run()
    except (InputError, OSError) as error:
        logger.error("%s", error)
        return 1
    return 1 if app.segmenter.failures else 0
