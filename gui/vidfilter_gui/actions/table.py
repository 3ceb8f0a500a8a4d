"""The one table of all that the window can do: its menu, words, keys, and when it applies."""

from collections.abc import Callable, Sequence
from functools import partial

from PyQt5.QtWidgets import QWidget

from vidfilter.media.blur import STRENGTHS
from vidfilter.rules import Verdict
from vidfilter_gui.actions.calibrating import Calibrating
from vidfilter_gui.actions.judging import Judging
from vidfilter_gui.actions.models import Models
from vidfilter_gui.actions.moving import Moving
from vidfilter_gui.actions.outputs import Outputs
from vidfilter_gui.actions.scanning import Scanning
from vidfilter_gui.actions.searching import Searching
from vidfilter_gui.controllers.arrivals import Arrivals
from vidfilter_gui.controllers.inspection import Inspection
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.controllers.settings_file import SettingsFile
from vidfilter_gui.state.view import CELL_WIDTHS, GROUPS, ORDERS
from vidfilter_gui.widgets.browser import Browser
from vidfilter_gui.widgets.menus import SEPARATOR, WITHOUT_MENU, Action, Table
from vidfilter_gui.widgets.pane import Pane

ON_THE_WALL = ("Review", "View", WITHOUT_MENU)  # these act on what is shown, so only while it is
CONTEXT_MENU = (
    ("explicit", "safe", "clear", "note"),
    ("reveal", "play", "zoom", "compare", "similar", "details", "this_folder"),
    ("folder", "quarantine", "trash", "copy_path"),
)
Handler = Callable[[], object]


def _stepped(choices: Sequence[int], value: int, step: int) -> int:
    return choices[min(max(choices.index(value) + step, 0), len(choices) - 1)]


def action_table(
    *,
    review: Review,
    arrivals: Arrivals,
    inspection: Inspection,
    settings: SettingsFile,
    browser: Browser,
    pane: Pane,
    details: QWidget,
    judging: Judging,
    scanning: Scanning,
    moving: Moving,
    outputs: Outputs,
    searching: Searching,
    models: Models,
    calibrating: Calibrating,
    others: dict[str, Handler],
) -> Table:
    """`others` are what the window itself does."""
    catalog, blur, change, zoom = review.catalog, review.blur, review.change_view, browser.zoom

    def filled() -> int:
        return len(catalog.rows)

    def current() -> object:
        return review.current

    def judgeable() -> object:
        return review.current and (review.current.content or len(review.chosen()) > 1)

    def pictured() -> object:
        return review.keyframes

    def verdict(name: str, text: str, key: str, given: Verdict | None) -> Action:
        return Action(name, text, key, partial(judging.give, given), judgeable)

    def on_keyframe(name: str, text: str, key: str, given: Verdict | None) -> Action:
        judge = partial(judging.give_to_keyframe, given)
        return Action(f"keyframe_{name}", text, key, judge, lambda: len(review.keyframes) > 1)

    def note() -> None:
        in_force = inspection.details and inspection.details.in_force
        judging.ask_for_note(in_force.note if in_force else None)

    def panel(name: str, text: str, key: str, widget: QWidget) -> Action:
        def toggle() -> None:
            widget.setVisible(widget.isHidden())

        return Action(name, text, key, toggle, checked=lambda: not widget.isHidden())

    def order(name: str, key: str) -> Action:
        choose = partial(change, order=name, reverse=False)
        handler = searching.order_by_similarity if name == "similar" else choose
        return Action(f"by_{name}", ORDERS[name], key, handler)

    def held(name: str, text: str, keys: str, move: Callable[[int], object], step: int) -> Action:
        return Action(name, text, keys, partial(move, step), repeats=True)

    def keyframe_by(step: int) -> None:
        review.choose_keyframe(review.keyframe + step)

    def blur_by(step: int) -> None:
        settings.change(blur=_stepped(STRENGTHS, settings.preferences.blur, step))

    def cells_by(step: int) -> None:
        review.change_layout(cell_width=_stepped(CELL_WIDTHS, catalog.layout.cell_width, step))

    def toggle_layout(name: str) -> None:
        review.change_layout(**{name: not getattr(catalog.layout, name)})

    def toggle_grey() -> None:
        settings.change(greyscale=not settings.preferences.greyscale)

    def toggle_folder() -> None:
        if row := review.current:
            folder = row.path if row.item else row.folder
            change(folder="" if catalog.view.folder == folder else folder)

    def compare() -> None:
        has_more = browser.copies.isVisible() and len(inspection.copies) > 1
        inspection.next_copy() if has_more else browser.look_closer(browser.copies)

    # fmt: off
    return {
        "File": [
            Action("open", "Scan a folder…", "Ctrl+O", scanning.choose_folder),
            Action("exhibit", "Scan a disk image or an exhibit…", "Ctrl+Shift+O",
                   scanning.choose_exhibit),
            Action("scan_again", "Scan again", "F5", scanning.scan_again,
                   lambda: not scanning.running),
            SEPARATOR,
            Action("summary", "Summary", "F7", scanning.show_summary, filled),
            Action("unexamined", "What was not examined…", "F8",
                   partial(outputs.unexamined, scanning.scan_again)),
            Action("report", "Report…", "Ctrl+R", outputs.report),
            Action("export", "Export…", "Ctrl+E", outputs.export),
            Action("collect", "Collect…", "Ctrl+K", outputs.collect, filled),
            Action("restore", "Restore from quarantine…", "Ctrl+Shift+M", moving.restore),
            SEPARATOR,
            Action("library", "Open or make a library…", "Ctrl+Shift+L", others["library"]),
            Action("lists", "Hash lists…", "Ctrl+H", others["lists"]),
            Action("settings", "Settings…", "Ctrl+,", others["settings"]),
            Action("hide", "Hide everything", "Esc", blur.hide),
            Action("quit", "Quit", "Ctrl+Q", others["quit"]),
        ],
        "Review": [
            verdict("explicit", "Explicit", "E", "explicit"),
            verdict("safe", "Safe", "S", "safe"),
            Action("rest_safe", "Rest of the page safe", "A", judging.rest_of_page_safe,
                   browser.wall.isVisible),
            verdict("clear", "Clear the verdict", "C", None),
            Action("note", "Verdict with a note…", "Ctrl+N", note, judgeable),
            Action("undo", "Undo", "U Ctrl+Z", judging.undo),
            SEPARATOR,
            on_keyframe("explicit", "Keyframe is explicit", "Shift+E", "explicit"),
            on_keyframe("safe", "Keyframe is safe", "Shift+S", "safe"),
            on_keyframe("clear", "Clear the keyframe's verdict", "Shift+C", None),
            SEPARATOR,
            Action("folder", "Show in folder…", "Ctrl+D", moving.show_in_folder, current),
            Action("quarantine", "Quarantine…", "Ctrl+M", moving.quarantine),
            Action("trash", "Move to the trash…", "Del", moving.trash),
            Action("copy_path", "Copy the path", "Ctrl+C", moving.copy_paths, current),
        ],
        "View": [
            Action("reveal", "Reveal or blur", "R", blur.toggle, current),
            Action("reveal_all", "Reveal all", "Shift+R", blur.toggle_all,
                   checked=lambda: blur.all_revealed),
            Action("play", "Play or pause", "Space P", pane.toggle_play,
                   lambda: pictured() and review.current and review.current.is_moving),
            Action("zoom", "Zoom", "Z", partial(browser.look_closer, zoom),
                   lambda: pictured() or zoom.isVisible()),
            Action("compare", "Compare with a copy", "M", compare,
                   lambda: inspection.copy or browser.copies.isVisible()),
            Action("similar", "Find similar", "F", searching.similar, pictured),
            SEPARATOR,
            Action("list", "List", "W", partial(toggle_layout, "wall"),
                   checked=lambda: not catalog.layout.wall),
            panel("details", "Details", "I", details),
            panel("thresholds", "Thresholds", "Shift+T", browser.thresholds),
            Action("larger", "Larger cells", ".", partial(cells_by, 1), browser.wall.isVisible),
            Action("smaller", "Smaller cells", ",", partial(cells_by, -1), browser.wall.isVisible),
        ],
        "Model": [
            Action("learn", "Learn from my reviews…", "Ctrl+L", models.learn, filled),
            Action("choose_model", "Choose a model…", "Ctrl+U", models.choose),
            Action("second_opinions", "Second opinions…", "Ctrl+Shift+U", models.choose_others),
            Action("embed", "Embed the library…", "F4", searching.embed),
            Action("calibrate", "Calibrate…", "F9", calibrating.calibrate, filled),
            Action("spot_check", "Spot check…", "Shift+F9", calibrating.spot_check, filled),
        ],
        "Help": [
            Action("keys", "Keys", "F1 ?", others["keys"]),
            Action("about", "About vidfilter", "", others["about"]),
        ],
        WITHOUT_MENU: [
            held("next", "Next", "J Down", review.step, 1),
            held("previous", "Previous", "K Up", review.step, -1),
            Action("skip", "Next without a verdict", "N", judging.next_unreviewed, repeats=True),
            Action("arrival", "Next new arrival", "Shift+N", arrivals.show_next),
            held("next_keyframe", "Next keyframe", "L Right", keyframe_by, 1),
            held("previous_keyframe", "Previous keyframe", "H Left", keyframe_by, -1),
            Action("select_all", "Select all", "Ctrl+A", review.select_all),
            Action("select", "Add to the selection", "X", review.toggle_selected, current),
            Action("back", "Back", "Backspace Alt+Left", browser.go_back, browser.can_go_back),
            Action("actual_size", "Actual size, in zoom", "Shift+Z", zoom.toggle_actual_size,
                   zoom.isVisible),
            Action("reject_copy", "Not a copy, when comparing", "Shift+M",
                   lambda: judging.reject_copy(inspection.copy),
                   lambda: browser.copies.isVisible() and inspection.copy),
            *(Action(f"show_{name}", f"Show: {group.title}", str(key), partial(change, group=name))
              for key, (name, group) in enumerate(GROUPS.items(), 1)),
            Action("search", "Search", "/ Ctrl+F", others["search"]),
            Action("choose_folder", "Filter by folder", "Shift+F", browser.filters.choose_folder),
            Action("this_folder", "Only this folder or archive", "Shift+D", toggle_folder, current),
            Action("unfiltered", "Clear the filters", "0", review.clear_filters),
            order("likeliest", "Shift+L"),
            order("unsure", "O"),
            order("similar", "Shift+O"),
            order("arrival", "Y"),
            Action("collapse", "Copies share a cell", "Shift+W",
                   partial(toggle_layout, "collapse")),
            Action("less_blur", "Lighter blur", "[", partial(blur_by, -1)),
            Action("more_blur", "Heavier blur", "]", partial(blur_by, 1)),
            Action("greyscale", "Greyscale", "G", toggle_grey),
            Action("dismiss", "Dismiss the notice", "Shift+X", others["dismiss"]),
        ],
    }
    # fmt: on
