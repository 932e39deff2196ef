"""Names every scan that a training cannot use, at once and before the slow work."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from monai.data import Dataset
from monai.transforms import Compose
from tqdm import tqdm

from angus_oct.errors import InputError
from angus_oct.runtime.devices import merged, shard
from angus_oct.runtime.errors import plain_errors
from angus_oct.training.bundle_writer import has_begun

logger = logging.getLogger(__name__)


def usable_split(
    *, split: Mapping[str, list[dict]], transforms: Sequence[Callable], output_dir: str
) -> Mapping[str, list[dict]]:
    """The split, once its scans have passed the model's `transforms`. Test scans alone stop no training."""
    if has_begun(output_dir):
        return split
    scans = [{"image": item["image"]} for items in split.values() for item in items]
    causes: dict[str, str] = {}
    for _ in _read(Dataset(shard(scans), Compose(transforms)), causes, "Checking scans"):
        pass
    causes = merged(causes)
    if causes.keys() - {_place(item) for item in split.get("test", ())}:
        raise InputError(_listed(causes))
    if causes:
        logger.warning("They are only held out, but %s", _listed(causes))
    return split


def read_all(dataset: Dataset) -> Iterator[dict]:
    """Each item that can be read, and in the end an error that names all the others."""
    causes: dict[str, str] = {}
    yield from _read(dataset, causes, "Reading scans")
    if causes:
        raise InputError(_listed(causes))


def _read(dataset: Dataset, causes: dict[str, str], title: str) -> Iterator[dict]:
    for index in tqdm(range(len(dataset)), title, leave=False, disable=None):
        try:
            with plain_errors():
                item = dataset[index]
        except (ValueError, OSError) as error:
            causes[_place(dataset.data[index])] = str(error)
        else:
            yield item


def _place(item: Mapping[str, Any]) -> str:
    image = item["image"]
    return " ".join(filter(None, (str(getattr(image, "path", image)), getattr(image, "series", None))))


def _listed(causes: Mapping[str, str]) -> str:
    lines = [cause if place in cause else f"{place}: {cause}" for place, cause in sorted(causes.items())]
    return "\n  ".join([f"{len(causes)} of the scans cannot be used; mend them or leave them out:", *lines])
