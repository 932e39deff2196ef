"""Under `MonaiAlgo`, an evaluation concerns the model that is being trained, and not the one stored in the bundle."""

from copy import deepcopy
from typing import Any

from monai.bundle import ConfigParser

from angus_oct.runtime.running_config import find_caller

MODEL_IDS = ("network", "labels", "multiple", "model_spacing", "spacing")


def federated_training() -> ConfigParser | None:
    """The training config of the federated client that is setting up this evaluation, if one is."""
    from monai.fl.client import MonaiAlgo

    client = find_caller(MonaiAlgo)
    return getattr(client.train_workflow, "parser", None) if client else None


def federated_model() -> dict[str, Any]:
    """The overrides that turn `inference.json` into that client's model. Without a client there are none."""
    if (training := federated_training()) is None:
        return {}
    # Copies, because the client loads the server's weights into the network that it evaluates.
    return {key: deepcopy(training.get_parsed_content(key)) for key in MODEL_IDS if training.get(key) is not None}
