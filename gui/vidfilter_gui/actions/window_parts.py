"""What the window gives to the classes that add actions to it."""

from dataclasses import dataclass

from vidfilter_gui.controllers.judging import Judging
from vidfilter_gui.controllers.library_sync import LibrarySync
from vidfilter_gui.controllers.review import Review
from vidfilter_gui.controllers.settings_file import SettingsFile
from vidfilter_gui.tasks.threads import TaskRunner
from vidfilter_gui.widgets.dialogs import Dialogs
from vidfilter_gui.widgets.filter_bar import SearchField
from vidfilter_gui.widgets.job_list import JobList
from vidfilter_gui.widgets.menus import MenuActions
from vidfilter_gui.widgets.offer_bar import OfferBar


@dataclass(frozen=True)
class WindowParts:
    settings: SettingsFile
    runner: TaskRunner
    sync: LibrarySync
    review: Review
    judging: Judging
    jobs: JobList
    dialogs: Dialogs
    menus: MenuActions
    offers: OfferBar
    search: SearchField
