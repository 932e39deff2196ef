"""The eyes, lengths and dates of a list, as people type them. A cell that cannot be read is a `ValueError`."""

import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from angus_oct.io.formats.fields import parse_laterality

EMPTY = ("", "-", "–", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown")
MM_PER_UNIT = {"": 1, "mm": 1, "μm": 0.001, "um": 0.001}
YEARS = range(1990, 2100)  # OCT is no older

_TIME = re.compile(r"(t|,?\s+)\d{1,2}:\d\d.*$")
_WEEKDAY_OR_ORDINAL = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\bof\b")
_MONTH_NAME = re.compile(r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*")
_ORDERS = ("dmy", "mdy", "ymd")


def tidy(text: str) -> str:
    """Without the differences that nobody sees, such as a no-break space, which would make two patients of one."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("\0", "").split())


def is_empty(text: str) -> bool:
    return text.casefold() in EMPTY


def text_of(cell: object) -> str:
    """A cell that names something, or "" for an empty one. A table with gaps has turned patient 12 into 12.0."""
    text = tidy(str(cell))
    return "" if is_empty(text) else re.sub(r"^(\d+)\.0$", r"\1", text)


def parse_eye(text: str) -> str:
    """L or R, from such as "OD", "o.s.", "Right eye", "LE" and "R (OD)"."""
    words = [word for word in re.findall(r"\w+", text.replace(".", "").upper()) if word != "EYE"]
    sides = {parse_laterality({"RE": "R", "LE": "L"}.get(word, word)) for word in words}
    if len(sides) != 1 or not (side := sides.pop()):
        raise ValueError(f"the eye is R, OD or right, or L, OS or left, not {text!r}")
    return side


def parse_millimetres(text: str) -> float:
    """No spacing reaches 1,000, so a comma is always a decimal one."""
    with suppress(ValueError):
        if match := re.fullmatch(r"(.+?)\s*(mm|μm|um|)", text.casefold()):
            length = round(float(match[1].replace(",", ".")) * MM_PER_UNIT[match[2]], 12)
            if 0 < length < math.inf:
                return length
    raise ValueError(f"a spacing is a number of millimetres, such as 0.0117, not {text!r}")


class Dates:
    """Reads the dates of one column. Where some show whether the day or the month is first, that holds for the rest."""

    def __init__(self, column: Iterable[str]) -> None:
        self.orders: dict[str, set[str]] = {}
        for text in set(column):
            if readings := _readings(text):
                self.orders.setdefault(_spelling(text), set(_ORDERS)).intersection_update(readings)

    def __call__(self, text: str) -> str:
        """The date in ISO 8601."""
        if not (readings := _readings(text)):
            raise ValueError(f"{text!r} is no date that can be read; write it as 2024-03-31")
        dates = sorted({readings[order] for order in self.orders[_spelling(text)] or readings})
        if len(dates) > 1:
            raise ValueError(f"the date {text} may be {' or '.join(dates)}; write the one that is meant in this form")
        return dates[0]


def _date_part(text: str) -> str:
    text = _WEEKDAY_OR_ORDINAL.sub("", _TIME.sub("", text.casefold()))
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text.strip(", "))
    return _MONTH_NAME.sub(r"\1", re.sub(r"(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d)", " ", text))


def _spelling(text: str) -> str:
    """What dates that were written in one way share: their separators, and where the year and month name stand."""
    return re.sub(r"[a-z]+", "a", re.sub(r"\d+", lambda digits: "y" if len(digits[0]) > 2 else "n", _date_part(text)))


def _readings(text: str) -> dict[str, str]:
    """The date that the text would be in each order of day, month and year in which it is one."""
    text = _date_part(text)
    fields = re.findall(r"\w+", text)
    orders: Iterable[str] = _ORDERS
    if re.fullmatch(r"\d\d?\. ?\d\d?\. ?\d+\.?|\d\d?\W+[a-z]+\W+\d+", text):  # only ever written with the day first
        orders = ["dmy"]
    elif re.fullmatch(r"\d\d?/\d\d?/\d\d", text):
        orders = ["dmy", "mdy"]
    readings = {}
    for order in orders if len(fields) == 3 else ():
        day, month, year = (fields[order.index(letter)] for letter in "dmy")
        pattern = f"%d {'%m' if month.isdigit() else '%b'} {'%Y' if len(year) > 2 else '%y'}"
        with suppress(ValueError):
            if (date := datetime.strptime(f"{day} {month} {year}", pattern).date()).year in YEARS:
                readings[order] = date.isoformat()
    return readings
