"""An nnU-Net raw folder: dataset.json, imagesTr and labelsTr, and optionally imagesTs and labelsTs."""

import re
from pathlib import Path

from angus_oct.datasets.listings import datalist
from angus_oct.datasets.listings.listing import Listing, Row
from angus_oct.errors import InputError
from angus_oct.io.formats import READERS
from angus_oct.io.naming import name_of
from angus_oct.io.paths import suffix_of, visible_children


def is_description(path: Path) -> bool:
    """Whether a JSON file is nnU-Net's. Its first version lists files without their channel, unlike a datalist."""
    return path.name == "dataset.json" and any((path.parent / "imagesTr").glob("*_0000.*"))


def read(path: Path) -> Listing:
    rows = []
    for part, split in (("Tr", None), ("Ts", "test")):
        images, labels = path.parent / f"images{part}", path.parent / f"labels{part}"
        for image in visible_children(images) if images.is_dir() else []:
            if suffix_of(image) not in READERS:
                continue
            match = re.fullmatch(r"(.+)_0000", name_of(image))
            if match is None:
                raise InputError(f"{image}: OCT has one channel, so each image's name must end in _0000")
            label = labels / image.name.replace(match[0], match[1])
            labelled = split is None or labels.is_dir()
            rows.append(
                Row(place=str(images), image=image, label=label if labelled else None, patient=match[1], split=split)
            )
    return Listing(rows=rows, label_names=datalist.label_names(datalist.load(path), path))
