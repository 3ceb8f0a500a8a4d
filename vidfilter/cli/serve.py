"""vidfilter serve"""

import re
from importlib.util import find_spec
from typing import Annotated

import typer

from vidfilter.cli.common import (
    Also,
    Db,
    Jobs,
    Model,
    Parts,
    ReviewThreshold,
    Threshold,
    VoteOption,
    parse_age,
    say,
)
from vidfilter.errors import VidfilterError, install_advice

_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) *(?:([KMGT])(I?))?B?", re.ASCII)


def parse_size(text: str) -> int:
    if not (part := _SIZE.fullmatch(text.strip().upper())) or not float(part[1]):
        raise typer.BadParameter(f"{text!r} is not a size; write it as in 500MB or 2GB")
    return round(float(part[1]) * (1024 if part[3] else 1000) ** " KMGT".index(part[2] or " "))


def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. It speaks plain HTTP.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any.")] = 8484,
    keep: Annotated[
        str | None,
        typer.Option(
            metavar="AGE",
            help="Erase uploads after this time, such as 30d, as `forget --older-than` does."
            " Default: erase nothing.",
        ),
    ] = None,
    max_upload: Annotated[str, typer.Option(metavar="SIZE", help="The largest file.")] = "2GB",
    db: Db = None,
    model: Model = None,
    also: Also = None,
    threshold: Threshold = None,
    review_threshold: ReviewThreshold = None,
    vote: VoteOption = None,
    parts: Parts = None,
    jobs: Jobs = None,
) -> None:
    """Answer uploads over HTTP, and let a site moderate them.

    Models, thresholds and vote set the rule of a new library, and are refused if they differ from
    an existing one's. SIGTERM ends it with exit 0, once it has answered what it has accepted.
    """
    age, most_bytes = None if keep is None else parse_age(keep), parse_size(max_upload)
    if not all(map(find_spec, ("fastapi", "prometheus_client", "python_multipart", "uvicorn"))):
        raise VidfilterError(f"serve needs the extra of that name; {install_advice('serve')}")
    from vidfilter.fs.temporary import remove_abandoned_folders
    from vidfilter.library import Library, library_path
    from vidfilter.scan.library_rule import named_model, rule_note, rule_text
    from vidfilter.scan.scanner import UploadScanner
    from vidfilter.service import server
    from vidfilter.service.app import make_app
    from vidfilter.service.tokens import load_tokens

    named, db = named_model(model, parts), library_path(db)
    rule = {"threshold": threshold, "review_threshold": review_threshold, "vote": vote}
    with (
        server.listen(host, port) as listener,
        UploadScanner(db, jobs, model=named, also=also or None, **rule) as scanner,
    ):
        remove_abandoned_folders()
        with Library(db) as library:
            library.erase_unanswered()
            say(f"Model: {rule_text(library)}")
            say(f"Library: {db}")
            if note := rule_note(library):
                say(note)
        tokens = load_tokens(db)
        say(f"Tokens: {tokens.file or 'from the environment'}")
        app = make_app(db, scanner, tokens, most_bytes)
        server.run(app, listener, scanner, age, say)
