"""Categories for a cohort: the sample to fit them on, the model that holds them, and each scan's map."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from angus_oct import __version__
from angus_oct.anomaly.dcae.detector import DCAE
from angus_oct.anomaly.dcae.report import CategoryMap, draw_map
from angus_oct.datasets.masks import read_mask
from angus_oct.errors import InputError
from angus_oct.io import ScanInfo, ScanSource, read_scan
from angus_oct.io.files import write_whole
from angus_oct.pipeline.result_writer import write_images, write_measurements
from angus_oct.quantify import measure
from angus_oct.training.bundle_writer import save_weights

KIND = "categories"
MAPS_SHOWN = 24
NOTE = Path("docs", "categories.md")
# Makes a predictor of the bundle give the category map in place of the anomaly map and its score.
CATEGORY_OUTPUT = {"outputs": {KIND: "uint8"}, "inferer#predict": "$angus_oct.DCAE.categorise"}


def readable_images(
    predictor: Any, sources: Sequence[ScanSource], reading: Mapping[str, Any]
) -> Iterator[tuple[int, torch.Tensor]]:
    """The index and preprocessed image of each scan that can be used. If none can, that is an error."""
    causes = []
    for index, source in enumerate(tqdm(sources, "Sampling", unit="scan", leave=False, disable=None)):
        try:
            image = predictor.preprocess(read_scan(source, **reading))
        except Exception as error:  # the same scan fails again when its map is made, and is reported then
            causes.append(f"{source.name}: {error}")
        else:
            yield index, image
    if len(causes) == len(sources):
        raise InputError(f"none of the scans can be used; {causes[0]}")


def check_bundle_place(folder: Path) -> None:
    if folder.exists() and not (folder / NOTE).exists():
        raise InputError(f"{folder} was not written by `angus categories`; choose another output folder")


def save_with_categories(network: DCAE, *, source: Path, folder: Path) -> None:
    """Write a copy of the bundle `source` whose weights hold the network's categories."""
    write_whole(folder / NOTE, "This copy of the model holds categories that `angus categories` fitted to a cohort.\n")
    if source.resolve() != folder.resolve():
        skipped = shutil.ignore_patterns("logs", "models", ".*")
        shutil.copytree(source, folder, ignore=skipped, copy_function=shutil.copyfile, dirs_exist_ok=True)
    save_weights(folder, network.state_dict())


class CategoryJob:
    """A scan's category map and each category's volume, from a predictor that was made with `CATEGORY_OUTPUT`."""

    def __init__(self, predictor: Any, reading: Mapping[str, Any]) -> None:
        self.predictor, self.reading = predictor, reading
        self.classes = {f"category{number}": number for number in range(1, len(predictor.network.categories) + 1)}
        self.recipe = {"kind": KIND, "model": predictor.model_hash, "software": __version__, **reading}

    def __call__(self, source: ScanSource, folder: Path) -> None:
        scan = read_scan(source, **self.reading)
        labels = self.predictor(scan)
        write_images(folder, labels, self.predictor.outputs)
        model = self.predictor.model_hash
        write_measurements(folder, measure(labels, self.classes, ScanInfo.of(scan), grid_centre="scan", model=model))


def draw_maps(sources: Sequence[ScanSource], output_dir: Path, reading: Mapping[str, Any]) -> list[CategoryMap]:
    """Pictures of finished results, evenly spread over the cohort."""
    maps = []
    for source in sources[:: len(sources) // (MAPS_SHOWN + 1) + 1][:MAPS_SHOWN]:
        scan = read_scan(source, **reading)
        path = output_dir / source.name / f"{KIND}.nii.gz"
        maps.append(draw_map(source.name, scan, read_mask(path, like=scan, values={n: n for n in range(256)})))
    return maps
