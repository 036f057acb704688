"""The `oddwatch` program."""

import importlib
import pkgutil

import typer

from oddwatch.cli import commands
from oddwatch.errors import OddwatchError

# Tracebacks stay plain: the decorated ones print local variables, and those can hold a camera's password.
app = typer.Typer(
    help="Learn what is normal on a camera, then say what is not, where and why.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    add_completion=False,
)
for command in pkgutil.iter_modules(commands.__path__):
    app.command()(getattr(importlib.import_module(f"{commands.__name__}.{command.name}"), command.name))


@app.callback()
def _group() -> None:
    pass


def main() -> None:
    try:
        app()
    except OddwatchError as error:
        raise SystemExit(f"oddwatch: {error}") from None
