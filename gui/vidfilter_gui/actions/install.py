"""Puts scanning, files, searches, models and thresholds into the menus."""

from functools import partial
from typing import NamedTuple

from vidfilter_gui.actions.calibration_actions import CalibrationActions
from vidfilter_gui.actions.classifier_actions import ClassifierActions
from vidfilter_gui.actions.embedder_actions import EmbedderActions
from vidfilter_gui.actions.file_actions import FileActions
from vidfilter_gui.actions.library_actions import LibraryActions
from vidfilter_gui.actions.model_actions import LearningOffer, ModelActions
from vidfilter_gui.actions.output_actions import OutputActions
from vidfilter_gui.actions.scan_actions import ScanActions
from vidfilter_gui.actions.search_actions import SearchActions
from vidfilter_gui.actions.unexamined_view import show_unexamined
from vidfilter_gui.actions.window_parts import WindowParts
from vidfilter_gui.widgets.basic import action_button
from vidfilter_gui.widgets.menus import MenuEntry
from vidfilter_gui.widgets.offer_bar import Advice
from vidfilter_gui.widgets.threshold_panel import ThresholdPanel


class Installed(NamedTuple):
    scans: ScanActions
    rules: ThresholdPanel  # its place is under the list
    learning_offer: LearningOffer  # no menu entry keeps it alive


def install_actions(parts: WindowParts) -> Installed:
    parts.sync.reviewer = lambda: parts.settings.preferences.reviewer
    advice = Advice(parts.offers)
    scans, embedder = ScanActions(parts, advice), EmbedderActions(parts, advice)
    models = ModelActions(parts, scans, advice)
    _add_scan_entries(parts, scans)
    _add_output_entries(parts, scans, OutputActions(parts, advice))
    _add_file_entries(parts)
    _add_search_entries(parts, SearchActions(parts, advice, embedder))
    _add_model_entries(parts, models, embedder)
    rules = _add_rule_entries(parts, advice)
    return Installed(scans, rules, LearningOffer(parts, advice, embedder, models.learn))


def _add_scan_entries(parts: WindowParts, scans: ScanActions) -> None:
    parts.menus.add(
        "File",
        MenuEntry("open", "Open folder…", "Ctrl+O", scans.choose_folder),
        MenuEntry("scan_again", "Scan again", "F5", scans.scan_again, lambda: not scans.rows),
        MenuEntry("cancel", "Cancel scan", "Ctrl+.", scans.cancel, lambda: scans.rows),
        MenuEntry("watch", "Watch a folder…", "F6", scans.choose_folder_to_watch),
        MenuEntry(
            "stop_watching", "Stop watching", "Shift+F6", scans.stop_watching, lambda: scans.watches
        ),
    )


def _add_output_entries(parts: WindowParts, scans: ScanActions, outputs: OutputActions) -> None:
    unexamined = partial(show_unexamined, parts, scans, outputs)

    def scanned() -> object:
        return parts.sync.model_names

    parts.menus.add(
        "File",
        MenuEntry("unexamined", "What was not examined…", "F8", unexamined),
        MenuEntry("report", "Report…", "Ctrl+R", outputs.report, scanned),
        MenuEntry("export", "Export…", "Ctrl+E", outputs.export, scanned),
        MenuEntry(
            "collect", "Collect…", "Ctrl+K", outputs.collect, lambda: parts.sync.catalog.rows
        ),
    )


def _add_file_entries(parts: WindowParts) -> None:
    files = FileActions(parts.jobs, parts.dialogs, parts.review, parts.judging)
    catalog, jobs, add = parts.sync.catalog, parts.jobs, partial(parts.menus.add, "File")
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
    libraries = LibraryActions(parts)
    add(
        MenuEntry("new_library", "New library…", "Ctrl+Shift+N", libraries.new),
        MenuEntry("open_library", "Open a library…", "Ctrl+Shift+L", libraries.open),
        MenuEntry("doctor", "Check the installation", "Ctrl+Shift+D", libraries.check),
    )


def _add_search_entries(parts: WindowParts, search: SearchActions) -> None:
    def filled() -> object:
        return parts.sync.catalog.rows

    parts.menus.add(
        "List",
        MenuEntry("similar", "Find similar", "F", search.similar, lambda: parts.review.keyframes),
        MenuEntry("describe", "Search by description…", "F3", search.ask_description, filled),
        MenuEntry("like", "Search with a picture…", "Shift+F3", search.choose_picture, filled),
    )


def _add_model_entries(parts: WindowParts, models: ModelActions, embedder: EmbedderActions) -> None:
    sync, add = parts.sync, partial(parts.menus.add, "Model")
    classifiers = ClassifierActions(parts, models.use)

    def idle() -> bool:
        return not parts.jobs.busy

    add(
        MenuEntry(
            "learn", "Learn from my reviews…", "Ctrl+L", models.learn, lambda: sync.catalog.rows
        ),
        MenuEntry("teach", "Show what teaches most", "Ctrl+T", models.teach, lambda: sync.rule),
        MenuEntry(
            "go_back",
            "Go back to the previous model",
            "Ctrl+B",
            models.go_back,
            lambda: idle() and len(sync.model_names) > 1,
        ),
    )
    add(
        MenuEntry("choose_classifier", "Choose a model…", "Ctrl+U", classifiers.choose, idle),
        MenuEntry("add_classifier", "Add a classifier…", "Ctrl+Shift+A", classifiers.add, idle),
        MenuEntry("choose_model", "Use a model file…", "Ctrl+Shift+O", models.choose_model, idle),
        MenuEntry(
            "starter", "Use the starter", "Ctrl+Shift+B", partial(models.use, "starter"), idle
        ),
        MenuEntry(
            "save_model",
            "Save the model as…",
            "Ctrl+S",
            models.save_model,
            lambda: any(name != "starter" for name in sync.model_names[:1]),
        ),
    )
    add(
        MenuEntry("embed", "Embed the library…", "F4", embedder.offer),
        MenuEntry(
            "embed_off",
            "Stop embedding in scans",
            "Shift+F4",
            embedder.stop_in_later_scans,
            lambda: embedder.in_later_scans and not embedder.running,
        ),
    )


def _add_rule_entries(parts: WindowParts, advice: Advice) -> ThresholdPanel:
    rules, menus = ThresholdPanel(parts.review), parts.menus
    calibration = CalibrationActions(parts, advice, rules)

    def ruled() -> object:
        return parts.sync.rule

    steps = (
        ("lower", "Lower the threshold", "-", rules.slider, -1),
        ("raise", "Raise the threshold", "+ =", rules.slider, 1),
        ("lower_review", "Lower the review threshold", "Ctrl+-", rules.review_slider, -1),
        ("raise_review", "Raise the review threshold", "Ctrl++ Ctrl+=", rules.review_slider, 1),
    )
    menus.add(
        "Model",
        MenuEntry(
            "thresholds",
            "Show the thresholds",
            "Shift+T",
            lambda: rules.setVisible(rules.isHidden()),
            checked=lambda: not rules.isHidden(),
        ),
        *(
            MenuEntry(name, text, keys, partial(rules.step, slider, step), ruled, repeats=True)
            for name, text, keys, slider, step in steps
        ),
        MenuEntry("vote", "Switch the vote rule", "V", rules.toggle_vote, ruled),
        MenuEntry("calibrate", "Calibrate…", "F9", calibration.calibrate, ruled),
        MenuEntry("spot_check", "Spot check…", "Shift+F9", calibration.spot_check, ruled),
    )
    rules.add_buttons(
        *(action_button(menus[name], menus[name].text()) for name in ("calibrate", "spot_check"))
    )
    return rules
