"""The wall or the table, or a closer look in their place, with a way back above."""

from PyQt5.QtCore import pyqtSignal
from PyQt5.QtWidgets import QStackedWidget, QWidget

from vidfilter.text import counted
from vidfilter_gui.controllers.inspection import Inspection
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.view import RANKED
from vidfilter_gui.tasks.thumbnails import Thumbnails
from vidfilter_gui.widgets.basic import (
    STRETCH,
    ComboBox,
    ElidedLabel,
    action_button,
    hbox,
    panel,
    toggle_button,
    vbox,
)
from vidfilter_gui.widgets.copy_view import CopyView
from vidfilter_gui.widgets.menus import MenuActions
from vidfilter_gui.widgets.theme import scaled_font
from vidfilter_gui.widgets.video_table import VideoTable
from vidfilter_gui.widgets.wall import Wall
from vidfilter_gui.widgets.zoom_view import ZoomView

ORDER_NAMES = {
    "likeliest": "Likeliest first",
    "unsure": "Least sure first",
    "similar": "Similar together",
    "arrival": "Newest first",
}


class Browser(QWidget):
    view_replaced = pyqtSignal()

    def __init__(
        self, review: Review, thumbnails: Thumbnails, inspection: Inspection, actions: MenuActions
    ) -> None:
        super().__init__()
        self._review = review
        self.wall, self.table = Wall(review, thumbnails), VideoTable(review)
        self.zoom, self.copies = ZoomView(review), CopyView(review, inspection, actions)
        self._closer: ZoomView | CopyView | None = None  # shown in place of the wall or the table
        self.title = ElidedLabel()
        self.title.setFont(scaled_font(self.font(), 1.05, bold=True))
        back = action_button(actions["back"], "← Back")
        self._heading = panel(hbox(back, self.title, grow=self.title))
        self._views = QStackedWidget()
        for view in (self.table, self.wall, self.zoom, self.copies):
            self._views.addWidget(view)
        self._order = ComboBox(ORDER_NAMES, "The order", self._set_order)
        self._rest_safe = action_button(actions["rest_safe"], "Rest of page safe (A)")
        toggles = {"list": "List", "thresholds": "Thresholds", "reveal_all": "Reveal all"}
        buttons = (toggle_button(actions[name], text) for name, text in toggles.items())
        footer = hbox(self._order, *buttons, STRETCH, self._rest_safe, spacing=4)
        self._layout = vbox(self._heading, self._views, footer, grow=self._views)
        self.setLayout(self._layout)
        self._heading.hide()
        self.wall.opened.connect(lambda: self.look_closer(self.zoom))
        review.view_changed.connect(lambda: self.look_closer(None))
        for changed in (review.changed, self.zoom.title_changed, self.copies.title_changed):
            changed.connect(self._refresh)

    def add_rules(self, rules: QWidget) -> None:
        self._layout.insertWidget(2, rules)
        rules.hide()

    def focus(self) -> None:
        self._views.currentWidget().setFocus()

    def look_closer(self, view: ZoomView | CopyView | None) -> None:
        self._closer = view
        if view:  # a verdict must not go to a selection that is out of sight
            self._review.show(self._review.current)
        self._refresh()

    @property
    def can_go_back(self) -> bool:
        return bool(self._closer or self._review.catalog.ranked)

    def go_back(self) -> None:
        self.look_closer(None) if self._closer else self._review.leave_ranked()

    def _set_order(self, order: str) -> None:
        self._review.change_view(order=order, reverse=False)

    def _refresh(self) -> None:
        catalog = self._review.catalog
        view, ranked = catalog.view, catalog.ranked
        shown = self._closer or (self.wall if view.wall else self.table)
        self._rest_safe.setVisible(shown is self.wall)
        self._heading.setVisible(self.can_go_back)
        if self._closer:
            self.title.show_text(self._closer.title)
        elif ranked:
            self.title.show_text(f"{ranked.title} · {counted(len(ranked.hits), 'file')}")
        self._order.display(view.order, "As ranked" if view.order == RANKED else f"By {view.order}")
        if self._views.currentWidget() is not shown:
            self._views.setCurrentWidget(shown)
            self.focus()
            self.view_replaced.emit()
