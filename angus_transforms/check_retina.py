"""Refusing what is no retinal OCT, where "no fluid" would be a false answer."""

from monai.config import KeysCollection, NdarrayOrTensor
from monai.transforms import Transform

from angus_transforms._bscans import as_batch, spread
from angus_transforms._dictionary import EachKey
from angus_transforms.quality import signal_quality


class NotARetinaError(ValueError):
    """The pixels do not show a retina in the expected orientation."""


class CheckRetina(Transform):
    """Pass a rescaled scan on unchanged, or raise `NotARetinaError`."""

    def __call__(self, data: NdarrayOrTensor) -> NdarrayOrTensor:
        if signal_quality(spread(as_batch(data), 9)).max() < 0.05:
            raise NotARetinaError("the scan is blank: it holds one value, or noise alone")
        return data


class CheckRetinad(EachKey):
    """Dictionary form of `CheckRetina`."""

    def __init__(self, keys: KeysCollection, *, allow_missing_keys: bool = False) -> None:
        super().__init__(keys, CheckRetina(), allow_missing_keys)
