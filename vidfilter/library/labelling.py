"""Which model and rule label the library's videos."""

from vidfilter.library.database import Library, checked
from vidfilter.library.recording import label_with
from vidfilter.library.settings import get_setting, set_setting
from vidfilter.rules import Rule

_RULE = "threshold, vote, review_threshold"
_SCORED = "EXISTS (SELECT 1 FROM scores WHERE video = readings.id AND scores.model = :model)"


def relabel(
    library: Library, model: int, rule: Rule, other_version: int | None = None
) -> tuple[int, int]:
    """Label by a model all content that has its scores, and note the rules that this replaces.

    Content without them is labelled by the model's `other_version`, if it has that one's scores.
    Of the files and items that have keyframes, returns how many it labels and how many it does not.
    """
    with library.writing() as db:
        db.execute(  # the commonest rule comes last, and so stays
            f"""INSERT OR REPLACE INTO former_rules SELECT model, {_RULE} FROM videos
            GROUP BY model, {_RULE} ORDER BY count(*), max(id)"""
        )
        db.execute(
            """INSERT OR IGNORE INTO scores (video, model, scores) SELECT id, ?, x''
            FROM videos WHERE NOT EXISTS (SELECT 1 FROM keyframes WHERE video = videos.id)""",
            (model,),
        )
        for version in (model,) if other_version is None else (model, other_version):
            _label_scored(library, version, rule, preferred=model)
        labelled, total = db.execute(
            """SELECT total(model IN (?, ?)), count(*) FROM places JOIN videos USING (sha256)
            WHERE failure IS NULL AND EXISTS (SELECT 1 FROM keyframes WHERE video = videos.id)""",
            (model, other_version),
        ).fetchone()
    return int(labelled), total - int(labelled)


def _label_scored(library: Library, model: int, rule: Rule, *, preferred: int) -> None:
    """Label by a model the content that has its scores, unless `preferred` labels it."""
    values = {"model": model, "preferred": preferred}
    with library.writing() as db:
        db.execute(
            f"""UPDATE readings SET model = :model
            WHERE is_current AND model != :preferred AND {_SCORED}""",
            values,
        )
        earlier = db.execute(
            f"""SELECT readings.id FROM readings JOIN videos USING (sha256)
            WHERE NOT readings.is_current AND videos.model NOT IN (:model, :preferred) AND {_SCORED}
            ORDER BY readings.fast DESC, readings.id""",
            values,
        )
        for (reading_id,) in earlier.fetchall():
            label_with(library, reading_id, model, rule)
        change_rule(library, model, rule)


def change_rule(library: Library, model: int, rule: Rule) -> None:
    """Make a rule the library's, and apply it to all that the model labels. Scans follow it."""
    with library.writing() as db:
        db.execute("UPDATE models SET threshold_chosen = ? WHERE id = ?", (rule.threshold, model))
        db.execute(
            "UPDATE readings SET threshold = ?, vote = ? WHERE model = ?",
            (rule.threshold, rule.vote, model),
        )
        db.execute(  # for going back after a scan, which replaces the model without a note
            "INSERT OR REPLACE INTO former_rules (model, threshold, vote) VALUES (?, ?, ?)",
            (model, rule.threshold, rule.vote),
        )
        set_setting(library, "vote", rule.vote)
        change_review_threshold(library, model, rule.review_threshold)


def change_review_threshold(library: Library, model: int, threshold: float | None) -> None:
    """As `change_rule`, for the review threshold alone."""
    with library.writing() as db:
        for table, key in (("models", "id"), ("readings", "model"), ("former_rules", "model")):
            db.execute(
                f"""UPDATE {table} SET review_threshold = :new
                WHERE {key} = :model AND review_threshold IS NOT :new""",
                {"new": threshold, "model": model},
            )
        set_setting(library, "rule_changes", (get_setting(library, "rule_changes") or 0) + 1)


def chosen_thresholds(
    library: Library, fingerprint: str, name: str | None
) -> tuple[float | None, float | None]:
    """The threshold and review threshold last chosen for a model, else for one of this `name`."""
    with library.reading() as db:
        row = db.execute(
            """SELECT threshold_chosen, review_threshold FROM models
            WHERE coalesce(threshold_chosen, review_threshold) IS NOT NULL
                AND (fingerprint = :fingerprint OR name = :name)
            ORDER BY fingerprint = :fingerprint DESC, last_use DESC""",
            {"fingerprint": fingerprint, "name": name},
        ).fetchone()
        threshold, review_threshold = (checked(one, float | None) for one in row or (None, None))
        return threshold, review_threshold


def commonest_rule(library: Library, model: int | None) -> Rule | None:
    """The commonest rule among the videos that a model labels, or else labelled last."""
    with library.reading() as db:
        rows = db.execute(
            f"""SELECT {_RULE} FROM videos WHERE model = ?
            GROUP BY {_RULE} ORDER BY count(*) DESC, max(id) DESC LIMIT 1""",
            (model,),
        ).fetchall()
        rows += db.execute(f"SELECT {_RULE} FROM former_rules WHERE model = ?", (model,))
        return Rule(*rows[0]) if rows else None
