"""What the commands print. Results go to stdout; progress and messages go to stderr."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from specviz import progress
from specviz.exporting.report import report
from specviz.replay.prose.wording import counted, duration_text, ran_on, undirected, visible
from specviz.replay.replay import Replay
from specviz.replay.rounds import round_state
from specviz.replay.speed import HOST_BOUND, range_text, speed
from specviz.trace.settings import draft_shape
from specviz_app.cli.streams import abandon

if TYPE_CHECKING:
    from specviz.engines.base import CheckedLanes

_MARKS = {"accepted": "✓", "rejected": "✕", "unjudged": "–", "correction": "↻", "bonus": "+", "plain": ""}


def inert(text: str) -> str:
    """Spell out control characters, so that a model's text cannot drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda match: visible(match[0]), undirected(text))


def tell(message: str) -> None:
    try:
        print(inert(message), file=sys.stderr)
    except OSError:
        # The work matters more than word of it.
        abandon(sys.stderr)


def announce_downloads(lanes: "CheckedLanes") -> None:
    """Say how much there is to download before any of it is."""
    for name, size in lanes.downloads().items():
        tell(f"{name} is a download of {progress.size_text(size)}. Ctrl+C cancels.")


@contextmanager
def progress_line() -> Iterator[progress.Report]:
    """One line that updates in place on a terminal, and goes when the work is done."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _LoggedProgress()
        return
    columns = (TextColumn("{task.description}", markup=False), BarColumn())
    with Progress(*columns, console=console, transient=True, refresh_per_second=2) as bar:
        task = bar.add_task("", total=None)
        yield lambda update: bar.update(
            task, description=inert(update.message), completed=update.done, total=update.total or 1
        )


class _LoggedProgress:
    """For a log file: a line for each tenth of a long job, and nothing else."""

    def __init__(self) -> None:
        self._last: tuple[int, int] | None = None

    def __call__(self, update: progress.Progress) -> None:
        if (
            update.log
            and update.total
            and (mark := (update.total, 10 * update.done // update.total)) != self._last
        ):
            self._last = mark
            tell(update.message)


def print_json(replay: Replay, warnings: Sequence[str] = ()) -> None:
    """`warnings` are those that the trace does not hold."""
    result = report(replay)
    print(json.dumps(result | {"notes": [*warnings, *result["notes"]]}))


def print_run(replay: Replay, *, rounds: bool) -> None:
    header, result = replay.header, report(replay)
    draft = f"draft {header.draft.name}, {draft_shape(header.settings)}" if header.draft else "no draft"
    if header.draft and header.draft.kind == "server":
        draft = f"draft not reported, k {f'= {header.k}' if header.k else 'not reported'}"
    lines = [result["text"], ""]
    if rounds:
        lines = [f"Prompt: {visible(header.settings.prompt, spaces=False)}", "", *lines]
        lines += [*(_round_line(replay, index) for index in range(replay.metrics.rounds)), ""]
    lines += [
        f"Target {header.target.name}, {draft}",
        f"{header.rule.title}, temperature {header.settings.temperature:g}, {ran_on(header)}",
        *([] if header.rule.lossless else [f"LOSSY. {header.rule.promise}"]),
        *result["notes"],
        f"Stopped ({result['stop_reason']}) after {counted(len(replay.tokens), 'token')}: "
        f"prefill {duration_text(result['prefill_seconds'])}, "
        f"decoding {duration_text(result['decode_seconds'])}",
        *(f"{figure.name}: {figure.value} ({figure.fraction})" for figure in replay.metrics.figures()),
    ]
    if pace := speed(replay.metrics, replay.steady_k):
        lines.append(
            f"speed-up over plain decoding: an estimated {range_text(pace.pace)} "
            f"(from {counted(pace.samples, 'timed plain pass')}), predicted {pace.predicted:.1f}×"
        )
        lines += [pace.explanation, *[HOST_BOUND] * header.host_bound]
    if server := header.server:
        lines += ["speed-up over plain decoding: not reported"] * bool(header.draft)
        lines += [f"{server.engine} reports no round's time, so the times are those of arrival."] * (
            not server.own_clock
        )
        if estimated := sum(each["estimated"] for each in result["rounds"]):
            lines.append(
                f"The server gave only sums for {counted(estimated, 'round')}; their shares are estimates."
            )
        lines += [f"command: {server.command}"] * bool(server.command)
    lines += [
        f"{role} path: {result[f'{role}_path']}" for role in ("target", "draft") if result[f"{role}_path"]
    ]
    print(inert("\n".join(lines)))


def _round_line(replay: Replay, index: int) -> str:
    state = round_state(replay, index, len(replay.events))
    # Of a tree, the branches that were never judged would drown the rest.
    guesses = [guess for guess in state.guesses if not state.branches or guess.fate != "unjudged"]
    tokens = [*guesses, *(token for token in state.committed if token.fate != "accepted")]
    marked = "  ".join(_MARKS[t.fate] + visible(replay.label(t.id)) for t in tokens)
    return f"{index + 1:>4}  {marked}{'  (estimated)' * state.estimated}"
