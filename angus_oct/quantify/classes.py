"""What is known of a class by its name: its title, its colour, and whether it is fluid or takes the place of tissue."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from angus_oct.surfaces.layers import LAYER_NAMES

ANOMALY, FOCI = "anomaly", "hrf"
FLUID = frozenset({"irf", "irc", "fluid", "srf"})
NOT_TISSUE = FLUID | {"ped", "shrm", "drusen"}

_KNOWN = {
    "irf": ("Intraretinal fluid", "#1f8fff"),
    "irc": ("Intraretinal cysts", "#1f8fff"),
    "fluid": ("Fluid", "#1f8fff"),
    "srf": ("Subretinal fluid", "#f59f00"),
    "ped": ("Pigment epithelial detachment", "#ff6ec7"),
    "shrm": ("Subretinal hyperreflective material", "#8a2be2"),
    FOCI: ("Hyperreflective foci", "#e8202a"),
    "drusen": ("Drusen", "#b4d900"),
    "pseudodrusen": ("Pseudodrusen", "#a0703c"),
    ANOMALY: ("Other anomaly", "#0fae96"),
}
_LAYERS = (
    ("Nerve fibre layer", "#ffe066"),
    ("Ganglion cell layer", "#63c5f5"),
    ("Inner plexiform layer", "#ffa07a"),
    ("Inner nuclear layer", "#7fe0a0"),
    ("Outer plexiform layer", "#d9a3ff"),
    ("Outer nuclear layer", "#e0d2a0"),
    ("Ellipsoid zone", "#40e0e0"),
    ("Outer segments", "#ff8f9f"),
    ("Outer photoreceptor band", "#a5b0ff"),
    ("Pigment epithelium", "#c4f070"),
)
_LIGHTNESS = (40, 85)  # seen both on a dark scan and on a white page
_LEAST_CHROMA = 25


@dataclass(frozen=True, kw_only=True)
class ClassStyle:
    name: str
    label: int
    title: str
    colour: str

    @property
    def fluid(self) -> bool:
        return self.name.lower() in FLUID

    @property
    def incidental(self) -> bool:
        """Whether the class lies scattered in tissue, and so says nothing of the retina's shape."""
        return self.name.lower() in (ANOMALY, FOCI)


LAYER_STYLES = tuple(
    ClassStyle(name=name, label=label, title=title, colour=colour)
    for label, (name, (title, colour)) in enumerate(zip(LAYER_NAMES, _LAYERS, strict=True), 1)
)


def class_styles(classes: Mapping[str, int]) -> list[ClassStyle]:
    """The title and colour of each class, given its label by name. No two share a colour."""
    styles: list[ClassStyle] = []
    known = {name: _KNOWN[name.lower()] for name in classes if name.lower() in _KNOWN}
    owners = {colour: name for name, (_, colour) in reversed(known.items())}
    spare = iter(distinct_colours(len(classes) - len(owners), beside=tuple(owners)))
    for name, label in classes.items():
        title, colour = known.get(name, (name, ""))
        title = "Anomaly" if list(classes) == [ANOMALY] else title
        colour = colour if owners.get(colour) == name else next(spare)
        styles.append(ClassStyle(name=name, label=int(label), title=title, colour=colour))
    return styles


@cache
def distinct_colours(count: int, *, beside: Sequence[str] = ()) -> tuple[str, ...]:
    """Each next colour is the one that looks least like all before it, and like those `beside` them."""
    if not count:
        return ()
    from skimage.color import deltaE_ciede2000, rgb2lab

    rgb = np.array(list(product(range(0, 256, 17), repeat=3)), dtype=np.uint8)
    lab = rgb2lab(rgb)
    usable = (_LIGHTNESS[0] < lab[:, 0]) & (lab[:, 0] < _LIGHTNESS[1]) & (np.hypot(*lab[:, 1:].T) > _LEAST_CHROMA)
    rgb, lab = rgb[usable], lab[usable]
    colours, nearest = list(beside), np.full(len(lab), np.inf)
    for index in range(len(beside) + count):
        if index == len(colours):
            colours.append(f"#{rgb[nearest.argmax()].tobytes().hex()}")
        taken = rgb2lab(np.frombuffer(bytes.fromhex(colours[index][1:]), dtype=np.uint8)[None])
        nearest = np.minimum(nearest, deltaE_ciede2000(lab, taken))
    return tuple(colours[len(beside) :])
