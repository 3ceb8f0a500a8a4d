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
from vidfilter_gui.actions.classifier_actions import ClassifierActions
from vidfilter_gui.actions.file_actions import FileActions
from vidfilter_gui.actions.model_actions import ModelActions
from vidfilter_gui.actions.scan_actions import ScanActions
from vidfilter_gui.actions.similar_search import search_similar
from vidfilter_gui.controllers.blur import Blur
from vidfilter_gui.controllers.library_sync import LibrarySync
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.controllers.settings_file import SettingsFile
from vidfilter_gui.state.catalog import GROUPS
from vidfilter_gui.state.preferences import Preferences
from vidfilter_gui.tasks.threads import TaskRunner, error_message
from vidfilter_gui.widgets.basic import ElidedLabel, panel, plain_label, vbox
from vidfilter_gui.widgets.dialogs import Dialogs
from vidfilter_gui.widgets.job_list import JobList
from vidfilter_gui.widgets.list_controls import FilterBar, RuleBar
from vidfilter_gui.widgets.menus import MenuActions
from vidfilter_gui.widgets.theme import apply_theme, program_icon
from vidfilter_gui.widgets.video_pane import VideoPane
from vidfilter_gui.widgets.video_table import VideoTable
from vidfilter_gui.widgets.welcome_page import WelcomePage

_STARTER = "starter"


class MainWindow(QMainWindow):
    """`library` is read on the GUI thread, and must stay open until the window is closed."""

    def __init__(self, library: Library) -> None:
        super().__init__()
        self.settings = SettingsFile()
        apply_theme(self.settings.preferences.theme)
        self.runner = TaskRunner(library.path)
        self.sync = LibrarySync(self.runner)
        self.sync.catalog.set_view(self.settings.view())
        self.review = Review(library, self.sync, Blur(self.settings.preferences))
        self.menu_actions, self.dialogs = MenuActions(self), Dialogs(self)
        self.jobs = JobList(library, self.runner, self.sync)
        self.scans = ScanActions(self.jobs, self.sync, self.settings, self.dialogs)
        self.model_actions = ModelActions(self.jobs, self.dialogs, self.scans)
        self.file_actions = FileActions(self.jobs, self.dialogs, self.review)
        self.filters, self.rules = FilterBar(self.review), RuleBar(self.review)
        self.table = VideoTable(self.review)
        self.pane = VideoPane(self.review, self.runner, self.menu_actions)
        self.welcome = WelcomePage(self.menu_actions)
        self.message, self.review_count, self.model = ElidedLabel(), plain_label(), ElidedLabel()
        self._lay_out()
        self._connect()
        # Qt takes [*] in a title for a placeholder, unless it is doubled.
        self.setWindowTitle(f"vidfilter — {printable(library.path.name)}".replace("[*]", "[*][*]"))
        self.setWindowIcon(program_icon())
        self.setAcceptDrops(True)
        self._refresh()

    def _lay_out(self) -> None:
        self.splitter = QSplitter()
        self.splitter.addWidget(panel(vbox(self.table, self.rules)))
        self.splitter.addWidget(self.pane)
        self.splitter.setChildrenCollapsible(False)
        self.splitter.setHandleWidth(10)
        self.splitter.setSizes([4400, 5600])
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(panel(vbox(self.filters, self.splitter, grow=self.splitter)))
        self.setCentralWidget(panel(vbox(self._pages, self.jobs, grow=self._pages), margin=8))
        status = self.statusBar()
        status.setSizeGripEnabled(False)
        status.setContentsMargins(6, 0, 8, 2)
        status.addWidget(self.message, 1)
        status.addPermanentWidget(self.review_count)
        status.addPermanentWidget(self.model)
        available = self.screen().availableSize()
        self.resize(min(1280, available.width() * 9 // 10), min(820, available.height() * 9 // 10))
        self.restoreGeometry(self.settings.layout("window"))
        self.splitter.restoreState(self.settings.layout("columns"))
        self.pane.splitter.restoreState(self.settings.layout("pane"))

    def _connect(self) -> None:
        self.menu_actions.bind(self._review_handlers() | self._other_handlers())
        for changed in (self.review.changed, self.jobs.changed):
            changed.connect(self._refresh)
        for status_message in (self.review.status_message, self.jobs.status_message):
            status_message.connect(self.message.show_text)
        for failed in (self.sync.failed, self.jobs.failed):
            failed.connect(self.dialogs.error)
        self.sync.failed.connect(self._show_failure)
        self.sync.recovered.connect(lambda: self.message.show_text(""))
        self.filters.search.finished.connect(self.table.setFocus)
        self.review.keyframe_chosen.connect(self.table.setFocus)

    def _review_handlers(self) -> dict[str, Callable[[], object]]:
        review, filters, rules = self.review, self.filters, self.rules
        handlers: dict[str, Callable[[], object]] = {
            "undo": review.undo,
            "next": partial(review.step, 1),
            "previous": partial(review.step, -1),
            "skip": review.next_unreviewed,
            "select_all": review.select_all,
            "reveal": review.blur.toggle,
            "play": self.pane.toggle_play,
            "next_keyframe": lambda: review.choose_keyframe(review.keyframe + 1),
            "previous_keyframe": lambda: review.choose_keyframe(review.keyframe - 1),
            "similar": partial(search_similar, review, self.jobs, self.dialogs),
            "search": filters.start_search,
            "unreviewed": filters.toggle_unreviewed,
            "order": rules.toggle_order,
            "lower": partial(rules.step_threshold, -1),
            "raise": partial(rules.step_threshold, 1),
            "vote": rules.toggle_vote,
        }
        for verdict in ("explicit", "safe", None):
            name = verdict or "clear"
            handlers[name] = partial(review.set_verdict, verdict)
            handlers[f"keyframe_{name}"] = partial(review.set_keyframe_verdict, verdict)
        return handlers | {f"show_{name}": partial(filters.change, group=name) for name in GROUPS}

    def _other_handlers(self) -> dict[str, Callable[[], object]]:
        model_actions, file_actions, dialogs = self.model_actions, self.file_actions, self.dialogs
        classifier_actions = ClassifierActions(self.jobs, dialogs, model_actions.use)
        return {
            **{f"export_{kind}": partial(file_actions.export, kind) for kind in FIELDS},
            "open": self.scans.choose_folder,
            "cancel": self.scans.cancel,
            "quarantine": file_actions.quarantine,
            "restore": file_actions.restore,
            "forget": file_actions.forget,
            "settings": lambda: dialogs.settings(self.settings.preferences, self._set_preferences),
            "quit": self.close,
            "learn": model_actions.learn,
            "go_back": model_actions.go_back,
            "choose_model": model_actions.choose_model,
            "choose_classifier": classifier_actions.choose,
            "add_classifier": classifier_actions.add,
            "starter": partial(model_actions.use, _STARTER),
            "save_model": model_actions.save_model,
            "keys": dialogs.keys,
            "about": partial(dialogs.about, self.review.library.path),
        }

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

    def _refresh(self) -> None:
        catalog, names, source = self.sync.catalog, self.sync.model_names, self.scans.model_source
        if self._pages.currentIndex() != bool(catalog.rows):
            self._pages.setCurrentIndex(int(bool(catalog.rows)))
            self.table.setFocus()
        self.welcome.display(loaded=self.sync.loaded, scanning=bool(self.scans.rows))
        self.review_count.setText(
            f"{catalog.reviewed:,} of {len(catalog.rows):,} reviewed  " * bool(catalog.rows)
        )
        upcoming = (
            Path(source).name if source else names[0] if self._replaced_starter() else _STARTER
        )
        name = names[0] if names else upcoming
        later = f" (next scan: {upcoming})" * (upcoming != name)
        self.model.show_text(f"Model: {name}{later}" * self.sync.loaded)
        self._enable_actions()

    def _enable_actions(self) -> None:
        review, names, enable = self.review, self.sync.model_names, self.menu_actions.enable
        row, has_videos, idle = review.current, review.catalog.rows, not self.jobs.busy
        enable(any(target.sha256 for target in review.targets()), "explicit", "safe", "clear")
        enable(review.history, "undo")
        enable(review.catalog.shown, "next", "previous", "skip", "select_all")
        enable(review.keyframes, "reveal", "play", "similar", "next_keyframe", "previous_keyframe")
        enable(review.keyframes, "keyframe_explicit", "keyframe_safe", "keyframe_clear")
        enable(self.sync.rule, "lower", "raise", "vote")
        enable(has_videos, "learn", "search", *(f"export_{kind}" for kind in FIELDS))
        enable(self.scans.rows, "cancel")
        enable(idle, "restore", "choose_model", "choose_classifier", "add_classifier", "starter")
        enable(idle and has_videos, "quarantine")
        enable(idle and row, "forget")
        enable(idle and len(names) > 1, "go_back")
        enable(self._replaced_starter(), "save_model")

    def _replaced_starter(self) -> bool:
        return any(name.partition(":")[0] != _STARTER for name in self.sync.model_names[:1])

    def showEvent(self, event: Any) -> None:
        self.windowHandle().installEventFilter(self.menu_actions.repeat_filter)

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
        self.settings.set_view(self.sync.catalog.view)
        self.settings.set_layout("window", self.saveGeometry())
        self.settings.set_layout("columns", self.splitter.saveState())
        self.settings.set_layout("pane", self.pane.splitter.saveState())
        self.hide()  # closing may have to wait for a lock
        self.pane.player.close()
        self.sync.close()
        self.runner.close()


def _local_paths(data: QMimeData) -> list[Path]:
    """Decoded from the URLs' bytes, since a name need not be UTF-8."""
    urls = [url for url in data.urls() if url.isLocalFile()]
    if os.name == "nt":
        return [Path(url.toLocalFile()) for url in urls]
    return [
        Path(os.fsdecode(unquote_to_bytes(urlsplit(url.toEncoded().data()).path))) for url in urls
    ]
