"""The entries of the Review, View and List menus."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from vidfilter.media.blur import STRENGTHS
from vidfilter.rules import Verdict
from vidfilter_gui.actions.window_parts import WindowParts
from vidfilter_gui.controllers.arrivals import Arrivals
from vidfilter_gui.state.view import CELL_WIDTHS, GROUPS, Preferences
from vidfilter_gui.widgets.browser import ORDER_NAMES, Browser
from vidfilter_gui.widgets.filter_bar import FilterBar
from vidfilter_gui.widgets.menus import MenuEntry
from vidfilter_gui.widgets.wall import Wall

_SHOW = {
    "all": "Show all",
    "block": "Show what is blocked",
    "review": "Show what is to review",
    "allow": "Show what is allowed",
    "unreadable": "Show what is unreadable",
}
_VERDICT_KEYS: dict[Verdict | None, str] = {"explicit": "E", "safe": "S", None: "C"}


def _stepped(choices: Sequence[int], value: int, step: int) -> int:
    return choices[min(max(choices.index(value) + step, 0), len(choices) - 1)]


def _verdict_entries(
    name: str,
    texts: Sequence[str],
    modifier: str,
    judge: Callable[[Verdict | None], None],
    enabled: Callable[[], object],
) -> list[MenuEntry]:
    return [
        MenuEntry(
            f"{name}{verdict or 'clear'}", text, modifier + key, partial(judge, verdict), enabled
        )
        for text, (verdict, key) in zip(texts, _VERDICT_KEYS.items(), strict=True)
    ]


def add_review_entries(parts: WindowParts, wall: Wall, arrivals: Arrivals) -> None:
    review, judging, add = parts.review, parts.judging, partial(parts.menus.add, "Review")

    def judgeable() -> object:
        return review.current and (review.current.sha256 or len(review.selected) > 1)

    def on_item() -> object:
        return review.keyframes and review.keyframes[review.keyframe].item

    def listed() -> object:
        return review.catalog.shown

    def pictured() -> object:
        return review.keyframes

    def keyframe_by(step: int) -> None:
        review.choose_keyframe(review.keyframe + step)

    texts = "Explicit", "Safe", "Clear the verdict"
    add(
        *_verdict_entries("", texts, "", judging.set_verdict, judgeable),
        MenuEntry(
            "rest_safe",
            "Rest of the page safe",
            "A",
            judging.rest_of_page_safe,
            lambda: wall.isVisible() and listed(),
        ),
        MenuEntry("undo", "Undo", "U Ctrl+Z", judging.undo, lambda: judging.history),
    )
    add(
        MenuEntry("next", "Next file", "J Down", partial(review.step, 1), listed, repeats=True),
        MenuEntry(
            "previous", "Previous file", "K Up", partial(review.step, -1), listed, None, True
        ),
        MenuEntry("skip", "Next unreviewed file", "N", judging.next_unreviewed, listed, None, True),
        MenuEntry(
            "arrival", "Next new arrival", "Shift+N", arrivals.show_next, lambda: arrivals.waiting
        ),
        MenuEntry("select_all", "Select all", "Ctrl+A", review.select_all, listed),
        MenuEntry(
            "select",
            "Add to the selection",
            "X",
            wall.toggle_selected,
            lambda: review.current and wall.isVisible(),
        ),
    )
    forward, back = partial(keyframe_by, 1), partial(keyframe_by, -1)
    texts = "Keyframe is explicit", "Keyframe is safe", "Clear the keyframe's verdict"
    item_texts = "Item is explicit", "Item is safe", "Clear the item's verdict"
    add(
        MenuEntry("next_keyframe", "Next keyframe", "L Right", forward, pictured, repeats=True),
        MenuEntry("previous_keyframe", "Previous keyframe", "H Left", back, pictured, repeats=True),
        *_verdict_entries("keyframe_", texts, "Shift+", judging.set_keyframe_verdict, pictured),
        *_verdict_entries("item_", item_texts, "Ctrl+Shift+", judging.set_item_verdict, on_item),
    )


def add_exposure_entries(parts: WindowParts, use: Callable[[Preferences], None]) -> None:
    review, blur, settings = parts.review, parts.review.blur, parts.settings

    def blur_by(step: int) -> None:
        strength = _stepped(STRENGTHS, settings.preferences.blur, step)
        use(replace(settings.preferences, blur=strength))
        review.status_message.emit(f"Blur: {strength} of {STRENGTHS[-1]}.")

    def toggle_greyscale() -> None:
        use(replace(settings.preferences, greyscale=not settings.preferences.greyscale))

    parts.menus.add(
        "View",
        MenuEntry("reveal", "Reveal or blur", "R", blur.toggle, lambda: review.current),
        MenuEntry(
            "reveal_all",
            "Reveal all until the window closes",
            "Shift+R",
            blur.toggle_all,
            checked=lambda: blur.all_revealed,
        ),
        MenuEntry("hide", "Hide everything", "Esc", blur.hide),
        MenuEntry("less_blur", "Lighter blur", "[", partial(blur_by, -1)),
        MenuEntry("more_blur", "Heavier blur", "]", partial(blur_by, 1)),
        MenuEntry(
            "greyscale",
            "Greyscale",
            "G",
            toggle_greyscale,
            None,
            lambda: blur.preferences.greyscale,
        ),
    )


def add_layout_entries(parts: WindowParts) -> None:
    catalog, change = parts.review.catalog, parts.review.change_view

    def on_wall() -> bool:
        return catalog.view.wall

    def cells_by(step: int) -> None:
        change(cell_width=_stepped(CELL_WIDTHS, catalog.view.cell_width, step))

    parts.menus.add(
        "View",
        MenuEntry(
            "list",
            "List in place of the wall",
            "W",
            lambda: change(wall=not on_wall()),
            checked=lambda: not on_wall(),
        ),
        MenuEntry("larger", "Larger cells", ".", partial(cells_by, 1), on_wall),
        MenuEntry("smaller", "Smaller cells", ",", partial(cells_by, -1), on_wall),
        MenuEntry(
            "collapse",
            "Copies share a cell",
            "Shift+W",
            lambda: change(collapse=not catalog.view.collapse),
            on_wall,
            lambda: catalog.view.collapse,
        ),
        MenuEntry("dismiss", "Dismiss the notice", "Shift+X", parts.offers.dismiss_last),
    )


def add_list_entries(parts: WindowParts, filters: FilterBar, browser: Browser) -> None:
    review, add = parts.review, partial(parts.menus.add, "List")
    catalog, change = review.catalog, review.change_view

    def filled() -> object:
        return catalog.rows

    def toggle_reviewed() -> None:
        change(verdict="any" if catalog.view.verdict == "none" else "none")

    def toggle_folder() -> None:
        folder = str(review.current.path.parent) if review.current else ""
        change(folder="" if catalog.view.folder == folder else folder)

    def toggle_order(order: str) -> None:
        change(order=order if catalog.view.order != order else "likeliest", reverse=False)

    def order_entry(order: str, key: str) -> MenuEntry:
        toggle, text = partial(toggle_order, order), ORDER_NAMES[order]
        return MenuEntry(
            f"by_{order}", text, key, toggle, None, lambda: catalog.view.order == order
        )

    add(
        MenuEntry("search", "Search", "/ Ctrl+F", parts.search.start, filled),
        MenuEntry(
            "back",
            "Back",
            "Backspace Alt+Left",
            browser.go_back,
            lambda: browser.can_go_back,
        ),
    )
    add(
        *(
            MenuEntry(f"show_{group}", _SHOW[group], str(key), partial(change, group=group))
            for key, group in enumerate(GROUPS, 1)
        ),
        MenuEntry("unreviewed", "Hide or show reviewed", "T", toggle_reviewed),
        MenuEntry("folder", "Filter by folder…", "Shift+F", filters.choose_folder, filled),
        MenuEntry(
            "this_folder",
            "Only this file's folder",
            "Shift+D",
            toggle_folder,
            filled,
            lambda: review.current and catalog.view.folder == str(review.current.path.parent),
        ),
        MenuEntry(
            "unfiltered",
            "Clear the filters",
            "0",
            review.clear_filters,
            lambda: catalog.view.is_filtered,
        ),
    )
    add(order_entry("unsure", "O"), order_entry("similar", "Shift+O"), order_entry("arrival", "Y"))
