"""What the app keeps between launches: preferences, and the recent runs."""

import contextlib
import os
import uuid
from datetime import datetime
from pathlib import Path

import msgspec
from platformdirs import user_data_path

from specviz.trace.files import SUFFIX, write_atomically
from specviz.trace.settings import Settings

KEPT_RUNS = 30


class LaneChoice(msgspec.Struct, frozen=True):
    """The settings in which lanes differ, under the same names."""

    draft: str
    k: int
    rule: str
    min_confidence: float = 0.0


class Preferences(msgspec.Struct, kw_only=True):
    version: int = 1
    settings: Settings | None = None
    theme: str = "system"
    pace: float = 1.0
    logits: bool = False
    geometry: bytes = b""
    folder: str = ""
    """Where the last trace was opened or saved."""
    motion: bool = True
    hidden_views: list[str] = []
    lanes: list[LaneChoice] = []
    bookmarks: dict[str, list[int]] = {}


class Storage:
    def __init__(self, home: Path | None = None) -> None:
        self._home = home or Path(os.environ.get("SPECVIZ_HOME") or user_data_path("specviz", False))
        self._file = self._home / "preferences.json"
        self.log = self._home / "errors.log"
        self._runs = self._home / "runs"

    def load_preferences(self) -> tuple[Preferences, str | None]:
        """The preferences, and a message if they could not be read."""
        try:
            return msgspec.json.decode(self._file.read_text(encoding="utf-8-sig"), type=Preferences), None
        except OSError:
            return Preferences(), None
        except (msgspec.MsgspecError, ValueError, RecursionError):
            aside = self._file.with_suffix(".damaged")
            with contextlib.suppress(OSError):
                self._file.replace(aside)
            return Preferences(), f"Your saved settings are damaged, so these are the defaults. See {aside}."

    def save_preferences(self, preferences: Preferences) -> None:
        with contextlib.suppress(OSError):
            self._home.mkdir(parents=True, exist_ok=True)
        write_atomically(self._file, [msgspec.json.format(msgspec.json.encode(preferences))])

    def recent_runs(self) -> list[Path]:
        """Autosaved runs, newest first. The pattern leaves out anything that a user put beside them."""
        return sorted(self._runs.glob(f"????-??-?? ??.??.??.??? ????{SUFFIX}"), reverse=True)

    def new_run_path(self) -> Path:
        """Also removes the oldest runs. A failure here shows when the run is written."""
        with contextlib.suppress(OSError):
            self._runs.mkdir(parents=True, exist_ok=True)
            for old in self.recent_runs()[KEPT_RUNS - 1 :]:
                old.unlink()
        stamp = datetime.now().strftime("%Y-%m-%d %H.%M.%S.%f")[:-3]
        return self._runs / f"{stamp} {uuid.uuid4().hex[:4]}{SUFFIX}"
