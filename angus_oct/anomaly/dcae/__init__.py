"""Anomalies and their categories from autoencoder features and a one-class SVM (Seeböck et al., 2016)."""

from angus_oct.anomaly.dcae.autoencoders import AutoencoderFeatures, PatchAutoencoders
from angus_oct.anomaly.dcae.denoising import fit_denoising_layer
from angus_oct.anomaly.dcae.detector import DCAE
from angus_oct.anomaly.dcae.mixture import HealthyMixture
from angus_oct.anomaly.dcae.patches import random_pairs
from angus_oct.anomaly.dcae.pca import PcaFeatures
from angus_oct.anomaly.dcae.probe import run_probe

__all__ = [
    "DCAE",
    "AutoencoderFeatures",
    "HealthyMixture",
    "PatchAutoencoders",
    "PcaFeatures",
    "fit_denoising_layer",
    "random_pairs",
    "run_probe",
]
