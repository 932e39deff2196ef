"""How far an unchanged eye's figures move from scan to scan. benchmarks/repeatability.py prints the limits."""

from dataclasses import dataclass

FINEST_STEP_MM, COARSEST_STEP_MM = 0.12, 0.5  # the distances between B-scans that were measured


@dataclass(frozen=True, kw_only=True)
class Noise:
    """The difference in a class's volume that 95% of repeated scans stay within.

    It grows with the volume's square root, and with the distance between B-scans, which miss what lies between them.
    """

    floor_nl: float
    factor: float

    def limit_nl(self, volume_nl: float, step_mm: float) -> float:
        return self.floor_nl + self.factor * volume_nl**0.5 * max(step_mm / FINEST_STEP_MM, 1)


VOLUME_NOISE = {
    "irf": Noise(floor_nl=0.1, factor=1.1),
    "srf": Noise(floor_nl=2.0, factor=0.42),
    "ped": Noise(floor_nl=10.0, factor=0.86),
    "shrm": Noise(floor_nl=0.1, factor=2.3),
    "hrf": Noise(floor_nl=0.1, factor=0.72),
    "drusen": Noise(floor_nl=3.6, factor=0.99),
    "anomaly": Noise(floor_nl=9.4, factor=1.9),
}
THICKNESS_NOISE_UM = 16


def volume_noise_nl(name: str, volume_nl: float, *, step_mm: float) -> float | None:
    """The largest change that is within the noise, for the mean of two volumes; None where it was not measured.

    An amount under its own limit cannot be told from none.
    """
    noise = VOLUME_NOISE.get(name.lower())
    return noise.limit_nl(volume_nl, step_mm) if noise and step_mm <= COARSEST_STEP_MM else None


def thickness_noise_um() -> float:
    """The largest change in the central thickness that is within the noise."""
    return THICKNESS_NOISE_UM
