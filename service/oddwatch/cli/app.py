"""The `oddwatch` program."""

import errno
import importlib
import pkgutil
from typing import Any

import typer
from typer.core import TyperCommand

from oddwatch.cli import commands
from oddwatch.errors import OddwatchError


class _Command(TyperCommand):
    """Refuses extra arguments without repeating them, since one may be a URL with a password."""

    allow_extra_args = True

    def invoke(self, ctx: Any) -> Any:
        if ctx.args:
            ctx.fail(f"Got {len(ctx.args)} more arguments than the command takes.")
        return super().invoke(ctx)


# Tracebacks stay plain: the decorated ones print local variables, and those can hold a camera's password.
app = typer.Typer(
    help="Learn what is normal on a camera, then say what is not, where and why.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    add_completion=False,
)
for command in pkgutil.iter_modules(commands.__path__):
    module = importlib.import_module(f"{commands.__name__}.{command.name}")
    app.command(cls=_Command)(getattr(module, command.name))


@app.callback()
def _group() -> None:
    pass


def main() -> None:
    try:
        app()
    except OddwatchError as error:
        raise SystemExit(f"oddwatch: {error}") from None
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise SystemExit("oddwatch: no space is left where the output goes") from None
