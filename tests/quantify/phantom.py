"""A geometric eye whose every figure can be worked out by hand."""

import json

import nibabel
import numpy as np

from angus_oct.io.scan import ScanInfo
from angus_oct.quantify import measure

CLASSES = {"irf": 1, "srf": 2, "ped": 3, "anomaly": 4}
SEVEN_CLASSES = {"irf": 1, "srf": 2, "ped": 3, "shrm": 4, "hrf": 5, "drusen": 6, "anomaly": 7}
AXIAL_MM = 0.008
FLOOR = 100  # the row of Bruch's membrane
PLATEAU_UM = 320


class Phantom:
    """A flat retina with a pit, in a 6.4 mm square. Places are (towards the patient's left, superior) in mm."""

    def __init__(self, *, fovea=(0, 0), pit_um=110, shape=(160, 128, 65), size_mm=(6.4, 6.4), layered=False, **info):
        self.layered, self.classes = layered, SEVEN_CLASSES if layered else CLASSES
        columns, rows, bscans = shape
        step = size_mm[1] / max(bscans - 1, 1)
        defaults = {
            "spacing_mm": (size_mm[0] / columns, AXIAL_MM, step),
            "pattern": "raster",
            "laterality": "R",
            "lateral_direction": "L",
            "bscan_direction": "S",
        }
        self.info = ScanInfo(**defaults | info)
        positions = np.array(self.info.positions_mm or step * np.arange(bscans))
        along = ((np.arange(columns) + 0.5) / columns - 0.5)[:, None, None] * size_mm[0]
        across = (positions - (positions[0] + positions[-1]) / 2)[None, None]
        sides = {self.info.lateral_direction or "L": along, self.info.bscan_direction or "S": across}
        self.left = sides["L"] if "L" in sides else -sides["R"]
        self.up = sides["S"] if "S" in sides else -sides["I"]
        self.height_mm = (FLOOR - np.arange(rows)[None, :, None] - 0.5) * AXIAL_MM
        self.pit = np.exp(-((self.left - fovea[0]) ** 2 + (self.up - fovea[1]) ** 2) / (2 * 0.35**2))
        self.thickness_mm = (PLATEAU_UM - pit_um * self.pit) / 1000
        self.labels = np.zeros(shape, dtype=np.uint8)

    def add(self, name, *, at, radius=0.3, half_height=0.06, level=0.16):
        """Add an ellipsoid, and return its volume in nL."""
        en_face = ((self.left - at[0]) ** 2 + (self.up - at[1]) ** 2) / radius**2
        self.labels[en_face + ((self.height_mm - level) / half_height) ** 2 < 1] = self.classes[name]
        return 4 / 3 * np.pi * radius**2 * half_height * 1000

    @property
    def retina(self):
        return ((self.height_mm > 0) & (self.height_mm < self.thickness_mm)).astype(np.uint8)

    @property
    def layers(self):
        """Ten layers that share the retina's rows equally where it is flat."""
        depth = np.floor((self.thickness_mm - self.height_mm) / self.thickness_mm * 10)
        return (self.retina * (1 + depth.clip(0, 9))).astype(np.uint8)

    def image(self, *, noise=8):
        inner = self.height_mm > self.thickness_mm - 0.12 * (1 - self.pit)
        tissue = np.where(self.height_mm < 0.04, 210, np.where(inner, 150, 70))
        choroid = 25 + 135 * np.exp(np.minimum(self.height_mm, 0) / 0.08) * (self.height_mm < 0)
        clean = np.where(self.retina & ~np.isin(self.labels, (1, 2)), tissue, choroid)
        return np.clip(clean + np.random.default_rng(0).normal(0, noise, clean.shape), 0, 255).astype(np.uint8)

    def volumes(self):
        """The image, labels and retina, with its layers if it is `layered`, as the product takes them."""
        arrays = {"image": self.image(), **self._maps()}
        return {name: self.info.attach(array[None]) for name, array in arrays.items()}

    def measure(self, *, classes=None, **options):
        return measure(classes=classes or self.classes, info=self.info, **self.volumes() | options)

    def save_result(self, folder, *, model="model", **options):
        """A result folder as `angus segment` leaves it."""
        folder.mkdir()
        (folder / "measurements.json").write_text(json.dumps(self.measure(model=model, **options)))
        for name, pixels in self._maps().items():
            nibabel.Nifti1Image(pixels, np.eye(4)).to_filename(folder / f"{name}.nii.gz")
        return folder

    def _maps(self):
        return {"labels": self.labels, "retina": self.retina} | ({"layers": self.layers} if self.layered else {})
