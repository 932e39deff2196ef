import math

import pytest
import torch
from monai.fl.client import MonaiAlgo
from monai.fl.utils.constants import ExtraItems, FlStatistics
from monai.fl.utils.exchange_object import ExchangeObject

from angus_oct.datasets.discovery import find_scans
from angus_oct.inference.weights import read_weights
from angus_oct.pipeline import AnomalyJob, Predictor, find_bundle, run_cohort
from tests.integrations.conftest import QUICK

STEPS = 2


@pytest.fixture(scope="module")
def maps(dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    assert not run_cohort(find_scans(dataset), folder, AnomalyJob(map_only=True))
    return folder


def start_client(name, output_dir, **settings):
    client = MonaiAlgo(
        bundle_root=str(find_bundle("angus")),
        train_kwargs=QUICK | settings | {"epoch_steps": STEPS, "output_dir": str(output_dir / "model")},
        config_evaluate_filename=[f"configs/{name}.json" for name in ("train", "evaluate", "federated")],
        eval_kwargs=settings | {"output_dir": str(output_dir / "evaluation")},
    )
    client.initialize({ExtraItems.CLIENT_NAME: name})
    return client


def test_two_sites_train_two_rounds(dataset, maps, tmp_path):
    shipped = read_weights(find_bundle("angus"))
    data = {"dataset_dir": str(dataset), "anomaly_dir": str(maps)}
    clients = [start_client(site, tmp_path / site, **data) for site in ("north", "south")]
    weights = shipped
    for _ in range(2):
        changes = []
        for client in clients:
            client.train(ExchangeObject(weights=weights))
            update = client.get_weights()
            assert update.statistics[FlStatistics.NUM_EXECUTED_ITERATIONS] == STEPS
            assert update.weights["head.weight"].abs().max() > 0
            changes.append(update.weights)
        weights = {
            key: value + (changes[0][key] + changes[1][key]).div(2).to(value.dtype) for key, value in weights.items()
        }

    metrics = clients[0].evaluate(ExchangeObject(weights=weights)).metrics
    assert metrics and all(math.isfinite(value) for value in metrics.values())
    assert torch.equal(clients[0].evaluator.network.head.weight, weights["head.weight"])
    for client in clients:
        client.finalize()
    assert Predictor(tmp_path / "north" / "model").classes == {"irf": 1, "srf": 2, "ped": 3, "anomaly": 4}
    torch.testing.assert_close(read_weights(find_bundle("angus")), shipped, rtol=0, atol=0)
