"""Which findings go together."""

from dataclasses import dataclass, replace
from typing import Any

LESION_NAMES = ("irf", "srf", "ped", "shrm", "hrf", "pseudodrusen", "drusen")


@dataclass(frozen=True, kw_only=True)
class Disease:
    """The probability of each finding: a number here, and a tensor over the eyes once `Chance.choose` has drawn.

    `diffuse` is the share of oedema without sharp cysts.
    `severity` is the least size of oedema and detachments, from 0 for barely visible to 1 for the largest.
    """

    oedema: Any = 0.0
    diffuse: Any = 0.55
    lone_cysts: Any = 0.0
    swelling: Any = 0.0
    srf: Any = 0.0
    ped: Any = 0.0
    shrm: Any = 0.0
    scar: Any = 0.0
    foci: Any = 0.0
    drusen: Any = 0.0
    pseudodrusen: Any = 0.0
    atrophy: Any = 0.0
    disorder: Any = 0.0
    membrane: Any = 0.0
    hole: Any = 0.0
    excavation: Any = 0.0
    severity: Any = 0.0


HEALTHY = Disease()

# A volume is asked for by name, so it always has the findings that define its disease.
DISEASES = {
    "healthy": HEALTHY,
    "mixed": Disease(oedema=1, lone_cysts=1, srf=1, ped=1, shrm=0.3, foci=1, drusen=0.5, disorder=0.3, severity=0.5),
    "dme": Disease(oedema=1, lone_cysts=0.5, swelling=0.5, srf=0.25, foci=1, disorder=0.6, membrane=0.2, severity=0.4),
    "wet-amd": Disease(lone_cysts=0.5, srf=1, ped=1, shrm=0.6, foci=0.6, drusen=0.8, pseudodrusen=0.3, severity=0.4),
    "dry-amd": Disease(ped=0.3, foci=0.4, drusen=1, pseudodrusen=0.5, atrophy=0.5),
    "csc": Disease(srf=1, ped=0.4, severity=0.5),
}

_OEDEMA = Disease(oedema=1, lone_cysts=0.35, swelling=0.4, srf=0.2, foci=0.8, atrophy=0.08, disorder=0.7, membrane=0.2)
_WET_AMD = Disease(
    oedema=0.25, diffuse=0.1, lone_cysts=0.2, swelling=0.2, srf=0.6, ped=0.85, shrm=0.45, foci=0.5, drusen=0.6,
    pseudodrusen=0.15, atrophy=0.2, disorder=0.5, membrane=0.1,
)  # fmt: skip

# The eyes behind independent B-scans, equally likely. Many are ill but dry, so that "abnormal" never implies "fluid".
CLINIC = (
    *[_OEDEMA] * 7,
    *[_WET_AMD] * 5,
    *[replace(_WET_AMD, scar=1, srf=0.25, ped=0.5, atrophy=0.5, lone_cysts=0.4, drusen=0.3)] * 2,
    *[Disease(lone_cysts=1, swelling=0.4, foci=0.7, atrophy=0.1, disorder=0.5, membrane=0.2)] * 2,
    Disease(lone_cysts=0.5, swelling=0.8, foci=0.8, atrophy=0.1, disorder=0.8, membrane=0.3),
    Disease(swelling=0.7, foci=0.7, atrophy=0.25, disorder=0.8, membrane=0.4),
    *[Disease(ped=0.3, shrm=0.1, foci=0.4, drusen=0.9, pseudodrusen=0.5, atrophy=0.4, disorder=0.3, membrane=0.1)] * 3,
    *[Disease(srf=1, ped=0.3, shrm=0.15, foci=0.4, atrophy=0.25, disorder=0.4, excavation=0.1)] * 3,
    Disease(foci=0.4, atrophy=1, disorder=0.7),
    *[Disease(diffuse=0, swelling=0.2, drusen=0.1, disorder=0.3, membrane=0.3, hole=1)] * 2,
    Disease(oedema=0.7, diffuse=0.1, lone_cysts=0.6, swelling=0.5, disorder=0.3, membrane=0.8, hole=0.2),
    *[HEALTHY] * 3,
)
