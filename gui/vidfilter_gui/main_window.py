"""The main window, which lays out the parts and connects them."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from PyQt5.QtCore import QMimeData, Qt
from PyQt5.QtWidgets import QMainWindow, QSplitter, QStackedWidget

from vidfilter.library import Library
from vidfilter.operations.export import FIELDS
from vidfilter.text import printable
from vidfilter_gui.actions.file_actions import Acting
from vidfilter_gui.actions.model_actions import Teaching
from vidfilter_gui.actions.scan_actions import Scans
from vidfilter_gui.actions.similar_search import find_lookalikes
from vidfilter_gui.controllers.blur import Veil
from vidfilter_gui.controllers.library_sync import Mirror
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.controllers.settings_file import Store
from vidfilter_gui.state.catalog import GROUPS
from vidfilter_gui.state.preferences import Preferences
from vidfilter_gui.tasks.threads import Background, explain
from vidfilter_gui.widgets.basic import Line, down, panel, plain_label
from vidfilter_gui.widgets.dialogs import Dialogs
from vidfilter_gui.widgets.job_list import Jobs
from vidfilter_gui.widgets.list_controls import FilterBar, RuleBar
from vidfilter_gui.widgets.menus import Actions
from vidfilter_gui.widgets.theme import apply_theme, program_icon
from vidfilter_gui.widgets.video_pane import VideoPane
from vidfilter_gui.widgets.video_table import VideoTable
from vidfilter_gui.widgets.welcome_page import Welcome

_STARTER = "starter"


class Window(QMainWindow):
    """`library` is read on the GUI thread, and must stay open until the window is closed."""

    def __init__(self, library: Library) -> None:
        super().__init__()
        self.store = Store()
        apply_theme(self.store.preferences.theme)
        self.background = Background(library.path)
        self.mirror = Mirror(self.background)
        self.mirror.catalog.set_view(self.store.view())
        self.review = Review(library, self.mirror, Veil(self.store.preferences))
        self.commands, self.dialogs = Actions(self), Dialogs(self)
        self.jobs = Jobs(library, self.background, self.mirror)
        self.scans = Scans(self.jobs, self.mirror, self.store, self.dialogs)
        self.teaching = Teaching(self.jobs, self.dialogs, self.scans)
        self.acting = Acting(self.jobs, self.dialogs, self.review)
        self.filters, self.rules = FilterBar(self.review), RuleBar(self.review)
        self.table = VideoTable(self.review)
        self.pane = VideoPane(self.review, self.background, self.commands)
        self.welcome = Welcome(self.commands)
        self.message, self.tally, self.model = Line(), plain_label(), Line()
        self._lay_out()
        self._connect()
        # Qt takes [*] in a title for a placeholder, unless it is doubled.
        self.setWindowTitle(f"vidfilter — {printable(library.path.name)}".replace("[*]", "[*][*]"))
        self.setWindowIcon(program_icon())
        self.setAcceptDrops(True)
        self._follow()

    def _lay_out(self) -> None:
        self.splitter = QSplitter()
        self.splitter.addWidget(panel(down(self.table, self.rules)))
        self.splitter.addWidget(self.pane)
        self.splitter.setChildrenCollapsible(False)
        self.splitter.setHandleWidth(10)
        self.splitter.setSizes([4400, 5600])
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(panel(down(self.filters, self.splitter, grow=self.splitter)))
        self.setCentralWidget(panel(down(self._pages, self.jobs, grow=self._pages), margin=8))
        status = self.statusBar()
        status.setSizeGripEnabled(False)
        status.setContentsMargins(6, 0, 8, 2)
        status.addWidget(self.message, 1)
        status.addPermanentWidget(self.tally)
        status.addPermanentWidget(self.model)
        room = self.screen().availableSize()
        self.resize(min(1280, room.width() * 9 // 10), min(820, room.height() * 9 // 10))
        self.restoreGeometry(self.store.layout("window"))
        self.splitter.restoreState(self.store.layout("columns"))
        self.pane.splitter.restoreState(self.store.layout("pane"))

    def _connect(self) -> None:
        self.commands.bind(self._review_handlers() | self._other_handlers())
        for changed in (self.review.changed, self.jobs.changed):
            changed.connect(self._follow)
        for said in (self.review.said, self.jobs.said):
            said.connect(self.message.show_text)
        for failed in (self.mirror.failed, self.jobs.failed):
            failed.connect(self.dialogs.error)
        self.mirror.failed.connect(self._show_failure)
        self.filters.search.left.connect(self.table.setFocus)
        self.review.keyframe_chosen.connect(self.table.setFocus)

    def _review_handlers(self) -> dict[str, Callable[[], object]]:
        review, filters, rules = self.review, self.filters, self.rules
        handlers: dict[str, Callable[[], object]] = {
            "undo": review.undo,
            "next": partial(review.step, 1),
            "previous": partial(review.step, -1),
            "skip": review.skip,
            "select_all": review.select_all,
            "reveal": review.veil.toggle,
            "play": self.pane.toggle_play,
            "next_keyframe": lambda: review.choose_keyframe(review.keyframe + 1),
            "previous_keyframe": lambda: review.choose_keyframe(review.keyframe - 1),
            "similar": partial(find_lookalikes, review, self.jobs, self.dialogs),
            "search": filters.start_search,
            "unreviewed": filters.toggle_unreviewed,
            "order": rules.toggle_order,
            "lower": partial(rules.nudge, -1),
            "raise": partial(rules.nudge, 1),
            "vote": rules.toggle_vote,
        }
        for verdict in ("explicit", "safe", None):
            handlers[verdict or "clear"] = partial(review.judge, verdict)
            handlers[f"keyframe_{verdict or 'clear'}"] = partial(review.judge_keyframe, verdict)
        return handlers | {
            f"show_{group}": partial(filters.change, group=group) for group in GROUPS
        }

    def _other_handlers(self) -> dict[str, Callable[[], object]]:
        teaching, acting, dialogs = self.teaching, self.acting, self.dialogs
        return {
            **{f"export_{kind}": partial(acting.export, kind) for kind in FIELDS},
            "open": self.scans.choose_folder,
            "cancel": self.scans.cancel,
            "quarantine": acting.quarantine,
            "restore": acting.restore,
            "forget": acting.forget,
            "settings": lambda: dialogs.settings(self.store.preferences, self._prefer),
            "quit": self.close,
            "learn": teaching.learn,
            "go_back": teaching.go_back,
            "choose_model": teaching.choose_model,
            "starter": partial(teaching.use, _STARTER),
            "save_model": teaching.save_model,
            "keys": dialogs.keys,
            "about": partial(dialogs.about, self.review.library.path),
        }

    def _prefer(self, preferences: Preferences) -> None:
        if preferences.theme != self.store.preferences.theme:
            apply_theme(preferences.theme)
        self.store.set_preferences(preferences)
        self.review.veil.set_preferences(preferences)

    def _show_failure(self, error: Exception) -> None:
        """Take back what the window said while all seemed well."""
        self.message.show_text(explain(error))
        if not self.mirror.loaded:
            self.welcome.heading.setText("The library cannot be read")

    def _follow(self) -> None:
        catalog, names, source = (
            self.mirror.catalog,
            self.mirror.model_names,
            self.scans.model_source,
        )
        if self._pages.currentIndex() != bool(catalog.rows):
            self._pages.setCurrentIndex(int(bool(catalog.rows)))
            self.table.setFocus()
        self.welcome.display(loaded=self.mirror.loaded, scanning=bool(self.scans.lines))
        self.tally.setText(
            f"{catalog.reviewed:,} of {len(catalog.rows):,} reviewed  " * bool(catalog.rows)
        )
        upcoming = Path(source).name if source else names[0] if self._has_svm() else _STARTER
        name = names[0] if names else upcoming
        later = f" (next scan: {upcoming})" * (upcoming != name)
        self.model.show_text(f"Model: {name}{later}" * self.mirror.loaded)
        self._enable_actions()

    def _enable_actions(self) -> None:
        review, names, enable = self.review, self.mirror.model_names, self.commands.enable
        row, anything, idle = review.current, review.catalog.rows, not self.jobs.busy
        enable(any(target.sha256 for target in review.targets()), "explicit", "safe", "clear")
        enable(review.history, "undo")
        enable(review.catalog.shown, "next", "previous", "skip", "select_all")
        enable(review.keyframes, "reveal", "play", "similar", "next_keyframe", "previous_keyframe")
        enable(review.keyframes, "keyframe_explicit", "keyframe_safe", "keyframe_clear")
        enable(self.mirror.rule, "lower", "raise", "vote")
        enable(anything, "learn", "search", *(f"export_{kind}" for kind in FIELDS))
        enable(self.scans.lines, "cancel")
        enable(idle, "restore", "choose_model", "starter")
        enable(idle and anything, "quarantine")
        enable(idle and row, "forget")
        enable(idle and len(names) > 1, "go_back")
        enable(self._has_svm(), "save_model")

    def _has_svm(self) -> bool:
        return any(name.partition(":")[0] != _STARTER for name in self.mirror.model_names[:1])

    def showEvent(self, event: Any) -> None:
        self.windowHandle().installEventFilter(self.commands.held_key)

    def dragEnterEvent(self, event: Any) -> None:
        if _local_paths(event.mimeData()) and event.possibleActions() & Qt.DropAction.CopyAction:
            event.setDropAction(Qt.DropAction.CopyAction)  # after a move, the source deletes
            event.accept()

    def dragMoveEvent(self, event: Any) -> None:
        self.dragEnterEvent(event)

    def dropEvent(self, event: Any) -> None:
        if paths := _local_paths(event.mimeData()):
            self.dragEnterEvent(event)
            self.scans.scan(paths)

    def closeEvent(self, event: Any) -> None:
        self.store.set_view(self.mirror.catalog.view)
        self.store.set_layout("window", self.saveGeometry())
        self.store.set_layout("columns", self.splitter.saveState())
        self.store.set_layout("pane", self.pane.splitter.saveState())
        self.hide()  # the clerk may have to wait for a lock
        self.mirror.close()
        self.background.close()


def _local_paths(data: QMimeData) -> list[Path]:
    """By way of the URL's bytes, since a name need not be UTF-8."""
    urls = [url for url in data.urls() if url.isLocalFile()]
    if os.name == "nt":
        return [Path(url.toLocalFile()) for url in urls]
    return [
        Path(os.fsdecode(unquote_to_bytes(urlsplit(url.toEncoded().data()).path))) for url in urls
    ]
