"""The names of classes, as people write them."""

import re

ANOMALY, BACKGROUND, IGNORE = "anomaly", "background", "ignore"
NO_LESIONS = (ANOMALY, BACKGROUND, IGNORE)
DEFAULT_CLASSES = ("irf", "srf", "ped")  # of a dataset that a config is given without any

SPELLINGS = {
    "irf": ("irc", "intraretinal fluid", "intraretinal cysts", "intraretinal cystoid fluid"),
    "srf": ("subretinal fluid",),
    "ped": ("pigment epithelial detachment", "pigment epithelium detachment"),
    "shrm": ("subretinal hyperreflective material",),
    "hrf": ("hyperreflective foci",),
    "drusen": (),
    ANOMALY: ("other anomaly",),
    BACKGROUND: ("clear label",),
    IGNORE: ("not graded", "ungraded"),
}
_SHORT_NAMES = {long.replace(" ", ""): name for name, longs in SPELLINGS.items() for long in longs}
_DEFAULT_NAME = re.compile(r"(?:segment|label)?[ _]?(\d+)", re.IGNORECASE)


def plain_name(name: str) -> str:
    """In lower case and without spaces, and `irc` as `irf`."""
    name = "_".join(name.lower().split())
    return "irf" if name == "irc" else name


def meaning(name: str) -> str:
    """What two names of one class have in common: `srf` for "Sub-retinal fluid"."""
    return _SHORT_NAMES.get(re.sub(r"[\s_-]", "", name.lower()), plain_name(name))


def default_number(name: str) -> int | None:
    """The number in a name that an editor made up, such as "Segment_2" or "Label 2"."""
    match = _DEFAULT_NAME.fullmatch(name.strip())
    return int(match[1]) if match else None
