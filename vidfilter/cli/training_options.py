"""What `train` and `evaluate` share: their options, their progress display and their set-up."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vidfilter.cli.common import named_path, progress_bar, say
from vidfilter.errors import LibraryError, VidfilterError

if TYPE_CHECKING:
    from rich.progress import Progress

    from vidfilter.extractors.embedding import Embedder
    from vidfilter.features import EncoderSettings
    from vidfilter.training.reader import ExampleReader

ENCODER_NAMES = "bow, bossa, bossanova, fisher, bossanova+fisher, hbow or siglip2"
CHOOSE = "cv"

Positive = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="DIR", parser=named_path, help="Videos or images of what to find. May be repeated."
    ),
]
Negative = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="DIR", parser=named_path, help="Videos or images of anything else. May be repeated."
    ),
]
GroupRegex = Annotated[
    str | None,
    typer.Option(
        metavar="REGEX",
        help="Files whose names give the same match come from one source, and stay in one fold."
        r" With brackets, only those parts count: '^(.*)_part\d+' joins a_part1.mp4 and"
        " a_part2.mp4. An expression with a / is searched in the whole path.",
    ),
]
NoCache = Annotated[
    bool, typer.Option("--no-cache", help="Neither use the cache nor leave anything in it.")
]

# Each field of EncoderSettings but the encoder itself: its type, its placeholder and its help.
SETTINGS: dict[str, tuple[type, str | None, str]] = {
    "descriptor": (str, "NAME", "huesift, sift or opponentsift. Default: huesift."),
    "scales": (int, "N", "1 to 12 patch sizes, from 16 pixels up by a factor of 1.2. Default: 1."),
    "step": (
        int,
        "PIXELS",
        "Between the smallest patches, 2 to 64. Default: 6 for one scale, else half a patch.",
    ),
    "root_sift": (bool, None, "Take square roots of SIFT. Default: on."),
    "hue_weight": (
        float,
        "W",
        "The length of HueSIFT's colour part beside SIFT's 1, from 0 to 10. It is worth tuning."
        " Default: 0.25.",
    ),
    "mirror": (
        bool,
        None,
        "Also pool each frame's mirror image, so that both get the same vector. It takes twice as"
        " long. Default: off.",
    ),
    "pca": (int, "N", "Reduce descriptors to this many principal components."),
    "pyramid": (
        int,
        "CELLS",
        "Spatial cells: 1, 8 (1x1, 2x2 and three horizontal bands) or 21 (1x1, 2x2 and 4x4)."
        " Default: 1.",
    ),
    "level_weight": (
        float,
        "W",
        "The weight of each pyramid level beside the one before, 0.01 to 100. Default: 1.",
    ),
    "words": (int, "M", "Codewords, 1 to 16,384. Default: 256."),
    "bins": (int, "B", "Distance bins for each codeword, 1 to 64. Default: 10."),
    "neighbors": (int, "K", "Codewords that share a descriptor, 1 to 64. Default: 10."),
    "lambda_min": (float, "L", "Where the bins start, from 0 to 100 sigmas. Default: 0."),
    "lambda_max": (float, "L", "Where they end. Default: 3."),
    "count_weight": (
        str,
        "S",
        f"BossaNova's s, from 0 to 1,000, or {CHOOSE} to cross-validate it among 0.001, 0.01, 0.1,"
        " 1 and 10. Default: 0.001.",
    ),
    "weighted": (bool, None, "BossaNova's weighting of the counts; off is s = 1. Default: on."),
    "soft": (bool, None, "BossaNova's soft assignment; off is one neighbour. Default: on."),
    "power_norm": (bool, None, "BossaNova's square root and L2 norm. Default: on."),
    "block_norm": (
        str,
        "NAME",
        "Without that norm, L1 by parts (all histograms together) or by codewords (each alone)."
        " Default: parts.",
    ),
    "root_bow": (bool, None, "Take square roots in bow and hbow. Default: off."),
    "gaussians": (int, "K", "Gaussians of the Fisher vector, 1 to 1,024. Default: 256."),
    "combination": (
        str,
        "NAME",
        "For bossanova+fisher: kernels, a weighted sum of a Gaussian and a linear kernel, or"
        " concatenate, one linear kernel on both vectors. Default: kernels.",
    ),
    "bossanova_weight": (
        float,
        "W",
        "BossaNova's share of that combination, 0.01 to 0.99. Default: 0.5.",
    ),
}


def with_setting_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each setting. It gets those that were used, as `choices`."""

    @functools.wraps(command)
    def wrapper(**options: Any) -> None:
        given = {name: options.pop(name) for name in SETTINGS}
        command(**options, choices={name: given[name] for name in given if given[name] is not None})

    own = inspect.signature(command).parameters
    parameters = [parameter for name, parameter in own.items() if name != "choices"]
    for name, (kind, metavar, text) in SETTINGS.items():
        option = typer.Option(metavar=metavar, help=text, show_default=False)
        parameters.append(
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[kind | None, option],
            )
        )
    vars(wrapper)["__signature__"] = inspect.Signature(parameters)
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse_settings(
    encoders: Iterable[str], choices: Mapping[str, Any]
) -> tuple[dict[str, "EncoderSettings | Embedder"], bool]:
    """Each encoder's settings by its name, and whether s is to be chosen by cross-validation."""
    from vidfilter.extractors.embedding import EMBEDDER
    from vidfilter.features.settings import ENCODERS, EncoderSettings

    values: dict[str, Any] = {
        name: value.lower() if isinstance(value, str) else value for name, value in choices.items()
    }
    choose = values.get("count_weight") == CHOOSE
    if "count_weight" in values:
        try:
            # Each s tried is scaled from these float16 vectors, where a small s would lose digits.
            values["count_weight"] = 1.0 if choose else float(values["count_weight"])
        except ValueError:
            raise VidfilterError(f"--count-weight must be a number or {CHOOSE}") from None
    names = [name.lower() for name in encoders]
    if unknown := [name for name in names if name not in (*ENCODERS, EMBEDDER.name)]:
        raise VidfilterError(f"--encoder must be one of {ENCODER_NAMES}, not {unknown[0]!r}")
    try:
        settings = {n: EncoderSettings(encoder=n, **values) for n in names if n in ENCODERS}
    except ValueError as error:
        first, _, rest = str(error).partition(" ")
        raise VidfilterError(f"{flag(first) if first in SETTINGS else first} {rest}") from error
    if choose and not any("bossanova" in name and settings[name].weighted for name in settings):
        raise VidfilterError(f"--count-weight {CHOOSE} needs a weighted BossaNova encoder")
    return {name: settings.get(name, EMBEDDER) for name in names}, choose


def _track(bar: "Progress", items: Iterable[Any], total: int, description: str) -> Iterator[Any]:
    """As `bar.track`, but the row goes when it is done."""
    task = bar.add_task(description, total=total)
    yield from bar.track(items, total, task_id=task)
    bar.remove_task(task)


@contextmanager
def open_reader(
    *, max_shot: float, jobs: int | None = None, no_cache: bool = False, db: Path | None = None
) -> Iterator["ExampleReader"]:
    """A reader that shows its progress, with this process held to `jobs` cores too."""
    import sklearn  # noqa: F401 (the limit holds only for libraries that are loaded)
    from threadpoolctl import threadpool_limits

    from vidfilter.library import Library, library_path
    from vidfilter.training.cache import open_cache
    from vidfilter.training.reader import ExampleReader
    from vidfilter.workers.local import usable_cores

    cores = jobs or usable_cores()
    with ExitStack() as stack:
        library = None
        try:
            if db or os.path.exists(library_path()):
                library = stack.enter_context(Library(db, read_only=True))
        except LibraryError as error:
            if db:
                raise
            say(f"Going on without the library: {error}")
        cache = stack.enter_context(open_cache(keep=not no_cache, note=say))
        bar = stack.enter_context(progress_bar())
        bar.add_task("Working", total=None)
        track = functools.partial(_track, bar)
        stack.enter_context(threadpool_limits(jobs and min(cores, usable_cores())))
        try:
            with closing(ExampleReader(cache, library, max_shot, cores, say, track)) as reader:
                yield reader
        except MemoryError as error:
            raise VidfilterError(
                "out of memory; make the vectors shorter or the keyframes fewer"
            ) from error
