"""`angus export`: a model as bundles that can leave the site where it was trained."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from angus_oct.errors import InputError
from angus_oct.inference.weights import WEIGHTS, model_hash
from angus_oct.pipeline.bundles import bundle_name, find_bundle
from angus_oct.pipeline.portable import ONNX, write_portable_networks
from angus_oct.pipeline.predictor import Predictor
from angus_oct.pipeline.upgrade import inference_config
from angus_oct.runtime.bundle_files import read_config
from angus_oct.runtime.config_ids import LOCAL_IDS, MODEL_IDS, needed
from angus_oct.training.bundle_writer import OWN_START

# Any setting can hold a path, and any path a patient's name. So train.json keeps only what defines the network.
NETWORK_IDS = ("classes", "baseline", "backbone", "backbones", "network_def", "model_spacing", "multiple")
PATH_IDS = (*LOCAL_IDS, "retina_bundle")

DATA_SOURCE = "Scans that are not listed here. Unless trained from scratch, also: {shipped}"
CARD = """# {name}

{description}. Labels: {labels}.

These are not the weights that come with angus-oct, so its published figures do not apply. Data: {data_source}

```
angus segment SCANS -o RESULTS --model FOLDER_ABOVE_THIS_BUNDLE
python -m monai.bundle run --config_file configs/inference.json --dataset_dir SCANS --output_dir RESULTS
```

Both commands need angus-oct. [portable.md](portable.md) shows how to run the network without it.

{intended_use}
"""


def export_model(output_dir: str | Path, *, model: str | Path | None = None) -> list[Path]:
    """Write `output_dir/angus` and the `output_dir/retina` that measuring needs. Together they are a run.

    Each has its network as TorchScript and ONNX too, and no record, log or path of its training.

    Args:
        model: a run or an `angus` bundle; by default the shipped one.
    """
    if not find_spec("onnx"):
        raise InputError("exporting needs the onnx library; install angus-oct with the extra 'export'")
    segmenter, output_dir = Predictor(find_bundle("angus", model), device="cpu"), Path(output_dir)
    predictors = cast(list[Predictor], [*segmenter.other_models, segmenter])
    output_dir.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".export.", dir=output_dir) as scratch:
        # Nothing takes a folder for a run until `angus` is in it, so that one moves last.
        bundles = [_write_bundle(predictor, Path(scratch)) for predictor in predictors]
        for bundle in [bundle for bundle in bundles if not _is_exported(bundle, output_dir / bundle.name)]:
            bundle.rename(output_dir / bundle.name)
    return [output_dir / bundle.name for bundle in reversed(bundles)]


def _is_exported(bundle: Path, target: Path) -> bool:
    """Whether `target` already is this very export. Anything else there is an error."""
    if target.exists() and not ((target / ONNX).exists() and model_hash(target) == model_hash(bundle)):
        raise InputError(f"{target} exists and is not an export of this model; choose another folder, or delete it")
    return target.exists()


def _write_bundle(predictor: Predictor, parent: Path) -> Path:
    """Starts from the shipped bundle, so that nothing else in the model's folder comes along."""
    shipped = find_bundle(str(bundle_name(predictor.bundle)))
    folder = parent / shipped.name
    for file in [shipped / "LICENSE", *shipped.glob("configs/*"), *shipped.glob("docs/*")]:
        _copy(file, folder / file.relative_to(shipped))
    _copy(predictor.bundle / WEIGHTS, folder / WEIGHTS)
    if model_hash(predictor.bundle) != model_hash(shipped):
        _describe_own_model(predictor, folder)
    write_portable_networks(predictor, folder)
    return folder


def _describe_own_model(predictor: Predictor, folder: Path) -> None:
    own, shipped = (
        {name: read_config(bundle, name) for name in ("train", "inference", "metadata")}
        for bundle in (predictor.bundle, folder)
    )
    places = {key: value for key, value in shipped["inference"].items() if key in PATH_IDS}
    inference = inference_config(predictor.bundle) | places
    network = needed(own["train"], NETWORK_IDS, but=PATH_IDS)
    configs = {
        "train": shipped["train"] | needed(inference, MODEL_IDS, but=[*PATH_IDS, "labels"]) | network | OWN_START,
        "inference": inference,
        "metadata": own["metadata"] | {"data_source": DATA_SOURCE.format(shipped=shipped["metadata"]["data_source"])},
    }
    for name, config in configs.items():
        (folder / "configs" / f"{name}.json").write_text(json.dumps(config, indent=2) + "\n")
    labels = ", ".join(f"{label} `{name}`" for name, label in predictor.classes.items())
    (folder / "docs").mkdir(exist_ok=True)
    (folder / "docs" / "README.md").write_text(CARD.format_map(configs["metadata"] | {"labels": labels}), "utf-8")


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
