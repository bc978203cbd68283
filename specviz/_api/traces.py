"""A whole run, as a script or a notebook wants it."""

import os
from html import escape
from pathlib import Path
from typing import Any

from specviz.exporting.report import report, rows
from specviz.replay.prose.wording import counted, describe_run, undirected
from specviz.replay.replay import Replay
from specviz.scene.core.colours import MARKS, colour
from specviz.trace import files, header
from specviz.trace.claims import Claim
from specviz.trace.events import Stopped


class Trace(header.RawTrace, frozen=True):
    """A whole run. `header` says what ran, and `events` say what happened."""

    @property
    def text(self) -> str:
        last = self.events[-1]
        return last.text if isinstance(last, Stopped) else ""

    def rows(self) -> list[dict[str, Any]]:
        """Return a row for each guess and for each of the target's own tokens, as pandas takes them."""
        return list(rows(Replay(self.header, self.events)))

    def report(self) -> dict[str, Any]:
        """Return what `specviz run --json` prints."""
        return report(Replay(self.header, self.events))

    def save(self, path: str | os.PathLike[str]) -> None:
        with Claim(Path(path)):
            files.write_trace(Path(path), self.header, self.events)

    def __repr__(self) -> str:
        return f"<specviz.Trace: {_summary(Replay(self.header, self.events))}>"

    def _repr_html_(self) -> str:
        replay = Replay(self.header, self.events)

        def chip(text: str, fate: str) -> str:
            background = colour(f"{fate}/24", dark=False)
            ink = colour("text", dark=False)
            style = f"background:{background};color:{ink};border-radius:3px"
            return f'<span title="{fate}" style="{style}">{escape(undirected(text))}</span>'

        text = "".join(chip(token.piece or "", token.fate) for token in replay.tokens)
        fates = dict.fromkeys(token.fate for token in replay.tokens)
        key = " ".join(chip(f" {MARKS[fate]} {fate} ", fate) for fate in fates)
        return (
            f"<div><b>{escape(_summary(replay))}</b>"
            f'<p style="white-space:pre-wrap;line-height:1.7">{text}</p><small>{key}</small></div>'
        )


def _summary(replay: Replay) -> str:
    metrics = replay.metrics
    gave = f"{counted(metrics.tokens, 'token')} in {counted(metrics.rounds, 'pass')}"
    return f"{describe_run(replay.header)}; {gave}"


def read_trace(path: str | os.PathLike[str]) -> Trace:
    """Open a trace. One that was cut off opens up to its last whole round, as `interrupted`."""
    opened = files.read_trace(path)
    return Trace(opened.header, opened.events)
