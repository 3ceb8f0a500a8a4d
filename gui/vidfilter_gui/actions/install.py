"""Puts scanning, files, models and thresholds into the menus."""

from functools import partial
from typing import NamedTuple

from vidfilter_gui.actions.classifier_actions import ClassifierActions
from vidfilter_gui.actions.file_actions import FileActions
from vidfilter_gui.actions.model_actions import ModelActions
from vidfilter_gui.actions.scan_actions import ScanActions
from vidfilter_gui.actions.similar_search import search_similar
from vidfilter_gui.actions.window_parts import WindowParts
from vidfilter_gui.widgets.menus import MenuEntry
from vidfilter_gui.widgets.rule_bar import RuleBar

_EXPORT_KEYS = {
    "videos": "Ctrl+Shift+V",
    "frames": "Ctrl+Shift+F",
    "segments": "Ctrl+Shift+G",
    "items": "Ctrl+Shift+I",
    "skipped": "Ctrl+Shift+K",
    "copies": "Ctrl+Shift+P",
    "history": "Ctrl+Shift+H",
}


class Installed(NamedTuple):
    scans: ScanActions
    rules: RuleBar  # its place is under the list


def install_actions(parts: WindowParts) -> Installed:
    scans = ScanActions(parts.jobs, parts.sync, parts.settings, parts.dialogs)
    _add_file_entries(parts, scans)
    _add_model_entries(parts, scans)
    similar = partial(search_similar, parts.review, parts.jobs)
    parts.menus.add(
        "Review", MenuEntry("similar", "Find similar", "F", similar, lambda: parts.review.keyframes)
    )
    return Installed(scans, _add_rule_entries(parts))


def _add_file_entries(parts: WindowParts, scans: ScanActions) -> None:
    files = FileActions(parts.jobs, parts.dialogs, parts.review, parts.judging)
    catalog, jobs, add = parts.sync.catalog, parts.jobs, partial(parts.menus.add, "File")
    add(
        MenuEntry("open", "Open folder…", "Ctrl+O", scans.choose_folder),
        MenuEntry("cancel", "Cancel scan", "Ctrl+.", scans.cancel, lambda: scans.rows),
    )
    add(
        *(
            MenuEntry(
                f"export_{kind}",
                f"Export {kind}…",
                key,
                partial(files.export, kind),  # type: ignore[arg-type]
                lambda: catalog.rows,
            )
            for kind, key in _EXPORT_KEYS.items()
        )
    )
    add(
        MenuEntry(
            "quarantine",
            "Quarantine…",
            "Ctrl+M",
            files.quarantine,
            lambda: catalog.rows and not jobs.busy,
        ),
        MenuEntry(
            "restore",
            "Restore from quarantine…",
            "Ctrl+Shift+M",
            files.restore,
            lambda: not jobs.busy,
        ),
        MenuEntry(
            "forget",
            "Forget the selected files…",
            "Shift+Del",
            files.forget,
            lambda: parts.review.current and not jobs.busy,
        ),
    )


def _add_model_entries(parts: WindowParts, scans: ScanActions) -> None:
    sync, add = parts.sync, partial(parts.menus.add, "Model")
    models = ModelActions(parts.jobs, parts.dialogs, scans)
    classifiers = ClassifierActions(parts.jobs, parts.dialogs, models.use)

    def idle() -> bool:
        return not parts.jobs.busy

    add(
        MenuEntry(
            "learn", "Learn from my reviews…", "Ctrl+L", models.learn, lambda: sync.catalog.rows
        ),
        MenuEntry(
            "go_back",
            "Go back to the previous model",
            "Ctrl+B",
            models.go_back,
            lambda: idle() and len(sync.model_names) > 1,
        ),
    )
    add(
        MenuEntry("choose_model", "Use a model file…", "Ctrl+Shift+O", models.choose_model, idle),
        MenuEntry(
            "choose_classifier", "Use an added classifier…", "Ctrl+U", classifiers.choose, idle
        ),
        MenuEntry("add_classifier", "Add a classifier…", "Ctrl+Shift+A", classifiers.add, idle),
        MenuEntry(
            "starter", "Use the starter", "Ctrl+Shift+B", partial(models.use, "starter"), idle
        ),
        MenuEntry(
            "save_model",
            "Save the model as…",
            "Ctrl+S",
            models.save_model,
            lambda: sync.replaced_starter,
        ),
    )


def _add_rule_entries(parts: WindowParts) -> RuleBar:
    rules = RuleBar(parts.review)

    def ruled() -> object:
        return parts.sync.rule

    lower, higher = partial(rules.step_threshold, -1), partial(rules.step_threshold, 1)
    parts.menus.add(
        "Model",
        MenuEntry(
            "thresholds",
            "Show the thresholds",
            "Shift+T",
            lambda: rules.setVisible(rules.isHidden()),
            checked=lambda: not rules.isHidden(),
        ),
        MenuEntry("lower", "Lower the threshold", "-", lower, ruled, repeats=True),
        MenuEntry("raise", "Raise the threshold", "+ =", higher, ruled, repeats=True),
        MenuEntry("vote", "Switch the vote rule", "V", rules.toggle_vote, ruled),
    )
    return rules
