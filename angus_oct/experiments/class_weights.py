"""The class weights of the ANGUS paper's section 3.3."""

from collections.abc import Sequence

from angus_oct.errors import InputError

PAPER_DATASETS = ("clinical-trial", "real-world", "retouch")
_RETOUCH_EXCEPTIONS = {
    ("srf", "unet6"): 1,
    ("srf", "deeplabv3"): 5,
    ("srf", "transunet"): 5,
    ("ped", "unet6"): 5,
    ("ped", "deeplabv3"): 5,
    ("ped", "transunet"): 1,
}


def paper_weights(dataset: str, targets: Sequence[str], backbone: str = "unet") -> dict[str, float]:
    """The paper's weights for one of its datasets, as settings of the `angus` bundle's `train.json`.

    Several targets get those of its multi-target experiment, whatever the dataset.

    Example:
        >>> paper_weights("real-world", ["shrm"])
        {'background_weight': 0.1, 'lesion_weight': 15, 'anomaly_weight': 1}
    """
    if dataset not in PAPER_DATASETS:
        raise InputError(f"the paper's datasets are {', '.join(PAPER_DATASETS)}, not '{dataset}'")
    target = targets[0]
    weights = {
        "clinical-trial": (1, 2 if target == "irf" and backbone != "unet" else 1, 1),
        "real-world": (0.1, 15, 1) if target == "shrm" else (0.1, 10, 2),
        "retouch": (1, _RETOUCH_EXCEPTIONS.get((target, backbone), 2), 1),
    }[dataset]
    ids = ("background_weight", "lesion_weight", "anomaly_weight")
    return dict(zip(ids, weights if len(targets) == 1 else (0.1, 5, 2), strict=True))
