"""Categories for a cohort: the sample to fit them on, the model that holds them, and each scan's map."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import torch
from tqdm import tqdm

from angus_oct.anomaly.dcae.categories import PAPER_COUNTS
from angus_oct.anomaly.dcae.detector import DCAE
from angus_oct.anomaly.dcae.findings import sample_findings
from angus_oct.anomaly.dcae.report import CategoryMap, draw_map, write_category_report
from angus_oct.datasets.masks import read_mask
from angus_oct.errors import InputError
from angus_oct.inference.weights import shipped_bundle
from angus_oct.io import ScanSource
from angus_oct.io.files import write_whole
from angus_oct.pipeline.bundles import find_bundle, given, inference_part
from angus_oct.pipeline.cohort import run_cohort
from angus_oct.pipeline.jobs import ResultJob
from angus_oct.results.folders import check_not_mixed
from angus_oct.runtime.bundle_files import read_config
from angus_oct.training.bundle_writer import save_weights

MOST_CATEGORIES = 255  # the maps are uint8
MAPS_SHOWN = 24
NOTE, PAGE = Path("docs", "categories.md"), "categories.html"


def find_categories(
    sources: Sequence[ScanSource],
    output_dir: Path,
    *,
    model: str | Path | None = None,
    count: int | None = None,
    keep: bool = False,
    samples: int = 20_000,
    seed: int = 0,
    **settings: Any,
) -> tuple[int, dict[str, str]]:
    """Write each scan's category map, a page, and unless `keep`, a copy of the DCAE bundle with the fitted categories.

    Args:
        settings: ids of the bundle's `inference.json`.

    Returns:
        The number of categories, and the cause of each failure by the scan's name.
    """
    if count is not None and not 2 <= count <= MOST_CATEGORIES:
        raise InputError(f"--count must be from 2 to {MOST_CATEGORIES}, not {count}")
    if samples < 1:
        raise InputError(f"--samples must be above 0, not {samples}")
    bundle, fitted = find_bundle("dcae", model), output_dir / "dcae"
    settings = read_config(shipped_bundle("dcae"), "categories") | given(settings)
    job: ResultJob = inference_part(bundle, "job", settings)
    network = cast(DCAE, job.model.network)
    if keep and not len(network.categories):
        raise InputError(f"{bundle} holds no categories to keep; leave out --keep to fit them")
    if not keep:
        check_not_mixed(output_dir, {source.name for source in sources}, job.recipe | {"model": None})
        if fitted.exists() and not (fitted / NOTE).exists():
            raise InputError(f"{fitted} was not written by `angus categories`; choose another output folder")

    findings = sample_findings(network, _images(job, sources), per_scan=-(-samples // len(sources)), seed=seed)
    if not keep:
        network.categories.fit(findings.features, counts=[count] if count else PAPER_COUNTS, seed=seed)
        _save_with_categories(network, source=bundle, folder=fitted)
        job = inference_part(fitted, "job", settings)

    failures = run_cohort(sources, output_dir, job)
    write_category_report(
        output_dir / PAGE,
        categories=network.categories.cpu(),
        findings=findings,
        names=[source.name for source in sources],
        maps=_draw_maps(job, [source for source in sources if source.name not in failures], failures.folders),
        failures=failures,
    )
    return len(network.categories), failures


def _images(job: ResultJob, sources: Sequence[ScanSource]) -> Iterator[tuple[int, torch.Tensor]]:
    """The index and preprocessed image of each scan that can be used. If none can, that is an error."""
    causes = []
    for index, source in enumerate(tqdm(sources, "Sampling", unit="scan", leave=False, disable=None)):
        try:
            image = job.model.preprocess(source)
        except Exception as error:  # the same scan fails again when its map is made, and is reported then
            causes.append(f"{source.name}: {error}")
        else:
            yield index, image
    if len(causes) == len(sources):
        raise InputError(f"none of the scans can be used; {causes[0]}")


def _save_with_categories(network: DCAE, *, source: Path, folder: Path) -> None:
    write_whole(folder / NOTE, "This copy of the model holds categories that `angus categories` fitted to a cohort.\n")
    if source.resolve() != folder.resolve():
        skipped = shutil.ignore_patterns("logs", "models", ".*")
        shutil.copytree(source, folder, ignore=skipped, copy_function=shutil.copyfile, dirs_exist_ok=True)
    save_weights(folder, network.state_dict())


def _draw_maps(job: ResultJob, sources: Sequence[ScanSource], folders: dict[str, Path]) -> list[CategoryMap]:
    """Pictures of finished results, evenly spread over the cohort."""
    maps = []
    for source in sources[:: len(sources) // (MAPS_SHOWN + 1) + 1][:MAPS_SHOWN]:
        scan, path = job.read(source), folders[source.name] / f"{job.measured}.nii.gz"
        maps.append(draw_map(source.name, scan, read_mask(path, like=scan, values={n: n for n in range(256)})))
    return maps
