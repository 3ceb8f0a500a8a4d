"""Write commands.md from the program's own help: python docs/make_commands.py

What --help prints differs between versions of Typer and Click, and so do their classes and their
parameters' types. So this reads only the attributes that all share, and our own annotations.
"""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer

from vidfilter.cli import app

PAGE = Path(__file__).with_name("commands.md")
HEAD = """\
# Commands

<!-- Written by make_commands.py from the help texts in vidfilter/cli/. Change those. -->

`vidfilter COMMAND --help` prints the same, and `vidfilter --version` the version. See also
[the exit codes](concepts.md#exit-codes), and [the window](gui.md) for `vidfilter-gui`.
"""
# An option, an environment variable, a class of the starter, a file's name, or a quoted example.
_LITERAL = re.compile(
    r"`[^`]*`|(?<!\w)'[^']+'(?!\w)|--[a-z-]+|[A-Z]+_[A-Z_,]*[A-Z]"
    r"|[\w*/-]+\.(?:json|ndjson|parquet|onnx|safetensors|mp4|png|txt|zip|db)[\w./]*(?<!\.)"
)


def commands(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each command with its full name, such as "models add"."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def markdown(text: str) -> str:
    return _LITERAL.sub(lambda match: f"`{match[0].strip('`')}`", " ".join(text.split()))


def is_option(parameter: Any) -> bool:
    return parameter.opts[0].startswith("-")


def choices(annotation: Any) -> tuple[str, ...]:
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(word for part in get_args(annotation) for word in choices(part))


def spelling(command: Any, parameter: Any) -> str:
    """As in "-o, --output FILE"."""
    annotation = inspect.signature(command.callback).parameters[parameter.name].annotation
    value = "|".join(choices(annotation)) or parameter.metavar
    if not is_option(parameter):
        return value + "..." * (parameter.nargs == -1)
    names = ", ".join(sorted(parameter.opts, key=len) + parameter.secondary_opts)
    return f"{names} {value}" if value else names


def meaning(parameter: Any) -> str:
    text, default = parameter.help, parameter.default
    if default is True:
        text += " Default: on."
    elif default and isinstance(default, str | int | float):
        text += f" Default: {default if isinstance(default, str) else f'{default:g}'}."
    return markdown(text)


def usage(name: str, command: Any) -> str:
    words = ["vidfilter", name]
    for parameter in command.params:
        if parameter.required:
            words.append(re.sub(r", \S+", "", spelling(command, parameter)))
        elif not is_option(parameter):
            words.append(f"[{spelling(command, parameter)}]")
    if any(is_option(one) and not one.required for one in command.params):
        words.append("[OPTIONS]")
    return " ".join(words)


def section(name: str, command: Any, first_use: dict[str, str]) -> Iterator[str]:
    """Its paragraphs. An option that an earlier command has explained is only named."""
    yield f"## {name}"
    yield f"`{usage(name, command)}`"
    yield from map(markdown, re.split(r"\n\s*\n", command.help))
    rows: list[str] = []
    shared: dict[str, list[str]] = {}
    for parameter in command.params:
        cells = f"`{spelling(command, parameter)}`", meaning(parameter)
        row = "| {} | {} |".format(*(cell.replace("|", r"\|") for cell in cells))
        if is_option(parameter) and (owner := first_use.setdefault(row, name)) != name:
            shared.setdefault(owner, []).append(f"`{max(parameter.opts, key=len)}`")
        else:
            rows.append(row)
    if rows:
        yield "\n".join(["| Argument or option | Meaning |", "|---|---|", *rows])
    if shared:
        groups = (
            f"{', '.join(flags)}, as [{owner}](#{owner.replace(' ', '-')}) does"
            for owner, flags in shared.items()
        )
        yield f"It also takes {'; and '.join(groups)}."


def page() -> str:
    first_use: dict[str, str] = {}
    paragraphs = [HEAD.rstrip()]
    for name, command in commands(typer.main.get_command(app)):
        paragraphs += section(name, command, first_use)
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
