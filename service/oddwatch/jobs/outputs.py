"""Files that a job writes when it is done."""

import os
from pathlib import Path

from oddwatch.errors import SettingsError


def check_writable(path: Path) -> None:
    """Refuse now what would otherwise fail after all the work."""
    if path.is_dir():
        raise SettingsError(f"{path} is a folder; name a file in it")
    if not path.parent.is_dir():
        raise SettingsError(f"{path} can't be written: there is no folder {path.parent}; make it first")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise SettingsError(f"{path} can't be written: permission denied; choose another place")
