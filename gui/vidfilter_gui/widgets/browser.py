"""The wall or the list, or a closer look in their place, with a way back above."""

from PyQt5.QtCore import pyqtSignal
from PyQt5.QtWidgets import QStackedWidget, QWidget

from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.view import ORDERS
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
from vidfilter_gui.widgets.filter_bar import FilterBar
from vidfilter_gui.widgets.list_view import COLUMNS, ListView
from vidfilter_gui.widgets.menus import Actions
from vidfilter_gui.widgets.theme import scaled_font
from vidfilter_gui.widgets.threshold_panel import ThresholdPanel
from vidfilter_gui.widgets.wall import Wall
from vidfilter_gui.widgets.zoom_view import ZoomView

_OTHER_ORDERS = {"ranked": "As ranked"} | {c.order: f"By {c.title.lower()}" for c in COLUMNS}


class Browser(QWidget):
    view_replaced = pyqtSignal()

    def __init__(
        self,
        review: Review,
        actions: Actions,
        wall: Wall,
        zoom: ZoomView,
        copies: CopyView,
        thresholds: ThresholdPanel,
    ) -> None:
        super().__init__()
        self._review, self.thresholds = review, thresholds
        self.wall, self.list, self.zoom, self.copies = wall, ListView(review), zoom, copies
        self._closer: ZoomView | CopyView | None = None  # shown in place of the wall or the list
        self.title, self.filters = ElidedLabel(), FilterBar(review)
        self.title.setFont(scaled_font(self.font(), 1.05, bold=True))
        back = action_button(actions["back"], "← Back")
        self._heading = panel(hbox(back, self.title, grow=self.title))
        self._views = QStackedWidget()
        for view in (self.wall, self.list, self.zoom, self.copies):
            self._views.addWidget(view)
        self._order = ComboBox(ORDERS, "The order", lambda order: actions[f"by_{order}"].trigger())
        self._rest_safe = action_button(actions["rest_safe"], "Rest of page safe (A)")
        as_list = toggle_button(actions["list"], "List")
        self._header = panel(hbox(self.filters, self._order, STRETCH, as_list, spacing=4))
        toggles = {"reveal_all": "Reveal all", "summary": "Summary", "keys": "Keys (F1)"}
        buttons = (toggle_button(actions[name], text) for name, text in toggles.items())
        footer = hbox(*buttons, STRETCH, self._rest_safe, spacing=4)
        parts = self._heading, self._header, self._views, thresholds, footer
        self.setLayout(vbox(*parts, grow=self._views))
        self._heading.hide()
        wall.opened.connect(lambda: self.look_closer(zoom))
        review.view_changed.connect(lambda: self.look_closer(None))
        review.keyframe_chosen.connect(self.focus)
        for changed in (review.changed, zoom.title_changed, copies.title_changed):
            changed.connect(self._refresh)

    def focus(self) -> None:
        self._views.currentWidget().setFocus()

    def look_closer(self, view: ZoomView | CopyView | None) -> None:
        """At the same view again, it goes back."""
        self._closer = None if view is self._closer else view
        if view:  # a verdict must not go to a selection that is out of sight
            self._review.show(self._review.current)
        self._refresh()

    def can_go_back(self) -> bool:
        return bool(self._closer or self._review.catalog.view.ranked)

    def go_back(self) -> None:
        self.look_closer(None) if self._closer else self._review.leave_ranked()

    def _refresh(self) -> None:
        catalog = self._review.catalog
        shown = self._closer or (self.wall if catalog.layout.wall else self.list)
        self._rest_safe.setVisible(shown is self.wall)
        self._header.setVisible(not self._closer)
        self._heading.setVisible(self.can_go_back())
        if titled := self._closer or catalog.view.ranked:
            self.title.show_text(titled.title)
        self._order.display(catalog.view.order, _OTHER_ORDERS.get(catalog.view.order, ""))
        if self._views.currentWidget() is not shown:
            self._views.setCurrentWidget(shown)
            self.focus()
            self.view_replaced.emit()
