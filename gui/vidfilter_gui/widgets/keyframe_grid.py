"""A grid of the current file's keyframes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from PyQt5.QtCore import QAbstractListModel, QModelIndex, QRectF, QSize, Qt
from PyQt5.QtGui import QFontMetrics, QImage, QPainter, QPen
from PyQt5.QtWidgets import QListView, QStyledItemDelegate, QStyleOptionViewItem

from vidfilter.rules import Verdict
from vidfilter_gui.controllers.blur import Blur, fitted
from vidfilter_gui.state.row import Thumbnail
from vidfilter_gui.tasks.thumbnails import Picture, Thumbnails
from vidfilter_gui.widgets.basic import ELIDE_MIDDLE, MIDDLE_LEFT, plain_tooltip
from vidfilter_gui.widgets.theme import (
    PICTURE_BACKGROUND,
    PICTURE_TEXT,
    paint_pill,
    paint_polygon,
    scaled_font,
    theme_colour,
)

_ROOT = QModelIndex()
_PADDING = 5


class Tile(NamedTuple):
    thumbnail: Thumbnail
    caption: str
    score_text: str
    description: str
    positive: bool = False
    verdict: Verdict | None = None


class _TileModel(QAbstractListModel):
    def __init__(self, parent: QListView) -> None:
        super().__init__(parent)
        self.tiles: Sequence[Tile] = ()

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.tiles)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.ToolTipRole:
            return plain_tooltip(self.tiles[index.row()].description)
        if role == Qt.ItemDataRole.AccessibleTextRole:
            return self.tiles[index.row()].description
        return None


class KeyframeGrid(QListView):
    def __init__(self, thumbnails: Thumbnails, blur: Blur, *, characters: int) -> None:
        super().__init__()
        self._thumbnails, self._blur = thumbnails, blur
        self._model = _TileModel(self)
        self._wanted: list[Picture] = []
        width = self._preferred_width = characters * self.fontMetrics().averageCharWidth()
        self.tile_size = QSize(width, width * 9 // 16 + self.fontMetrics().height() + 2 * _PADDING)
        self.setModel(self._model)
        self.setItemDelegate(_TileDelegate(self))
        self.setAccessibleName("Keyframes")
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setUniformItemSizes(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setMinimumHeight(self.tile_size.height() + 2 * self.frameWidth())
        for changed in (blur.changed, thumbnails.arrived):
            changed.connect(self.viewport().update)

    @property
    def tiles(self) -> Sequence[Tile]:
        return self._model.tiles

    def set_tiles(self, tiles: Sequence[Tile]) -> None:
        """The current tile and the scroll position are kept if the count is the same."""
        if len(tiles) == len(self.tiles):
            self._model.tiles = tiles
            self.viewport().update()
        else:
            self._model.beginResetModel()
            self._model.tiles = tiles
            self._model.endResetModel()

    def choose(self, number: int) -> None:
        self.setCurrentIndex(self._model.index(number))
        self.scrollTo(self.currentIndex())

    def sizeHint(self) -> QSize:
        return QSize(self._preferred_width, self.tile_size.height())

    def resizeEvent(self, event: Any) -> None:
        """Stretch the tiles a little, so that they fill each row."""
        available = event.size().width() - 1
        self.tile_size.setWidth(available // max(round(available / self._preferred_width), 1))
        self.scheduleDelayedItemsLayout()
        super().resizeEvent(event)
        self.scrollTo(self.currentIndex())

    def mouseMoveEvent(self, event: Any) -> None:
        """A drag must not change the current tile."""

    def image(self, tile: Tile) -> QImage | None:
        side = round(self._preferred_width * self.devicePixelRatioF())
        self._wanted.append(Picture(tile.thumbnail, self._blur.look(), side))
        return self._thumbnails.get(self._wanted[-1])

    def paintEvent(self, event: Any) -> None:
        self._wanted = []
        super().paintEvent(event)
        self._thumbnails.want(self, self._wanted)


class _TileDelegate(QStyledItemDelegate):
    def __init__(self, grid: KeyframeGrid) -> None:
        super().__init__(grid)
        self._grid = grid

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        return self._grid.tile_size

    def paint(self, painter: Any, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        grid = self._grid
        tile, current = grid.tiles[index.row()], index == grid.currentIndex()
        whole = QRectF(option.rect)
        inner = whole.adjusted(_PADDING, _PADDING, -_PADDING, -2)
        picture = inner.adjusted(0, 0, 0, -option.fontMetrics.height() - 3)
        painter.save()
        painter.setFont(scaled_font(option.font, 0.9))
        if current:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(theme_colour("accent"), 2))
            painter.setBrush(theme_colour("accent", 40))
            painter.drawRoundedRect(whole.adjusted(1, 1, -1, -1), 4, 4)
        painter.fillRect(picture, PICTURE_BACKGROUND)
        image = grid.image(tile)
        if image is not None and image.isNull():
            painter.setPen(PICTURE_TEXT)
            painter.drawText(picture, Qt.AlignmentFlag.AlignCenter, "No thumbnail")
        elif image is not None:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(fitted(image, picture), image)
        if tile.verdict:
            corner = QRectF(picture.left() + 3, picture.top() + 3, 0, option.fontMetrics.height())
            paint_pill(painter, corner, tile.verdict, tile.verdict, solid=True)
        inner.setTop(picture.bottom() + 2)
        painter.setPen(option.palette.text().color())
        _paint_caption(painter, inner, tile)
        if tile.positive:
            painter.fillRect(
                QRectF(picture.left(), picture.bottom() - 3, picture.width(), 3),
                theme_colour("block"),
            )
        painter.restore()


def _paint_caption(painter: QPainter, area: QRectF, tile: Tile) -> None:
    score_font = scaled_font(painter.font(), 1, bold=tile.positive)
    left = area.right() - QFontMetrics(score_font).horizontalAdvance(tile.score_text)
    available = round(left - area.left()) - (17 if tile.positive else 8)  # room for the triangle
    caption = painter.fontMetrics().elidedText(tile.caption, ELIDE_MIDDLE, available)
    painter.drawText(area, MIDDLE_LEFT, caption)
    painter.setFont(score_font)
    painter.setPen(theme_colour("block" if tile.positive else "muted"))
    painter.drawText(
        QRectF(left, area.top(), area.width(), area.height()), MIDDLE_LEFT, tile.score_text
    )
    if tile.positive:
        x, y = left - 8, area.center().y()
        paint_polygon(painter, theme_colour("block"), (x - 5, y + 4), (x + 5, y + 4), (x, y - 5))
