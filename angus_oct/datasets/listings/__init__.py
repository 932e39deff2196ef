"""One module for each kind of dataset. Its `read` gives a `Listing`."""

from pathlib import Path

from angus_oct.datasets.listings import datalist, nnunet, retouch, table
from angus_oct.datasets.listings.listing import Listing
from angus_oct.errors import InputError
from angus_oct.io.formats import READERS
from angus_oct.io.paths import suffix_of, visible_children


def read_listing(path: Path) -> Listing:
    """List a dataset of any kind. A folder stands for the one list that it holds, or else is RETOUCH's."""
    if not path.exists():
        raise InputError(f"The dataset {path} does not exist")
    if path.is_dir():
        listing = _read_folder(path)
    elif not is_list(path):
        listing = Listing(rows=[])
    elif suffix_of(path) == ".json":
        listing = nnunet.read(path) if nnunet.is_description(path) else datalist.read(path)
    else:
        listing = table.read(path)
    if not listing.rows:
        raise InputError(
            f"{path} lists no labelled scans. A dataset is a CSV with the columns image, label and patient, "
            "a MONAI datalist, a RETOUCH folder or an nnU-Net raw folder"
        )
    return listing


def is_list(path: Path) -> bool:
    return suffix_of(path) in (".csv", ".tsv", ".json") and path.is_file()


def lists_in(folder: Path) -> list[Path]:
    """The files in a folder that list scans with their masks. A table of diagnoses, say, does not."""
    lists = []
    for path in filter(is_list, visible_children(folder)):
        try:
            labels = [row.label for row in read_listing(path).rows if row.label]
        except (InputError, OSError):
            continue
        if any(suffix_of(label) in READERS or label.is_dir() for label in labels):
            lists.append(path)
    return lists


def _read_folder(folder: Path) -> Listing:
    lists = lists_in(folder)
    if len(lists) > 1:
        raise InputError(f"{folder} holds several datasets; name one of {', '.join(path.name for path in lists)}")
    if lists:
        return read_listing(lists[0])
    listing = retouch.read(folder)
    faulty = list(filter(is_list, visible_children(folder)))
    return read_listing(faulty[0]) if len(faulty) == 1 and not listing.rows else listing
