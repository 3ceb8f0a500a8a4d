"""The commands, flags and Python names that the installed vidfilter offers."""

import inspect
from typing import Literal, get_args, get_origin

import typer

import vidfilter
import vidfilter.features
from vidfilter.cli import app


def public_surface():
    group = typer.main.get_command(app)
    commands = {"vidfilter": group, **group.commands}
    return {
        "flags": {name: _flags(command) for name, command in commands.items()},
        "names": {
            f"{module.__name__}.{name}{suffix}": parameters
            for module in (vidfilter, vidfilter.features)
            for name in module.__all__
            for suffix, parameters in _members(getattr(module, name))
        },
    }


def _flags(command):
    """Each flag, and each fixed choice as `parameter=choice`."""
    flags = [flag for one in command.params for flag in one.opts + one.secondary_opts]
    hints = _hints(command.callback) if command.callback else {}
    choices = [f"{name}={word}" for name, hint in hints.items() for word in _choices(hint)]
    return sorted([flag for flag in flags if flag.startswith("-")] + choices)


def _hints(function):
    return {name: one.annotation for name, one in inspect.signature(function).parameters.items()}


def _choices(hint):
    if get_origin(hint) is Literal:
        return get_args(hint)
    return [word for part in get_args(hint) for word in _choices(part)]


def _members(value):
    yield "", _parameters(value)
    if inspect.isclass(value):
        for name in sorted(name for name in vars(value) if not name.startswith("_")):
            yield f".{name}", _parameters(getattr(value, name))


def _parameters(value):
    """As in a signature, with `*` before each that can be given by keyword alone."""
    try:
        parameters = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return []
    return [
        "*" * (one.kind == one.KEYWORD_ONLY)
        + one.name
        + ("" if one.default is one.empty else f"={one.default!r}")
        for one in parameters
    ]
