"""The report as a PDF, for archives that show no HTML. It needs no browser."""

import io
from collections.abc import Mapping
from functools import cache
from html import escape
from importlib.resources import files
from math import ceil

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
from angus_oct.report import content, tables
from angus_oct.report.canvas import SIZE, Bullseye, Map
from angus_oct.report.overlay import draw_bscan, plain_bscan
from angus_oct.report.page import encode
from angus_oct.report.style import RESEARCH_USE, date_and_time, eye_name
from angus_oct.report.view import ResultView

rl_config.useA85 = False  # spelling the pictures out in ASCII takes most of the time, and a quarter more space

_MARGIN = 36
_WIDTH = A4[0] - 2 * _MARGIN - 12
_INK, _MUTED, _LINE, _WASH, _WARNING = "#17212b", "#5b6875", "#dde3e9", "#f4f6f8", "#fff6e3"
_REGULAR, _BOLD = "DejaVuSans", "DejaVuSans-Bold"
_MAPS_PER_ROW, _TILES_PER_ROW = 2, 5


def render_pdf(view: ResultView, *, patient: Mapping[str, str]) -> bytes:
    """The report's figures, two B-scans and the maps. Equal results give equal bytes."""
    _register_fonts()
    measurements = view.measurements
    eye = eye_name(measurements["laterality"])
    facts = content.facts(measurements)
    facts = {**patient, **{"In the study" if term in patient else term: value for term, value in facts.items()}}
    identity = [*patient.values(), eye, date_and_time(measurements["acquired"]), content.standing(measurements)]
    story = [
        _text(f"OCT report · {eye}", size=17, bold=True, after=2),
        _text(RESEARCH_USE, size=10, colour=_MUTED, after=6),
        _text("  ·  ".join(f"{term}: {value}" for term, value in facts.items()), after=8),
        _text(" ".join(content.review(measurements)), after=4),
        *(_warning(warning) for warning in measurements["warnings"]),
        _tiles(content.tiles(measurements)),
    ]
    if volumes := tables.class_table(measurements):
        story.append(_table(volumes, size=8))
    story += [Spacer(0, 4), _text(content.placement(measurements), colour=_MUTED), _section("B-scans", _bscans(view))]
    if maps := view.maps():
        story.append(_section("En-face maps", _columns([_map(one) for one in maps], _MAPS_PER_ROW)))
    texts, quadrants = tables.Texts(measurements), bool(view.en_face and view.en_face.canvas.nasal)
    if sectors := texts.sector_table(view.styles, quadrants=quadrants):
        story.append(_section("ETDRS sectors", _table(sectors, size=6.5)))
    if layers := texts.layer_table(quadrants=quadrants):
        story.append(_section("Layer thickness", _table(layers, size=6.5)))
    story += [Spacer(0, 6), _text(" ".join(content.notes(measurements)), size=7, colour=_MUTED)]

    def draw_footer(page: Canvas, _: SimpleDocTemplate) -> None:
        page.setFont(_REGULAR, 7)
        page.setFillColor(_MUTED)
        page.drawString(_MARGIN + 6, _MARGIN / 2, " · ".join(filter(None, [*identity, RESEARCH_USE])))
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
    per_row = ceil(len(cells) / ceil(len(cells) / _TILES_PER_ROW))  # rows of about one length
    return _columns(cells, per_row, style=(*style, ("BOTTOMPADDING", (0, 0), (-1, -1), 6)))


def _table(table: tables.Table, *, size: float) -> Table:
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


def _map(drawn: Map) -> list[Flowable]:
    return [_text(drawn.title, size=7.5, bold=True), _text(drawn.caption, size=7, colour=_MUTED), _MapDrawing(drawn)]


class _MapDrawing(Flowable):
    """A map beside its figures and legend, drawn in the canvas's units."""

    _SIDE = 220

    def __init__(self, drawn: Map) -> None:
        super().__init__()
        self._map = drawn
        self.width = _WIDTH / _MAPS_PER_ROW - 12
        self.height = self.width * SIZE / (SIZE + self._SIDE)

    def draw(self) -> None:
        page, canvas = self.canv, self._map.canvas
        page.scale(self.height / SIZE, self.height / SIZE)
        left, right = SIZE + 10, SIZE + self._SIDE - 10
        self._place(self._map.picture, 0, 0, SIZE, SIZE)
        self._place(self._map.scale.legend, left, 32, right - left, 10)
        for colour, width in (("white", 2), (_INK, 0.8)):
            page.setStrokeColor(colour, alpha=0.6)
            page.setLineWidth(width)
            for x, y, radius in canvas.circles:
                page.circle(x, SIZE - y, radius)
            page.lines([(x1, SIZE - y1, x2, SIZE - y2) for x1, y1, x2, y2 in canvas.spokes])

        page.setFont(_REGULAR, 13)
        page.setFillColor(_MUTED)
        writers = page.drawString, page.drawCentredString, page.drawRightString
        for write, x, tick in zip(writers, (left, (left + right) / 2, right), self._map.scale.ticks, strict=True):
            write(x, 15, tick)
        for x, y, letter in canvas.compass:
            page.drawCentredString(x, SIZE - y - 5, letter)
        if self._map.bullseye:
            page.translate((left + right) / 2, 175)
            self._draw_bullseye(self._map.bullseye, radius=(right - left) / 2)

    def _draw_bullseye(self, bullseye: Bullseye, *, radius: float) -> None:
        page = self.canv
        page.scale(radius / bullseye.radii[-1], radius / bullseye.radii[-1])
        page.setLineWidth(0.5)
        for ring in bullseye.radii:
            page.circle(0, 0, ring)
        page.lines(bullseye.spokes)
        page.setFont(_REGULAR, 10)
        page.setFillColor(_INK)
        for x, y, figure in bullseye.figures:
            page.drawCentredString(x, -y - 3.5, figure)

    def _place(self, picture: Picture, *box: float) -> None:
        self.canv.drawImage(ImageReader(picture.convert("RGBA")), *box, mask="auto")
