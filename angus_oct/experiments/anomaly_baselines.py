"""Anomaly models as unsupervised lesion finders (the ANGUS paper's supplementary experiments)."""

import time
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from angus_oct.experiments.study import Study
from angus_oct.inference.weights import WEIGHTS, shipped_bundle
from angus_oct.io import read_scan
from angus_oct.metrics import AnomalyMetrics, held_out_scans
from angus_oct.metrics.anomaly import ANY_LESION
from angus_oct.metrics.tables import EVERYONE, stack
from angus_oct.pipeline import Predictor
from angus_oct.pipeline.bundles import ANOMALY_BUNDLES, find_anomaly_bundle


def anomaly_table(study: Study) -> pd.DataFrame:
    """Each anomaly model's metrics on all of the dataset's scans. By default those with shipped weights take part."""
    shipped = [method for method, name in ANOMALY_BUNDLES.items() if Path(shipped_bundle(name), WEIGHTS).exists()]
    bundles = {
        name: find_anomaly_bundle(name, None) if name in ANOMALY_BUNDLES else find_anomaly_bundle(None, name)
        for name in study.anomaly_models or shipped
    }
    labels = {name: Path(name).name for name in bundles}
    unique = len(set(labels.values())) == len(labels)
    return stack({labels[name] if unique else name: _score(study, bundle) for name, bundle in bundles.items()}, "model")


def _score(study: Study, bundle: Path) -> pd.DataFrame:
    model = Predictor(bundle, device=study.device)
    retina = Predictor("retina", device=study.device, overrides={"spacing": study.spacing})
    classes = study.classes or study.data.classes
    scans = held_out_scans(str(study.dataset), classes, bundle_root=str(bundle), all_patients=True)
    metric = AnomalyMetrics(scans=scans, retina=retina, output_dir=str(study.output))
    counts, seconds = [], []
    for item in tqdm(scans.items, bundle.name, unit="scan", leave=False, disable=None):
        scan = read_scan(item["image"], spacing=study.spacing)
        started = time.perf_counter()
        prediction = model(scan)
        seconds.append((time.perf_counter() - started) / scan.shape[-1])
        counts.append(metric.count(item, {"pred": prediction}))
    # The median, because the first scan also pays for setting the device up.
    speed = {
        "group": EVERYONE,
        "class": ANY_LESION,
        "metric": "seconds_per_bscan",
        "value": pd.Series(seconds).median(),
    }
    table = pd.concat([metric.summarise(counts), pd.DataFrame([speed])], ignore_index=True)
    return table.assign(warnings=" ".join(scans.warnings))
