"""Where the app keeps things between launches, and the recent runs and sweeps among them."""

import contextlib
import os
import uuid
from datetime import datetime
from pathlib import Path

from platformdirs import user_data_path

from specviz.errors import SpecvizError
from specviz.trace.claims import Claim
from specviz.trace.files import SUFFIX
from specviz_app.ui.preferences import PreferencesFile

KEPT_RUNS = 30


class Storage:
    def __init__(self, home: Path | None = None) -> None:
        self._home = home or Path(os.environ.get("SPECVIZ_HOME") or user_data_path("specviz", False))
        self.log = self._home / "errors.log"
        self._runs = self._home / "runs"
        # Sweeps have their own folder, so that an afternoon's quick runs do not push out a night's sweep.
        self._sweeps = self._home / "sweeps"

    def preferences(self) -> PreferencesFile:
        return PreferencesFile(self._home)

    def recent_runs(self) -> list[Path]:
        return _autosaved(self._runs)

    def recent_sweeps(self) -> list[Path]:
        return _autosaved(self._sweeps)

    def new_run(self) -> tuple[Path, Claim]:
        return self._new(self._runs)

    def new_sweep(self) -> tuple[Path, Claim]:
        return self._new(self._sweeps)

    def claim(self, path: Path) -> Claim:
        autosaved = path.parent in (self._runs, self._sweeps)
        return Claim(path, self._home / "locks" if autosaved else None)

    def _new(self, folder: Path) -> tuple[Path, Claim]:
        """Remove the oldest files, and return a new path that no window removes while the claim lasts.

        If the folder cannot be used, the error comes later, when the file is written.
        """
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            # By their last change: a run that was paused for long has an old name.
            latest = sorted(_autosaved(folder), key=lambda path: path.stat().st_mtime_ns, reverse=True)
            for old in latest[KEPT_RUNS - 1 :]:
                with contextlib.suppress(SpecvizError, OSError), self.claim(old):
                    old.unlink()
        stamp = datetime.now().strftime("%Y-%m-%d %H.%M.%S.%f")[:-3]
        path = folder / f"{stamp} {uuid.uuid4().hex[:4]}{SUFFIX}"
        return path, self.claim(path)


def _autosaved(folder: Path) -> list[Path]:
    """List the autosaved files, newest first, without any that a user put beside them."""
    return sorted(folder.glob(f"????-??-?? ??.??.??.??? ????{SUFFIX}"), reverse=True)
