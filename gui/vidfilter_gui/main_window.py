"""The main window, which makes the parts, lays them out and connects them."""

from functools import partial
from typing import Any

from PyQt5.QtWidgets import QMainWindow, QSplitter, QStackedWidget, QWidget

from vidfilter.errors import Cancelled
from vidfilter.library import Library
from vidfilter.text import printable
from vidfilter_gui.actions.calibrating import Calibrating
from vidfilter_gui.actions.hash_lists import HashLists
from vidfilter_gui.actions.judging import Judging
from vidfilter_gui.actions.libraries import choose_library
from vidfilter_gui.actions.models import Models
from vidfilter_gui.actions.moving import Moving
from vidfilter_gui.actions.outputs import Outputs
from vidfilter_gui.actions.scanning import Scanning
from vidfilter_gui.actions.searching import Searching
from vidfilter_gui.actions.table import CONTEXT_MENU, ON_THE_WALL, Handler, action_table
from vidfilter_gui.controllers.arrivals import Arrivals
from vidfilter_gui.controllers.blur import Blur, OtherWindows
from vidfilter_gui.controllers.inspection import Inspection
from vidfilter_gui.controllers.library_sync import LibrarySync
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.controllers.settings_file import SettingsFile
from vidfilter_gui.state.catalog import Catalog
from vidfilter_gui.state.details import tally
from vidfilter_gui.tasks.background import Background, error_message
from vidfilter_gui.tasks.player import Player
from vidfilter_gui.tasks.thumbnails import Thumbnails
from vidfilter_gui.widgets.advice import Advice
from vidfilter_gui.widgets.basic import (
    ElidedLabel,
    accept_copy,
    local_paths,
    panel,
    plain_label,
    vbox,
)
from vidfilter_gui.widgets.browser import Browser
from vidfilter_gui.widgets.copy_view import CopyView
from vidfilter_gui.widgets.details_panel import DetailsPanel
from vidfilter_gui.widgets.dialogs import Dialogs
from vidfilter_gui.widgets.filter_bar import GroupBar
from vidfilter_gui.widgets.help import show_about, show_keys, show_settings
from vidfilter_gui.widgets.job_list import JobList
from vidfilter_gui.widgets.menus import Actions
from vidfilter_gui.widgets.pages import CoverPage, SummaryPage, WelcomePage
from vidfilter_gui.widgets.pane import Pane
from vidfilter_gui.widgets.theme import apply_theme, program_icon
from vidfilter_gui.widgets.threshold_panel import ThresholdPanel
from vidfilter_gui.widgets.wall import Wall
from vidfilter_gui.widgets.zoom_view import ZoomView


class MainWindow(QMainWindow):
    """`library` is read on the GUI thread, and must stay open until the window is closed."""

    def __init__(self, library: Library) -> None:
        super().__init__()
        self.settings, self._theme, self._unreadable = SettingsFile(), "", False
        self._follow_theme()
        self.background, self.catalog = Background(library.path), Catalog(self.settings.layout())
        self.sync = LibrarySync(self.background, self.catalog)
        self.review = Review(library, self.catalog, Blur(self.settings))
        self.sync.changed.connect(self.review.reload)  # first, since all else reads the catalog
        self.arrivals = Arrivals(self.review)
        self.inspection = Inspection(self.review, self.background)
        self._others = OtherWindows(self.settings.folder / "gui.hide")
        self._make_widgets(library)
        self._make_actions(library)
        self._lay_out()
        self._connect()
        # Qt takes [*] in a title for a placeholder, unless it is doubled.
        self.setWindowTitle(f"vidfilter — {printable(library.path.name)}".replace("[*]", "[*][*]"))
        self.setWindowIcon(program_icon())
        self.setAcceptDrops(True)
        self._refresh()

    def _make_widgets(self, library: Library) -> None:
        background, review, inspection = self.background, self.review, self.inspection
        actions = self.menu_actions = Actions(self)
        thumbnails = self.thumbnails = Thumbnails(background)

        def moved_to(path: str) -> str:
            return self.sync.moved.get(path, "")

        self.browser = Browser(
            review,
            actions,
            Wall(review, thumbnails, moved_to),
            ZoomView(review, library, Player(background, "zoom")),
            CopyView(review, library, inspection, actions),
            ThresholdPanel(self.sync, actions),
        )
        player = Player(background, "playback")
        self.pane = Pane(review, actions, library, thumbnails, inspection, player, moved_to)
        self.details, self.groups = DetailsPanel(review, inspection), GroupBar(review)
        self.advice, self.news, self.jobs = Advice(), Advice("guess"), JobList(background)
        self.welcome, self.summary = WelcomePage(actions), SummaryPage(actions)
        self.cover = CoverPage(review.blur)
        self.dialogs = Dialogs(self, review.blur.hide_if_revealed)
        self.message, self.review_count, self.model = ElidedLabel(), plain_label(), ElidedLabel()

    def _make_actions(self, library: Library) -> None:
        background, sync, review, settings = self.background, self.sync, self.review, self.settings
        dialogs, advice, say = self.dialogs, self.advice, self.message.show_text
        self.judging = Judging(
            review, self.arrivals, sync, self.browser.wall, settings, dialogs, say
        )
        self.scanning = Scanning(background, sync, review, dialogs, advice, self.summary)
        field = self.groups.search
        others: dict[str, Handler] = {
            "library": partial(choose_library, background, dialogs, say),
            "lists": HashLists(background, sync, dialogs, say).show,
            "settings": partial(show_settings, dialogs, settings),
            "keys": partial(show_keys, dialogs, self.menu_actions),
            "about": partial(show_about, dialogs, library.path),
            "dismiss": lambda: (self.news if self.news.topic else advice).dismiss(),
            "search": field.start,
            "quit": self.close,
        }
        table = action_table(
            review=review,
            arrivals=self.arrivals,
            inspection=self.inspection,
            settings=settings,
            browser=self.browser,
            pane=self.pane,
            details=self.details,
            judging=self.judging,
            scanning=self.scanning,
            moving=Moving(background, sync, review, dialogs, say),
            outputs=Outputs(background, review, settings, dialogs, advice, say),
            searching=Searching(background, sync, review, field, dialogs, advice),
            models=Models(background, sync, self.catalog, dialogs, advice, self.scanning, say),
            calibrating=Calibrating(background, sync, review, dialogs, advice),
            others=others,
        )
        self.menu_actions.fill(table)
        for view in (self.browser.wall, self.browser.list):
            self.menu_actions.add_context_menu(view, CONTEXT_MENU)

    def _lay_out(self) -> None:
        self.splitter = QSplitter()
        for widget in (self.browser, self.pane, self.details):
            self.splitter.addWidget(widget)
        self.splitter.setChildrenCollapsible(False)
        self.splitter.setHandleWidth(10)
        self.splitter.setSizes([6700, 3300, 3000])
        self._reviewing = panel(vbox(self.news, self.splitter, grow=self.splitter))
        self._pages, self._covered = QStackedWidget(), QStackedWidget()
        for page in (self.welcome, self.summary, self._reviewing):
            self._pages.addWidget(page)
        layout = vbox(self.groups, self.advice, self._pages, self.jobs, grow=self._pages)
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
        self.restoreGeometry(self.settings.geometry("window"))
        self.splitter.restoreState(self.settings.geometry("browser"))
        self.pane.splitter.restoreState(self.settings.geometry("pane"))

    def _connect(self) -> None:
        review, sync = self.review, self.sync
        for changed in (review.changed, self.background.changed, self.scanning.changed):
            changed.connect(self._refresh)
        for changed in (
            review.keyframe_chosen,
            self.inspection.changed,
            self.browser.view_replaced,
        ):
            changed.connect(self._enable_actions)
        for failed in (sync.failed, self.background.failed):
            failed.connect(self._show_failure)
        sync.written.connect(self.inspection.read)
        sync.came_to_need_a_look.connect(self._add_arrivals)
        self.arrivals.changed.connect(self._announce_arrivals)
        self.news.was_dismissed.connect(self.arrivals.dismiss)
        self.settings.changed.connect(self._follow_theme)
        self.groups.search.finished.connect(self.browser.focus)
        review.blur.changed.connect(self._show_or_hide)
        review.blur.hide_pressed.connect(self._others.hide)
        self._others.hid.connect(partial(review.blur.set_hidden, True))

    def _follow_theme(self) -> None:
        if self._theme != self.settings.preferences.theme:
            self._theme = self.settings.preferences.theme
            apply_theme(self._theme)

    def _show_failure(self, error: Exception) -> None:
        """It replaces the last status message, which may claim a success."""
        self.message.show_text(error_message(error))
        if not isinstance(error, Cancelled):
            self._unreadable = not self.sync.loaded
            self.dialogs.error(error)
        self._refresh()

    def _show_or_hide(self) -> None:
        hidden = self.review.blur.hidden
        if self._covered.currentIndex() != hidden:
            self._covered.setCurrentIndex(hidden)
            self.statusBar().setVisible(not hidden)
            self.pane.player.stop()
            self.cover.setFocus() if hidden else self._focus()
            self.dialogs.set_hidden(hidden)
        self._enable_actions()

    def _focus(self) -> None:
        self.summary.setFocus() if self.scanning.shows_summary else self.browser.focus()

    def _add_arrivals(self, numbers: Any) -> None:
        if not self.scanning.shows_summary:  # which counts them itself
            self.arrivals.add(numbers)

    def _announce_arrivals(self) -> None:
        if first := self.catalog.first(waiting := self.arrivals.waiting):
            what = tally(self.catalog.count(waiting))
            text = f"New to look at: {what} ({first.name}{', …' * (len(waiting) > 1)})"
            self.news.give("arrivals", text, {"Show (Shift+N)": self.arrivals.show_next})
        else:
            self.news.withdraw("arrivals")

    def _refresh(self) -> None:
        catalog, sync = self.catalog, self.sync
        page: QWidget = self._reviewing if len(catalog.rows) else self.welcome
        page = self.summary if self.scanning.shows_summary else page
        if self._pages.currentWidget() is not page:
            self._pages.setCurrentWidget(page)
            if page is not self._reviewing:  # nothing may stay revealed, or play, out of sight
                self.pane.player.stop()
                self.review.blur.move_on()
            self._focus()
        self.groups.setVisible(page is self._reviewing)
        opening = "The library cannot be read" if self._unreadable else "Opening the library…"
        self.welcome.display(None if sync.loaded else opening)
        reviewed = f"{catalog.reviewed:,} of {len(catalog.rows):,} confirmed by a person  "
        self.review_count.setText(reviewed * (page is self._reviewing))
        name = sync.models[0].name if sync.models else "starter"
        name += "".join(f" + {one.name}" for one in sync.second_opinions)
        self.model.show_text(f"Model: {name}" * sync.loaded)
        self._enable_actions()

    def _enable_actions(self) -> None:
        reviewing, hidden = self._pages.currentWidget() is self._reviewing, self.review.blur.hidden
        self.menu_actions.refresh(
            lambda menu, name: (
                name in ("hide", "quit") if hidden else reviewing or menu not in ON_THE_WALL
            )
        )

    def showEvent(self, event: Any) -> None:
        self.windowHandle().installEventFilter(self.menu_actions.repeat_filter)
        self._enable_actions()

    def dragEnterEvent(self, event: Any) -> None:
        if local_paths(event.mimeData()):
            accept_copy(event)

    def dragMoveEvent(self, event: Any) -> None:
        self.dragEnterEvent(event)

    def dropEvent(self, event: Any) -> None:
        if paths := local_paths(event.mimeData()):
            accept_copy(event)
            self.scanning.scan(paths)

    def closeEvent(self, event: Any) -> None:
        self.settings.keep(
            self.catalog.layout,
            window=self.saveGeometry(),
            browser=self.splitter.saveState(),
            pane=self.pane.splitter.saveState(),
        )
        self.hide()  # closing may have to wait for a lock
        self._others.close()
        self.sync.close()
        self.background.close()
