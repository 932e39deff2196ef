"""Where each B-scan lies on the fundus."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from angus_oct.io.fundus import Fundus
from angus_oct.report.canvas import SIZE, Canvas
from angus_oct.report.page import data_uri, png_uri
from angus_oct.report.view import ResultView

_PIXELS = 600
_FILLED = 0.9


@dataclass(frozen=True, kw_only=True)
class Locator:
    """The B-scans' lines on a canvas.

    Attributes:
        lines: (B-scan, point, 2), in the canvas's drawing units.
        backdrop: the address of the picture under them, and `own_picture` whether it is the export's.
    """

    canvas: Canvas
    lines: np.ndarray
    backdrop: str | None = None
    own_picture: bool = False

    @classmethod
    def of(cls, view: ResultView, fundus: Fundus | None) -> Self | None:
        """A stack lies on its maps' canvas. Of any other scan, only the export can say where it lies."""
        fundus = fundus if fundus and len(fundus.lines) == len(view.image) else None
        picture = fundus.picture if fundus else None
        if view.en_face:
            canvas, lines = view.en_face.canvas, view.en_face.bscan_lines
        elif fundus:
            nasal = {"R": 1, "L": -1}.get(view.measurements["laterality"] or "")
            canvas, lines = Canvas(middle=(0, 0), side_mm=1, grid=False, nasal=nasal), _fitted(fundus)
        else:
            return None
        if fundus and picture is not None:
            to_picture = _raster_to_picture(lines, fundus) if view.en_face else _whole_picture(fundus)
            return cls(canvas=canvas, lines=lines, backdrop=_backdrop(picture, to_picture), own_picture=True)
        projection = png_uri(view.en_face.projection(view.image, view.retina)) if view.en_face else None
        return cls(canvas=canvas, lines=lines, backdrop=projection)


def _whole_picture(fundus: Fundus) -> np.ndarray:
    """The (3, 2) matrix from (x, y, 1) on a canvas that just holds the picture, or else the lines."""
    corners = fundus.lines.reshape(-1, 2) if fundus.picture is None else np.array([(0, 0), fundus.picture.shape[1::-1]])
    middle, side = (corners.min(axis=0) + corners.max(axis=0)) / 2, (np.ptp(corners, axis=0).max() or 1) / _FILLED
    return np.vstack([np.eye(2) * side / SIZE, middle - side / 2])


def _raster_to_picture(lines: np.ndarray, fundus: Fundus) -> np.ndarray:
    """The same for a canvas on which the B-scans have these lines."""
    ends = np.c_[lines.reshape(-1, 2), np.ones(2 * len(lines))]
    return np.linalg.lstsq(ends, fundus.lines[:, [0, -1]].reshape(-1, 2), rcond=None)[0]


def _fitted(fundus: Fundus) -> np.ndarray:
    to_picture = _whole_picture(fundus)
    return (fundus.lines - to_picture[2]) / to_picture[0, 0]


def _backdrop(picture: np.ndarray, to_picture: np.ndarray) -> str:
    matrix = (to_picture.T * (SIZE / _PIXELS, SIZE / _PIXELS, 1)).ravel().tolist()
    laid = Image.fromarray(picture).transform(
        (_PIXELS, _PIXELS), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR, fillcolor="white"
    )
    return data_uri(laid, "jpeg", quality=80)
