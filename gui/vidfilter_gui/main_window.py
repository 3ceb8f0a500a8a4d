"""The main window, which lays out the parts and connects them."""

from functools import partial
from typing import Any

from PyQt5.QtWidgets import QMainWindow, QSplitter, QStackedWidget

from vidfilter.library import Library
from vidfilter.text import counted, printable
from vidfilter_gui.actions import review_entries
from vidfilter_gui.actions.inspection_entries import add_context_menu, add_inspection_entries
from vidfilter_gui.actions.install import install_actions
from vidfilter_gui.actions.search_actions import SimilarOrder
from vidfilter_gui.actions.window_parts import WindowParts
from vidfilter_gui.controllers.arrivals import Arrivals
from vidfilter_gui.controllers.blur import Blur, OtherWindows
from vidfilter_gui.controllers.inspection import Inspection
from vidfilter_gui.controllers.judging import Judging
from vidfilter_gui.controllers.library_sync import LibrarySync
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.controllers.settings_file import SettingsFile
from vidfilter_gui.state.view import Preferences
from vidfilter_gui.tasks.threads import TaskRunner, error_message
from vidfilter_gui.tasks.thumbnails import Thumbnails
from vidfilter_gui.widgets.basic import (
    ElidedLabel,
    accept_copy,
    local_paths,
    panel,
    plain_label,
    vbox,
)
from vidfilter_gui.widgets.browser import Browser
from vidfilter_gui.widgets.details_panel import DetailsPanel
from vidfilter_gui.widgets.dialogs import Dialogs
from vidfilter_gui.widgets.filter_bar import FilterBar
from vidfilter_gui.widgets.job_list import JobList
from vidfilter_gui.widgets.menus import MenuActions, MenuEntry
from vidfilter_gui.widgets.offer_bar import OfferBar
from vidfilter_gui.widgets.pages import CoverPage, WelcomePage
from vidfilter_gui.widgets.theme import apply_theme, program_icon
from vidfilter_gui.widgets.video_pane import VideoPane


class MainWindow(QMainWindow):
    """`library` is read on the GUI thread, and must stay open until the window is closed."""

    def __init__(self, library: Library) -> None:
        super().__init__()
        self.settings = SettingsFile()
        apply_theme(self.settings.preferences.theme)
        self.runner = TaskRunner(library.path)
        self.sync = LibrarySync(self.runner)
        self.sync.catalog.set_view(self.settings.view())
        review = self.review = Review(library, self.sync, Blur(self.settings.preferences))
        self._others = OtherWindows(self.settings.folder / "gui.hide")
        self.arrivals = Arrivals(review)
        self.judging = Judging(review, self.arrivals)
        self.thumbnails = Thumbnails(self.runner, library.path)
        self.menu_actions = MenuActions(self)
        self.dialogs = Dialogs(self, review.blur.hide_if_revealed)
        self.jobs = JobList(library, self.runner, self.sync)
        self.filters, self.offers = FilterBar(review), OfferBar()
        self.inspection = Inspection(review, self.judging)
        self.browser = Browser(review, self.thumbnails, self.inspection, self.menu_actions)
        self.wall, self.table = self.browser.wall, self.browser.table
        self.pane = VideoPane(review, self.thumbnails, self.inspection, self.menu_actions)
        self.details = DetailsPanel(review, self.inspection)
        self._add_actions()
        self.welcome, self.cover = WelcomePage(self.menu_actions), CoverPage(review.blur)
        self.message, self.review_count, self.model = ElidedLabel(), plain_label(), ElidedLabel()
        self._lay_out()
        self._connect()
        # Qt takes [*] in a title for a placeholder, unless it is doubled.
        self.setWindowTitle(f"vidfilter — {printable(library.path.name)}".replace("[*]", "[*][*]"))
        self.setWindowIcon(program_icon())
        self.setAcceptDrops(True)
        self._refresh()

    def _add_actions(self) -> None:
        review, dialogs, menus = self.review, self.dialogs, self.menu_actions
        parts = self.parts = WindowParts(
            *(self.settings, self.runner, self.sync, review, self.judging, self.jobs),
            *(dialogs, menus, self.offers, self.filters.search),
        )
        review_entries.add_review_entries(parts, self.wall, self.arrivals)
        review_entries.add_exposure_entries(parts, self._set_preferences)
        add_inspection_entries(parts, self.inspection, self.browser, self.pane, self.details)
        review_entries.add_layout_entries(parts)
        review_entries.add_list_entries(parts, self.filters, self.browser)
        self._similar_order = SimilarOrder(review, self.jobs)
        for view in (self.wall, self.table):
            add_context_menu(parts, view)
        self.installed = install_actions(parts)
        self.scans, self.rules = self.installed.scans, self.installed.rules

        def settings() -> None:
            dialogs.settings(self.settings.preferences, self._set_preferences)

        menus.add(
            "File",
            MenuEntry("settings", "Settings…", "Ctrl+,", settings),
            MenuEntry("quit", "Quit", "Ctrl+Q", self.close),
        )
        about = partial(dialogs.about, review.library.path)
        menus.add(
            "Help",
            MenuEntry("keys", "Keys", "F1 ?", partial(dialogs.keys, menus)),
            MenuEntry("about", "About vidfilter", "Shift+F1", about),
        )

    def _lay_out(self) -> None:
        self.browser.add_rules(self.rules)
        self.splitter = QSplitter()
        self.splitter.addWidget(self.browser)
        self.splitter.addWidget(self.pane)
        self.splitter.addWidget(self.details)
        self.details.hide()
        self.splitter.setChildrenCollapsible(False)
        self.splitter.setHandleWidth(10)
        self.splitter.setSizes([6700, 3300, 3000])
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(panel(vbox(self.filters, self.splitter, grow=self.splitter)))
        self._covered = QStackedWidget()
        layout = vbox(self.offers, self._pages, self.jobs, grow=self._pages)
        self._covered.addWidget(panel(layout, margin=8))
        self._covered.addWidget(self.cover)
        self.setCentralWidget(self._covered)
        status = self.statusBar()
        status.setSizeGripEnabled(False)
        status.setContentsMargins(6, 0, 8, 2)
        status.addWidget(self.message, 1)
        status.addPermanentWidget(self.review_count)
        status.addPermanentWidget(self.model)
        available = self.screen().availableSize()
        self.resize(min(1440, available.width() - 20), min(900, available.height() - 40))
        self.restoreGeometry(self.settings.layout("window"))
        self.splitter.restoreState(self.settings.layout("browser"))
        self.pane.splitter.restoreState(self.settings.layout("pane"))

    def _connect(self) -> None:
        review = self.review
        for changed in (review.changed, review.keyframe_chosen, self.jobs.changed):
            changed.connect(self._refresh)
        for status_message in (review.status_message, self.jobs.status_message):
            status_message.connect(self.message.show_text)
        for failed in (self.sync.failed, self.jobs.failed):
            failed.connect(self.dialogs.error)
        self.sync.failed.connect(self._show_failure)
        self.sync.recovered.connect(lambda: self.message.show_text(""))
        self.filters.search.finished.connect(self.browser.focus)
        self.filters.search.escaped.connect(review.blur.hide_if_revealed)
        review.keyframe_chosen.connect(self.browser.focus)
        review.blur.changed.connect(self._show_or_hide)
        review.blur.hide_pressed.connect(self._others.hide)
        self._others.hid.connect(partial(review.blur.set_hidden, True))
        for changed in (self.inspection.changed, self.browser.view_replaced):
            changed.connect(self._enable_actions)
        self.judging.page = self.wall.page
        self.judging.page_turned.connect(self.wall.start_page_at)
        self.arrivals.changed.connect(self._announce_arrivals)

    def _set_preferences(self, preferences: Preferences) -> None:
        if preferences.theme != self.settings.preferences.theme:
            apply_theme(preferences.theme)
        self.settings.set_preferences(preferences)
        self.review.blur.set_preferences(preferences)

    def _show_failure(self, error: Exception) -> None:
        """Replace the last status message, which may claim a success."""
        self.message.show_text(error_message(error))
        if not self.sync.loaded:
            self.welcome.heading.setText("The library cannot be read")

    def _show_or_hide(self) -> None:
        hidden = self.review.blur.hidden
        if self._covered.currentIndex() != hidden:
            self._covered.setCurrentIndex(hidden)
            self.statusBar().setVisible(not hidden)
            self.pane.player.stop()
            self.cover.setFocus() if hidden else self.browser.focus()
            self.dialogs.set_hidden(hidden)
        self._enable_actions()

    def _announce_arrivals(self) -> None:
        arrivals = self.arrivals
        if blocked := arrivals.blocked:
            text = f"{counted(blocked, 'file')} newly blocked"
            text += f" and {more:,} to review" if (more := len(arrivals.waiting) - blocked) else ""
        else:
            text = f"{counted(len(arrivals.waiting), 'new file')} to review"
        if arrivals.waiting:
            kind, buttons = "block" if blocked else "review", {"Show (Shift+N)": arrivals.show_next}
            text += f": {arrivals.waiting[0].path.name}" + ", …" * (len(arrivals.waiting) > 1)
            self.offers.offer("arrivals", text, buttons, kind=kind, on_dismiss=arrivals.dismiss)
        else:
            self.offers.withdraw("arrivals")
        self._enable_actions()

    def _refresh(self) -> None:
        catalog, name = self.sync.catalog, next(iter(self.sync.model_names), "starter")
        if self._pages.currentIndex() != bool(catalog.rows):
            self._pages.setCurrentIndex(int(bool(catalog.rows)))
            self.browser.focus()
        self.welcome.display(loaded=self.sync.loaded, scanning=bool(self.scans.rows))
        self.review_count.setText(
            f"{catalog.reviewed:,} of {len(catalog.rows):,} reviewed  " * bool(catalog.rows)
        )
        self.model.show_text(f"Model: {name}" * self.sync.loaded)
        self._enable_actions()

    def _enable_actions(self) -> None:
        self.menu_actions.refresh(only=("hide", "quit") if self.review.blur.hidden else None)

    def showEvent(self, event: Any) -> None:
        self.windowHandle().installEventFilter(self.menu_actions.repeat_filter)

    def dragEnterEvent(self, event: Any) -> None:
        if local_paths(event.mimeData()):
            accept_copy(event)

    def dragMoveEvent(self, event: Any) -> None:
        self.dragEnterEvent(event)

    def dropEvent(self, event: Any) -> None:
        if paths := local_paths(event.mimeData()):
            accept_copy(event)
            self.scans.scan(paths)

    def closeEvent(self, event: Any) -> None:
        self.settings.set_view(self.review.library_view)
        self.settings.set_layout("window", self.saveGeometry())
        self.settings.set_layout("browser", self.splitter.saveState())
        self.settings.set_layout("pane", self.pane.splitter.saveState())
        self.hide()  # closing may have to wait for a lock
        self._others.close()
        self.pane.player.close()
        self.browser.zoom.player.close()
        self.thumbnails.close()
        self.sync.close()
        self.runner.close()
