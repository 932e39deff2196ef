"""The report as a PDF, for archives that show no HTML. It needs no browser."""

import io
from collections.abc import Mapping
from functools import cache
from html import escape
from importlib.resources import files

from PIL.Image import Image as Picture
from reportlab import rl_config
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.pdfmetrics import registerFont, registerFontFamily
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, Image, KeepTogether, Paragraph, SimpleDocTemplate, Spacer, Table

from angus_oct import __version__
from angus_oct.report import content, fundus
from angus_oct.report.overlay import draw_bscan, plain_bscan
from angus_oct.report.page import encode
from angus_oct.report.style import RESEARCH_USE, eye_name
from angus_oct.report.view import ResultView

rl_config.useA85 = False  # spelling the pictures out in ASCII takes most of the time, and a quarter more space

_MARGIN = 36
_WIDTH = A4[0] - 2 * _MARGIN - 12
_INK, _MUTED, _LINE, _WASH, _WARNING = "#17212b", "#5b6875", "#dde3e9", "#f4f6f8", "#fff6e3"
_REGULAR, _BOLD = "DejaVuSans", "DejaVuSans-Bold"
_MAPS_PER_ROW, _TILES_PER_ROW = 3, 5


def render_pdf(view: ResultView, *, patient: Mapping[str, str]) -> bytes:
    """The report's figures, two B-scans and the maps. Equal results give equal bytes."""
    _register_fonts()
    measurements = view.measurements
    eye = eye_name(measurements["laterality"])
    facts = {**patient, **content.facts(measurements)}
    story = [
        _text(f"OCT report · {eye}", size=17, bold=True, after=2),
        _text(RESEARCH_USE, size=10, colour=_MUTED, after=6),
        _text("  ·  ".join(f"{term}: {value}" for term, value in facts.items()), after=8),
        *(_warning(warning) for warning in measurements["warnings"]),
        _tiles(content.tiles(measurements)),
    ]
    if volumes := content.volume_table(measurements):
        story.append(_table(volumes, size=8))
    story += [Spacer(0, 4), _text(content.placement(measurements), colour=_MUTED), _section("B-scans", _bscans(view))]
    if maps := view.maps():
        story.append(_section("En-face maps", _columns([_map(one) for one in maps], _MAPS_PER_ROW)))
    if sectors := content.sector_table(measurements):
        story.append(_section("ETDRS sectors", _table(sectors, size=6.5)))
    story += [Spacer(0, 6), _text(" ".join(content.notes(measurements)), size=7, colour=_MUTED)]

    def draw_footer(page: Canvas, _: SimpleDocTemplate) -> None:
        page.setFont(_REGULAR, 7)
        page.setFillColor(_MUTED)
        page.drawString(_MARGIN + 6, _MARGIN / 2, " · ".join([*patient.values(), eye, RESEARCH_USE]))
        page.drawRightString(A4[0] - _MARGIN - 6, _MARGIN / 2, f"angus-oct {__version__} · page {page.getPageNumber()}")

    pdf = io.BytesIO()
    margins = dict.fromkeys(("leftMargin", "rightMargin", "topMargin", "bottomMargin"), _MARGIN)
    document = SimpleDocTemplate(pdf, pagesize=A4, title=f"OCT report, {eye}", invariant=True, **margins)
    document.build(story, onFirstPage=draw_footer, onLaterPages=draw_footer)
    return pdf.getvalue()


@cache
def _register_fonts() -> None:
    """PDF's own fonts know only Western European names. Matplotlib ships one that knows far more."""
    for name in (_REGULAR, _BOLD):
        registerFont(TTFont(name, str(files("matplotlib") / f"mpl-data/fonts/ttf/{name}.ttf")))
    registerFontFamily(_REGULAR, normal=_REGULAR, bold=_BOLD)


def _text(
    text: str,
    *,
    size: float = 8,
    bold: bool = False,
    colour: str = _INK,
    after: float = 0,
    right: bool = False,
    swatch: str | None = None,
) -> Paragraph:
    style = ParagraphStyle(
        "text",
        fontName=_BOLD if bold else _REGULAR,
        fontSize=size,
        leading=1.3 * size,
        textColor=colour,
        spaceAfter=after,
        alignment=2 if right else 0,
    )
    return Paragraph((f'<font color="{swatch}">■</font> ' if swatch else "") + escape(text), style)


def _warning(text: str) -> Table:
    return Table([[_text(text)]], colWidths=_WIDTH, style=[("BACKGROUND", (0, 0), (-1, -1), _WARNING)], spaceAfter=2)


def _section(title: str, body: Flowable) -> KeepTogether:
    return KeepTogether([Spacer(0, 10), _text(title, size=10.5, bold=True, after=4), body])


def _columns(cells: list, per_row: int, *, style: tuple = ()) -> Table:
    cells = cells + [""] * (-len(cells) % per_row)
    rows = [cells[start : start + per_row] for start in range(0, len(cells), per_row)]
    everywhere = (0, 0), (-1, -1)
    return Table(rows, colWidths=_WIDTH / per_row, style=[("VALIGN", *everywhere, "BOTTOM"), *style])


def _tiles(tiles: list[content.Tile]) -> Table:
    cells = [
        [
            _text(tile.title, size=7.5, swatch=tile.colour),
            _text(f"{tile.value} {tile.unit}", size=13, bold=True),
            _text(tile.detail, size=6.5, colour=_MUTED),
        ]
        for tile in tiles
    ]
    style = ("BACKGROUND", (0, 0), (-1, -1), _WASH), ("GRID", (0, 0), (-1, -1), 3, "white")
    return _columns(cells, min(len(cells), _TILES_PER_ROW), style=(*style, ("BOTTOMPADDING", (0, 0), (-1, -1), 6)))


def _table(table: content.Table, *, size: float) -> Table:
    header = [_text(title, size=size, colour=_MUTED, right=index > 0) for index, title in enumerate(table.header)]
    rows = [
        [_text(row.title, size=size, swatch=row.colour), *(_text(cell, size=size, right=True) for cell in row.cells)]
        for row in table.rows
    ]
    first, others = 20.5 * size, len(header) - 1
    everywhere = (0, 0), (-1, -1)
    style = [
        ("LINEBELOW", *everywhere, 0.5, _LINE),
        ("VALIGN", *everywhere, "BOTTOM"),
        ("LEFTPADDING", (0, 0), (0, -1), 0),
        ("RIGHTPADDING", *everywhere, 0),
    ]
    return Table([header, *rows], colWidths=[first, *[(_WIDTH - first) / others] * others], style=style, spaceBefore=4)


def _bscans(view: ResultView) -> Table:
    reasons = {view.key_bscan: "most lesion", view.central_bscan: "central"}
    width = _WIDTH / 2 - 12
    cells = [
        [
            Image(io.BytesIO(encode(draw(view, index), "jpeg", quality=88)), width, width / view.aspect),
            _text(f"B-scan {index + 1} of {len(view.image)}: {reason}", size=7, colour=_MUTED),
        ]
        for index, reason in reasons.items()
        for draw in (plain_bscan, draw_bscan)
    ]
    return _columns(cells, 2)


def _map(drawn: fundus.Map) -> list[Flowable]:
    return [_text(drawn.title, size=7.5, bold=True), _text(drawn.caption, size=7, colour=_MUTED), _MapDrawing(drawn)]


class _MapDrawing(Flowable):
    """A map above its legend, drawn in the canvas's units."""

    _LEGEND = 30

    def __init__(self, drawn: fundus.Map) -> None:
        super().__init__()
        self._map = drawn
        self.width = _WIDTH / _MAPS_PER_ROW - 12
        self.height = self.width * (1 + self._LEGEND / fundus.SIZE)

    def draw(self) -> None:
        page, canvas, size = self.canv, self._map.canvas, fundus.SIZE
        page.scale(self.width / size, self.width / size)
        page.translate(0, self._LEGEND)
        self._place(self._map.picture, 0, 0, size, size)
        self._place(self._map.scale.legend, 0.05 * size, -10, 0.9 * size, 8)
        page.setStrokeColor(_INK, alpha=0.55)
        for x, y, radius in canvas.circles:
            page.circle(x, size - y, radius)
        page.lines([(x1, size - y1, x2, size - y2) for x1, y1, x2, y2 in canvas.spokes])

        page.setFont(_REGULAR, 11)
        page.setFillColor(_MUTED)
        writers = page.drawString, page.drawCentredString, page.drawRightString
        for write, share, tick in zip(writers, (0.05, 0.5, 0.95), self._map.scale.ticks, strict=True):
            write(share * size, -24, tick)
        for x, y, letter in canvas.compass:
            page.drawCentredString(x, size - y - 4, letter)

        page.setFont(_BOLD, 12)
        page.setFillColor(_INK)
        page.setStrokeColor("white", alpha=0.85)
        page.setLineWidth(2.6)
        page.setLineJoin(1)
        for x, y, figure in self._map.figures:
            page.saveState()
            page.drawCentredString(x, size - y - 4, figure, mode=1)  # a white halo
            page.restoreState()
            page.drawCentredString(x, size - y - 4, figure)

    def _place(self, picture: Picture, *box: float) -> None:
        self.canv.drawImage(ImageReader(picture.convert("RGB")), *box)
