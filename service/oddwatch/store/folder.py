"""The data folder: one service at a time, and readable by its owner alone."""

import secrets
import shutil
from pathlib import Path

import filelock

from oddwatch.errors import SettingsError


def write_whole(path: Path, content: bytes) -> None:
    """Write a private file so that a crash leaves the old one or the new one."""
    partial = path.with_suffix(".partial")
    try:
        partial.touch(mode=0o600)
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class DataFolder:
    """Held from construction until `close`. The system frees the lock of a service that is killed."""

    def __init__(self, path: Path) -> None:
        self.database = path / "oddwatch.db"
        self.media = path / "media"
        self.samples = path / "learning" / "samples"
        self.versions = path / "learning" / "versions"
        self.jobs = path / "learning" / "jobs"
        self.scratch = path / "oddwatch-scratch"
        self.token_file = path / "token"
        self._lock = filelock.FileLock(path / "lock", blocking=False, thread_local=False)
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock.acquire()
            shutil.rmtree(self.scratch, ignore_errors=True)
            for folder in self.media, self.scratch, path / "learning", self.samples, self.versions, self.jobs:
                folder.mkdir(mode=0o700, exist_ok=True)
            self.database.touch(mode=0o600)
            self.database.chmod(0o600)  # It holds camera passwords, and may have come from a backup.
        except filelock.Timeout:
            raise SettingsError(
                f"another oddwatch service is using the data folder {path}; stop it, or give this one --data"
            ) from None
        except OSError as error:
            self.close()
            raise SettingsError(
                f"the data folder {path} can't be used: {error.strerror}; name another with --data"
            ) from None

    def token(self) -> str:
        """The admin token for when none is set, made on first use."""
        try:
            kept = self.token_file.read_text().strip() if self.token_file.exists() else ""
            if kept:
                return kept
            made = secrets.token_urlsafe(32)
            write_whole(self.token_file, made.encode())
        except OSError as error:
            raise SettingsError(f"{self.token_file}: {error.strerror}; set ODDWATCH_TOKEN instead") from None
        return made

    def close(self) -> None:
        self._lock.release()
