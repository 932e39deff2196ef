"""Brings the inference config of a bundle that version 0.1 stored up to date."""

from pathlib import Path
from typing import Any

from angus_oct.inference.weights import shipped_bundle
from angus_oct.runtime.bundle_files import read_config, released_configs
from angus_oct.runtime.config_ids import needed

RUNNING_IDS = ("model_hash", "dataset", "dataloader", "handlers", "evaluator", "initialize", "run")
# The shipped bundle that shows how to run a model, by the model's first output.
EXAMPLES = {"labels": "angus", "anomaly": "anomaly_maps"}


def inference_config(bundle: Path) -> dict[str, Any]:
    """A bundle's `inference.json`. One of 0.1 keeps its model and any edits of it, and gets today's other steps."""
    stored = read_config(bundle, "inference")
    if "job" in stored:
        return stored
    example = EXAMPLES.get(next(iter(stored["outputs"])), "weakand")
    current = read_config(shipped_bundle(example), "inference")
    released = released_configs("angus")["inference"]

    config = current | {key: value for key, value in stored.items() if key not in RUNNING_IDS}
    config["imports"] = list(dict.fromkeys(current["imports"] + stored["imports"]))
    if stored["preprocessing"] == released["preprocessing"]:
        config["preprocessing"] = current["preprocessing"]
    if example == "angus":
        config["tidy"] = False  # its classes keep the sizes that it learned
        if stored["inferer"].get("predict") == released["inferer"]["predict"]:
            config["inferer"] = stored["inferer"] | {"predict": current["inferer"]["predict"]}
        steps, (restoring,) = list(stored["postprocessing"]["transforms"]), released["postprocessing"]["transforms"]
        if restoring in steps:
            steps[steps.index(restoring) : steps.index(restoring) + 1] = current["postprocessing"]["transforms"]
        config["postprocessing"] = stored["postprocessing"] | {"transforms": steps}
    return needed(config, stored)
