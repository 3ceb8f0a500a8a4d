"""The models that a library was scored with, its rule, and its other settings."""

from functools import cache
from typing import Any, Literal, NamedTuple

from vidfilter.errors import VidfilterError
from vidfilter.library.database import Database, checked
from vidfilter.rules import Rule, Vote
from vidfilter.scorers.protocol import Scorer, fallback_of
from vidfilter.text import printable

Setting = Literal["embed", "learnt_from"]
# The arguments of a Rule, in a query that joins `models` and `rule`.
RULE = """coalesce(threshold, default_threshold), vote,
    coalesce(review_threshold, default_review_threshold)"""
# Older models keep their name and their scores, but not their megabytes.
_CONTENTS_KEPT = 5


class StoredModel(NamedTuple):
    """`rule` has the model's thresholds and the library's vote."""

    id: int
    name: str
    fingerprint: str
    rule: Rule


@cache
def stored_rule(*values: Any) -> Rule:
    """From the values of RULE. Call it inside `reading`, which reports a bad one as damage."""
    try:
        return Rule(*values)
    except VidfilterError as error:
        raise ValueError(error) from error


class Models(Database):
    def model(self) -> StoredModel | None:
        """The library's model, unless nothing was ever scanned."""
        return next(iter(self._models("id = rule.model")), None)

    def model_before(self) -> StoredModel | None:
        before = "last_use AND id != rule.model ORDER BY last_use DESC LIMIT 1"
        return next(iter(self._models(before)), None)

    def stored_model(self, fingerprint: str) -> StoredModel | None:
        return next(iter(self._models("fingerprint = ?", fingerprint)), None)

    def models_named(self, name: str) -> list[StoredModel]:
        return self._models("name = ? ORDER BY last_use DESC", printable(name))

    def _models(self, condition: str, *values: str) -> list[StoredModel]:
        with self.reading() as db:
            query = f"SELECT id, name, fingerprint, {RULE} FROM models, rule WHERE {condition}"
            return [
                StoredModel(model, checked(name, str), fingerprint, stored_rule(*rule))
                for model, name, fingerprint, *rule in db.execute(query, values)
            ]

    def model_id(self, fingerprint: str) -> int | None:
        return self._value("SELECT id FROM models WHERE fingerprint = ?", fingerprint)

    def model_content(self, model: int) -> bytes | None:
        with self.reading():
            query = "SELECT content FROM model_contents WHERE model = ?"
            return checked(self._value(query, model), bytes | None)

    def vote(self) -> Vote:
        with self.reading():
            return stored_rule(1.0, self._value("SELECT vote FROM rule")).vote

    def reserve_model(self, model: Scorer) -> int:
        """The id under which to store a model's scores, whether or not it is ever the library's."""
        with self.writing() as db:
            fallback = fallback_of(model)
            row = model.fingerprint, printable(model.name), model.threshold, model.review_threshold
            return db.execute(
                """INSERT INTO models
                    (fingerprint, name, default_threshold, default_review_threshold, fallback)
                VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (fingerprint) DO UPDATE
                SET default_threshold = ?3, default_review_threshold = ?4, fallback = ?5
                RETURNING id""",
                (*row, fallback and self.reserve_model(fallback)),
            ).fetchone()[0]

    def renew_model(self, model: int, fingerprint: str) -> None:
        """A model has a new version, as after an upgrade. It keeps its thresholds."""
        with self.writing() as db:
            db.execute("UPDATE models SET fingerprint = ? WHERE id = ?", (fingerprint, model))
            db.execute("UPDATE scores SET outdated = 1 WHERE model = ?", (model,))

    def use_model(self, model: Scorer, content: bytes) -> int:
        """Make a model the library's, keep a copy of it, and return its id. See `set_rule`."""
        with self.writing() as db:
            stored = self.reserve_model(model)
            db.execute("UPDATE rule SET model = ?", (stored,))
            db.execute(
                """UPDATE models SET name = ?, last_use = (SELECT max(last_use) + 1 FROM models)
                WHERE id = ?""",
                (printable(model.name), stored),
            )
            db.execute("REPLACE INTO model_contents VALUES (?, ?)", (stored, content))
            db.execute(
                """DELETE FROM model_contents WHERE model NOT IN
                (SELECT id FROM models ORDER BY last_use DESC LIMIT ?)""",
                (_CONTENTS_KEPT,),
            )
        return stored

    def get_setting(self, name: Setting) -> int | None:
        with self.reading():
            value = self._value("SELECT value FROM settings WHERE name = ?", name)
            return checked(value, int | None)

    def set_setting(self, name: Setting, value: int) -> None:
        self._write("REPLACE INTO settings VALUES (?, ?)", name, value)
