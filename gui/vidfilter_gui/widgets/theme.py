"""Light and dark palettes, and small painting helpers."""

from functools import lru_cache

from PyQt5.QtCore import QPointF, QRectF, QSize, QSizeF, Qt
from PyQt5.QtGui import (
    QColor,
    QFont,
    QFontMetrics,
    QIcon,
    QImage,
    QPainter,
    QPalette,
    QPen,
    QPixmap,
    QPolygonF,
)
from PyQt5.QtWidgets import QApplication

from vidfilter.standings import CONFIRMED, GUESSES, WORDS, Standing

Role = QPalette.ColorRole
PICTURE_BACKGROUND = QColor("#15171a")  # behind pictures, on any palette
PICTURE_TEXT = QColor("#e8eaed")

# Each pair is for a light and a dark palette. Red and green are kept for what a person confirmed.
_COLOURS = {
    "explicit": ("#b3261e", "#ff8a80"),
    "guess": ("#8a5300", "#f2b84b"),
    "unexamined": ("#5b47a8", "#bfb0ff"),
    "safe": ("#1b6e3c", "#74cf94"),
    "accent": ("#2563c9", "#7fb0ff"),
    "muted": ("#5f6670", "#a4abb5"),
}
_PALETTES = {
    (Role.Window,): ("#f2f3f5", "#26282c"),
    (Role.Base, Role.ToolTipBase): ("#ffffff", "#1c1e21"),
    (Role.AlternateBase,): ("#f7f8fa", "#212327"),
    (Role.WindowText, Role.Text, Role.ButtonText, Role.ToolTipText): ("#1c1f23", "#e8eaed"),
    (Role.PlaceholderText,): _COLOURS["muted"],
    (Role.Highlight,): ("#2f6fd6", "#3569b8"),
    (Role.HighlightedText,): ("#ffffff", "#ffffff"),
}
_BUTTON = ("#f2f3f5", "#383b41")


def apply_theme(theme: str) -> None:
    QApplication.setStyle("Fusion")
    palette = QPalette()
    if theme != "system":
        dark = theme == "dark"
        palette = QPalette(QColor(_BUTTON[dark]))
        for roles, colours in _PALETTES.items():
            for role in roles:
                palette.setColor(role, QColor(colours[dark]))
        for role in (Role.WindowText, Role.Text, Role.ButtonText):
            palette.setColor(QPalette.ColorGroup.Disabled, role, QColor("#868c95"))
    else:
        palette.resolve(0)  # set nothing, so that the desktop's own colours return
    QApplication.setPalette(palette)
    boxes = QApplication.palette()
    if boxes.color(Role.Window).lightness() < 128:  # or an unchecked box would be invisible
        boxes.setColor(Role.Base, QColor("#50555d"))
    for kind in ("QCheckBox", "QRadioButton"):
        QApplication.setPalette(boxes, kind)


def theme_colour(name: str | None, alpha: int = 255) -> QColor:
    """The colour of a standing, of "guess" or of "accent"; anything else is muted."""
    name = "guess" if name in GUESSES else name
    dark = QApplication.palette().color(Role.Window).lightness() < 128
    colour = QColor(_COLOURS.get(name or "", _COLOURS["muted"])[dark])
    colour.setAlpha(alpha)
    return colour


def scaled_font(font: QFont, factor: float, *, bold: bool = False) -> QFont:
    font = QFont(font)
    font.setPointSizeF(font.pointSizeF() * factor)
    font.setBold(bold)
    return font


def paint_standing(painter: QPainter, area: QRectF, standing: Standing) -> None:
    """Its words at the left of an area: solid for a person's verdict, and dashed for a guess."""
    ratio, base = painter.device().devicePixelRatioF(), QApplication.palette().color(Role.Base)
    pill = _pill(standing, painter.font(), ratio, base.rgb())
    size = QSizeF(pill.size()) * min(1 / ratio, area.width() / pill.width())
    corner = QPointF(round(area.left()), round(area.center().y() - size.height() / 2))
    painter.drawImage(QRectF(corner, size), pill)


@lru_cache(64)
def _pill(standing: Standing, font: QFont, ratio: float, base: int) -> QImage:
    font = scaled_font(font, 0.9, bold=standing in ("explicit", "listed", "suspected"))
    solid, text, metrics = standing in CONFIRMED, WORDS[standing].title, QFontMetrics(font)
    size = QSize(metrics.horizontalAdvance(text) + metrics.height() + 4, metrics.height() + 4)
    image = QImage(size * ratio, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(ratio)
    image.fill(0)
    pill, colour = QRectF(0.5, 0.5, size.width() - 1, size.height() - 1), theme_colour(standing)
    with QPainter(image) as painter:
        fill_rounded(painter, pill, QColor(base), pill.height() / 2)
        painter.setPen(
            QPen(colour, 1, Qt.PenStyle.DashLine if standing in GUESSES else Qt.PenStyle.NoPen)
        )
        painter.setBrush(theme_colour(standing, 255 if solid else 40 * (standing != "possible")))
        painter.drawRoundedRect(pill, pill.height() / 2, pill.height() / 2)
        painter.setFont(font)
        painter.setPen(QColor(base) if solid else colour)
        painter.drawText(pill, Qt.AlignmentFlag.AlignCenter, text)
    return image


def paint_polygon(painter: QPainter, colour: QColor, *corners: tuple[float, float]) -> None:
    _set_fill(painter, colour)
    painter.drawPolygon(QPolygonF([QPointF(*corner) for corner in corners]))


def fill_rounded(painter: QPainter, area: QRectF, colour: QColor, radius: float) -> None:
    _set_fill(painter, colour)
    painter.drawRoundedRect(area, radius, radius)


def _set_fill(painter: QPainter, colour: QColor) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)


def program_icon() -> QIcon:
    """A funnel."""
    pixmap = QPixmap(256, 256)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        fill_rounded(painter, QRectF(8, 8, 240, 240), QColor("#2f6fd6"), 52)
        funnel = (52, 64), (204, 64), (146, 134), (146, 184), (110, 204), (110, 134)
        paint_polygon(painter, QColor("white"), *funnel)
    return QIcon(pixmap)
