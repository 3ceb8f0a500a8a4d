"""vidfilter train --from-reviews"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from vidfilter.cli.common import progress_bar, say
from vidfilter.text import counted, printable

if TYPE_CHECKING:
    from vidfilter.operations.learning import Proposal


def train_from_reviews(
    db: Path | None, output: Path, encoder: str | None, *, alone: bool, jobs: int | None
) -> None:
    import sklearn  # noqa: F401 (the limit holds only for libraries that are loaded)
    from threadpoolctl import threadpool_limits

    from vidfilter.library import Library
    from vidfilter.operations.learning import learn_from_reviews
    from vidfilter.scorers.model_file import write_model

    with Library(db) as library, progress_bar() as bar, threadpool_limits(jobs):
        bar.add_task("Learning", total=None)
        proposal = learn_from_reviews(library, name=output.name, encoder=encoder, alone=alone)
    write_model(proposal.model, output)
    _compare(proposal)

    rescore = ["vidfilter", "rescore", *(["--db", str(db)] if db else [])]
    file = "./starter" if output == Path("starter") else str(output)
    say(f"Wrote {output}. The library still uses {proposal.current_name}.")
    say(f"To adopt the new model: {shlex.join([*rescore, '--model', file])}")
    say(f"To go back afterwards:  {shlex.join([*rescore, '--back'])}")


def _compare(proposal: "Proposal") -> None:
    new = proposal.new
    print(
        f"Learnt from {counted(proposal.keyframes, 'keyframe')} of {new.explicit:,} explicit and"
        f" {new.safe:,} safe files, judged here by the vote '{proposal.rule.vote}'.\n"
        f"{proposal.method}\n"
    )
    rows = [("Model", "Threshold", "Misses", "False alarms")]
    for name, rule, mistakes in (
        (f"new: {proposal.model.name} (cross-validated)", proposal.rule, new),
        (f"current: {proposal.current_name}", proposal.current_rule, proposal.current),
    ):
        misses = f"{mistakes.misses:,} of {mistakes.explicit:,}"
        false_alarms = f"{mistakes.false_alarms:,} of {mistakes.safe:,}"
        rows.append((printable(name), f"{rule.threshold:g}", misses, false_alarms))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    print("\nA miss is an explicit file that is not flagged; a false alarm is a safe one that is.")
    for caveat in proposal.caveats:
        print(caveat)
