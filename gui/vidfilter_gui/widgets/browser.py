"""The wall or the table, with the title of a ranked list above and the order below."""

from PyQt5.QtWidgets import QStackedWidget, QWidget

from vidfilter.text import counted
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.state.view import RANKED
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
from vidfilter_gui.widgets.menus import MenuActions
from vidfilter_gui.widgets.theme import scaled_font
from vidfilter_gui.widgets.video_table import VideoTable
from vidfilter_gui.widgets.wall import Wall

ORDER_NAMES = {
    "likeliest": "Likeliest first",
    "unsure": "Least sure first",
    "similar": "Similar together",
    "arrival": "Newest first",
}


class Browser(QWidget):
    def __init__(
        self, review: Review, wall: Wall, table: VideoTable, actions: MenuActions, rules: QWidget
    ) -> None:
        super().__init__()
        self._review, self._wall, self._table = review, wall, table
        self.title = ElidedLabel()
        self.title.setFont(scaled_font(self.font(), 1.05, bold=True))
        back = action_button(actions["back"], "← Back")
        self._heading = panel(hbox(back, self.title, grow=self.title))
        self._views = QStackedWidget()
        self._views.addWidget(table)
        self._views.addWidget(wall)
        self._order = ComboBox(ORDER_NAMES, "The order (O)", self._set_order)
        self._rest_safe = action_button(actions["rest_safe"], "Rest of page safe (A)")
        footer = hbox(
            self._order,
            toggle_button(actions["list"], "List"),
            toggle_button(actions["thresholds"], "Thresholds"),
            toggle_button(actions["reveal_all"], "Reveal all"),
            STRETCH,
            self._rest_safe,
            spacing=4,
        )
        self.setLayout(vbox(self._heading, self._views, rules, footer, grow=self._views))
        self._heading.hide()
        rules.hide()
        review.changed.connect(self._refresh)

    def focus(self) -> None:
        self._views.currentWidget().setFocus()

    def _set_order(self, order: str) -> None:
        self._review.change_view(order=order, reverse=False)

    def _refresh(self) -> None:
        catalog = self._review.catalog
        view, ranked = catalog.view, catalog.ranked
        if self._views.currentIndex() != view.wall:
            self._views.setCurrentIndex(view.wall)
            self.focus()
        self._rest_safe.setVisible(view.wall)
        self._heading.setVisible(bool(ranked))
        if ranked:
            self.title.show_text(f"{ranked.title} · {counted(len(ranked.hits), 'file')}")
        self._order.setPlaceholderText("As ranked" if view.order == RANKED else "By column")
        self._order.display(view.order)
