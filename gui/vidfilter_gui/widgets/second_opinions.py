"""The list in which second opinions are ticked: those at hand, and published ones to download."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QTreeWidgetItem

from vidfilter.library import StoredModel
from vidfilter_gui.widgets.dialogs import table, table_row

if TYPE_CHECKING:
    from vidfilter.operations.models import InstalledModel


class Published(NamedTuple):
    name: str
    repository: str
    megabytes: int
    licence: str


PUBLISHED = (
    Published("marqo", "Marqo/nsfw-image-detection-384", 22, "Apache-2.0"),
    Published("falconsai", "Falconsai/nsfw_image_detection", 343, "Apache-2.0"),
    Published("adamcodd", "AdamCodd/vit-base-nsfw-detector", 344, "Apache-2.0"),
)
Choice = StoredModel | str | Published  # one in force, a name or a file, or a download


class SecondOpinionList:
    def __init__(
        self, installed: "Sequence[InstalledModel]", in_use: str, in_force: Sequence[StoredModel]
    ) -> None:
        self.tree = table("Name", "Download", "Licence", "From")
        self._rows: list[tuple[QTreeWidgetItem, Choice]] = []
        sources = {model.name: model.source.partition("@")[0] for model in installed}
        for stored in in_force:
            self._add(stored, stored.name, "", "", sources.get(stored.name, "This library"))
        for name in sources:
            if name not in (in_use, *(stored.name for stored in in_force)):
                self._add(name, name, "", "", sources[name])
        for one in (one for one in PUBLISHED if one.repository not in sources.values()):
            self._add(one, one.name, f"{one.megabytes} MB", one.licence, one.repository)
        self.tree.setCurrentItem(self.tree.topLevelItem(0))
        for column in range(self.tree.columnCount()):
            self.tree.resizeColumnToContents(column)

    def _add(self, choice: Choice, *texts: str) -> None:
        row, states = table_row(self.tree, texts), Qt.CheckState
        row.setCheckState(
            0, states.Checked if isinstance(choice, StoredModel) else states.Unchecked
        )
        self._rows.append((row, choice))

    def ticked(self) -> list[Choice]:
        return [choice for row, choice in self._rows if row.checkState(0) == Qt.CheckState.Checked]
