"""Single values that belong to a library as a whole."""

from typing import Any, Literal

from vidfilter.library.database import Library, checked

Name = Literal["vote", "rule_changes", "standing_model", "embed", "learnt_from"]


def get_setting(library: Library, name: Name) -> Any:
    """None if it was never set."""
    with library.reading() as db:
        row = db.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return checked(row[0], str if name == "vote" else int) if row else None


def set_setting(library: Library, name: Name, value: str | int) -> None:
    with library.writing() as db:
        db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, value))
