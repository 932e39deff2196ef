"""The figures that are measured. Each is declared once, here, with its type, formula, title and unit.

measurements.json, the CSV columns, the reports' tables, the DICOM SR and the comparison all follow from these lines.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, get_type_hints

from angus_oct.quantify.etdrs import DISCS, RINGS, SECTORS, ByRegion
from angus_oct.quantify.extent import Extent
from angus_oct.surfaces.layers import LAYER_NAMES

Kind = Literal["class", "retina", "layer"]
RETINA = "retina"


class Unit(NamedTuple):
    symbol: str
    ucum: str
    digits: int


NL, UM, MM2 = Unit("nL", "nL", 4), Unit("µm", "um", 1), Unit("mm²", "mm2", 6)
PIXELS, NUMBER = Unit("pixels", "{pixels}", 0), Unit("", "1", 0)


@dataclass(frozen=True)
class Quantity:
    """One kind of figure.

    Attributes:
        name: the stem of its DICOM code.
        formula: gives a number or, with `regions`, one for each of them.
        column: the CSV column's name, with places for the class or layer and for the region.
        compared: whether it means the same in scans of any density, so that visits can be compared by it.
    """

    name: str
    title: str
    unit: Unit
    formula: Callable[[Extent], Any]
    column: str
    regions: tuple[str, ...] = ()
    compared: bool = True

    def measure(self, extent: Extent | None) -> Any:
        if extent is None or (value := self.formula(extent)) is None:
            return None
        if not self.regions:
            return round(value, self.unit.digits)
        return {name: None if value[name] is None else round(value[name], self.unit.digits) for name in self.regions}


def _volume_in(regions: Collection[str]) -> Quantity:
    return Quantity("volume", "Volume", NL, lambda one: one.volumes_nl, "{name}_{region}_nl", tuple(regions))


def _thickness_in(regions: Collection[str], *, column: str = "thickness_{region}_um") -> Quantity:
    return Quantity("thickness", "Thickness", UM, lambda one: one.means_um, column, tuple(regions))


class ClassFigures(TypedDict):
    label: int
    pixels: Annotated[
        int,
        Quantity("pixels", "Pixels", PIXELS, lambda one: int(one.heights.sum()), "{name}_pixels", compared=False),
    ]
    count: Annotated[int, Quantity("count", "Count", NUMBER, lambda one: one.count, "{name}_count", compared=False)]
    volume_nl: Annotated[float | None, Quantity("volume", "Volume", NL, lambda one: one.volume_nl, "{name}_volume_nl")]
    area_mm2: Annotated[
        float | None, Quantity("area", "Area", MM2, lambda one: one.area_mm2, "{name}_area_mm2", compared=False)
    ]
    central_nl: Annotated[ByRegion | None, _volume_in(DISCS)]
    etdrs_nl: Annotated[ByRegion | None, _volume_in(SECTORS)]
    rings_nl: Annotated[ByRegion | None, _volume_in(RINGS)]
    bscan_areas_mm2: list[float] | None


class RetinaFigures(TypedDict):
    retina_thickness_um: Annotated[ByRegion | None, _thickness_in(SECTORS)]
    retina_ring_thickness_um: Annotated[ByRegion | None, _thickness_in(RINGS)]


_BY_LAYER = "thickness_{name}_{region}_um"


class LayerFigures(TypedDict):
    layer_thickness_um: Annotated[dict[str, ByRegion] | None, _thickness_in(SECTORS, column=_BY_LAYER)]
    layer_ring_thickness_um: Annotated[dict[str, ByRegion] | None, _thickness_in(RINGS, column=_BY_LAYER)]


def _declared(figures: type) -> dict[str, Quantity]:
    hints = get_type_hints(figures, include_extras=True)
    return {key: hint.__metadata__[0] for key, hint in hints.items() if hasattr(hint, "__metadata__")}


QUANTITIES: dict[Kind, dict[str, Quantity]] = {
    "class": _declared(ClassFigures),
    "retina": _declared(RetinaFigures),
    "layer": _declared(LayerFigures),
}


def measure_figures(
    classes: Mapping[str, Extent], *, retina: Extent | None, layers: Mapping[str, Extent], compared: bool = False
) -> dict[str, Any]:
    """Every quantity, or only the `compared` ones, laid out as in measurements.json."""

    def wanted(kind: Kind) -> list[tuple[str, Quantity]]:
        return [(key, quantity) for key, quantity in QUANTITIES[kind].items() if quantity.compared or not compared]

    figures: dict[str, Any] = {
        "classes": {
            name: {key: one.measure(extent) for key, one in wanted("class")} for name, extent in classes.items()
        },
        **{key: quantity.measure(retina) for key, quantity in wanted("retina")},
    }
    for key, quantity in wanted("layer"):
        by_layer = {name: quantity.measure(extent) for name, extent in layers.items()}
        figures[key] = by_layer if any(value is not None for value in by_layer.values()) else None
    return figures


@dataclass(frozen=True, kw_only=True)
class Figure:
    """One number of a scan: a quantity of the class or layer `name`, in a region or in the whole scan."""

    kind: Kind
    name: str
    quantity: Quantity
    region: str | None
    path: tuple[str, ...]
    column: str

    def of(self, figures: Mapping[str, Any]) -> float | None:
        """Its value in a scan's measurements, or in a comparison's visit or change."""
        value: Any = figures
        for key in self.path:
            if (value := value.get(key)) is None:
                break
        return value


def list_figures(figures: Mapping[str, Any]) -> tuple[Figure, ...]:
    """Every figure that a scan with these classes can have: the classes', the retina's, then the layers'."""
    return _list_figures(tuple(figures["classes"]))


@cache
def _list_figures(classes: tuple[str, ...]) -> tuple[Figure, ...]:
    listed = []
    names: dict[Kind, tuple[str, ...]] = {"class": classes, "retina": (RETINA,), "layer": LAYER_NAMES}
    for kind, quantities in QUANTITIES.items():
        for name in names[kind]:
            for key, quantity in quantities.items():
                path = {"class": ("classes", name, key), "retina": (key,), "layer": (key, name)}[kind]
                for region in quantity.regions or (None,):
                    column = quantity.column.format(
                        name=name if kind == "class" else name.replace("/", ""), region=region
                    )
                    place = (*path, region) if region else path
                    listed.append(
                        Figure(kind=kind, name=name, quantity=quantity, region=region, path=place, column=column)
                    )
    return tuple(listed)
