"""Where the app keeps things between launches, and the recent runs among them."""

import contextlib
import os
import uuid
from datetime import datetime
from pathlib import Path

from platformdirs import user_data_path

from specviz.errors import SpecvizError
from specviz.trace.claims import Claim
from specviz.trace.files import SUFFIX
from specviz_app.shell.preferences import PreferencesFile

KEPT_RUNS = 30


class Storage:
    def __init__(self, home: Path | None = None) -> None:
        self._home = home or Path(os.environ.get("SPECVIZ_HOME") or user_data_path("specviz", False))
        self.log = self._home / "errors.log"
        self._runs = self._home / "runs"

    def preferences(self) -> PreferencesFile:
        return PreferencesFile(self._home)

    def recent_runs(self) -> list[Path]:
        """Autosaved runs, newest first. The pattern leaves out anything that a user put beside them."""
        return sorted(self._runs.glob(f"????-??-?? ??.??.??.??? ????{SUFFIX}"), reverse=True)

    def new_run(self) -> tuple[Path, Claim]:
        """A path that no window removes while the claim lasts. A failure here shows when it is written."""
        with contextlib.suppress(OSError):
            self._runs.mkdir(parents=True, exist_ok=True)
            # By their last change: a run that was paused for long has an old name.
            latest = sorted(self.recent_runs(), key=lambda path: path.stat().st_mtime_ns, reverse=True)
            for old in latest[KEPT_RUNS - 1 :]:
                with contextlib.suppress(SpecvizError, OSError), self._claim(old):
                    old.unlink()
        stamp = datetime.now().strftime("%Y-%m-%d %H.%M.%S.%f")[:-3]
        path = self._runs / f"{stamp} {uuid.uuid4().hex[:4]}{SUFFIX}"
        return path, self._claim(path)

    def _claim(self, path: Path) -> Claim:
        return Claim(path, self._home / "locks")
