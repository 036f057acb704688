"""The `oddwatch` command, run in this process."""

import contextlib
import io
import sys
from typing import NamedTuple
from unittest import mock

import pytest

from oddwatch.cli.app import main


class Ran(NamedTuple):
    status: int | str
    """0, or the message with which the command failed."""
    output: str
    notes: str


def oddwatch(*arguments):
    output, notes = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["oddwatch", *map(str, arguments)]),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(notes),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    return Ran(ending.value.code, output.getvalue(), notes.getvalue())
