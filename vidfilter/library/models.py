"""The models that a library was scored with, its rule, and its other settings."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, NamedTuple

from vidfilter.errors import VidfilterError
from vidfilter.library.database import Database, checked
from vidfilter.rules import Rule, Vote
from vidfilter.scorers.protocol import Scorer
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

    def second_opinions(self) -> list[StoredModel]:
        """Those in force. One that is listed rests while it is itself the library's model."""
        listed = "id IN (SELECT model FROM second_opinions)"
        return self._models(f"{listed} AND id != rule.model ORDER BY name, id")

    def listed_second_opinions(self) -> dict[StoredModel, bool]:
        """With any that rests, and for each whether the library's model brought it along."""
        listed = "id IN (SELECT model FROM second_opinions WHERE is_brought = ?)"
        return {one: brought for brought in (False, True) for one in self._models(listed, brought)}

    def stored_model(self, fingerprint: str) -> StoredModel | None:
        return next(iter(self._models("fingerprint = ?", fingerprint)), None)

    def models_named(self, name: str) -> list[StoredModel]:
        return self._models("name = ? ORDER BY last_use DESC", printable(name))

    def _models(self, condition: str, *values: object) -> list[StoredModel]:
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
            return db.execute(
                """INSERT INTO models
                    (fingerprint, name, default_threshold, default_review_threshold)
                VALUES (?1, ?2, ?3, ?4) ON CONFLICT (fingerprint) DO UPDATE
                SET default_threshold = ?3, default_review_threshold = ?4 RETURNING id""",
                (model.fingerprint, printable(model.name), model.threshold, model.review_threshold),
            ).fetchone()[0]

    def renew_model(self, model: int, fingerprint: str) -> None:
        """A model has a new version, as after an upgrade. It keeps its thresholds."""
        with self.writing() as db:
            db.execute("UPDATE models SET fingerprint = ? WHERE id = ?", (fingerprint, model))
            db.execute("UPDATE scores SET outdated = 1 WHERE model = ?", (model,))

    def keep_model(self, model: Scorer, content: bytes) -> int:
        """Store a copy of a model, under its present name, and return its id."""
        with self.writing() as db:
            stored = self.reserve_model(model)
            db.execute("UPDATE models SET name = ? WHERE id = ?", (printable(model.name), stored))
            db.execute("REPLACE INTO model_contents VALUES (?, ?)", (stored, content))
        return stored

    def use_models(self, model: int, second_opinions: Mapping[int, bool]) -> None:
        """Make kept models the library's. See `listed_second_opinions`, and then `set_rule`."""
        with self.writing() as db:
            before = {one.id for one in self.second_opinions()}
            db.execute("UPDATE rule SET model = ?", (model,))
            db.execute(
                "UPDATE models SET last_use = (SELECT max(last_use) + 1 FROM models) WHERE id = ?",
                (model,),
            )
            db.execute("DELETE FROM second_opinions")
            db.executemany("INSERT INTO second_opinions VALUES (?, ?)", second_opinions.items())
            db.execute(
                """DELETE FROM model_contents WHERE model NOT IN (SELECT model FROM second_opinions)
                AND model NOT IN (SELECT id FROM models ORDER BY last_use DESC LIMIT ?)""",
                (_CONTENTS_KEPT,),
            )
            now = second_opinions.keys() - {model}
            for table in ("false_alarms", "findings"):
                db.executemany(f"DELETE FROM {table} WHERE model = ?", zip(before - now))
            if now != before:
                affected = "readings" if now - before else "doubts"
                self._touched.opinions.update(self._column(f"SELECT sha256 FROM {affected}"))

    def get_setting(self, name: Setting) -> int | None:
        with self.reading():
            value = self._value("SELECT value FROM settings WHERE name = ?", name)
            return checked(value, int | None)

    def set_setting(self, name: Setting, value: int) -> None:
        self._write("REPLACE INTO settings VALUES (?, ?)", name, value)
