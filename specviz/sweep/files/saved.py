"""A sweep's file: JSON Lines, a signature and then its updates. It only ever grows."""

import codecs
import contextlib
import os
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import msgspec
from msgspec.structs import replace

from specviz.errors import SpecvizError, first_line
from specviz.sweep.files import read_export
from specviz.sweep.files.older import facts_in
from specviz.sweep.files.read_export import ExportedResults, read_reported
from specviz.sweep.results import Results
from specviz.sweep.updates import Began, Failed, Planned, Priced, Skipped, Swept, Timed, Update
from specviz.trace.claims import Claim
from specviz.trace.files import cannot_write, write_atomically
from specviz.trace.lines import DAMAGE, Signature, encoded, opened, signature_of
from specviz.trace.parsing import parse_header
from specviz.trace.settings import untrusting

FORMAT, VERSION = "specviz-saved-sweep", 1
_SIGNATURE = encoded(Signature(FORMAT, VERSION))
_decoder = msgspec.json.Decoder(Update)


def _format_of(path: Path) -> str | None:
    with opened(path) as lines:
        signature = signature_of(next(lines, (1, b""))[1])
    return signature.format if signature else None


def is_sweep(path: Path) -> bool:
    """A saved one, or the JSON that one exported. An editor may have spread that over many lines."""
    found = _format_of(path)
    return found in (FORMAT, read_export.FORMAT) or (found is None and path.suffix.lower() == ".json")


def is_saved_sweep(path: Path) -> bool:
    return path.is_file() and _format_of(path) == FORMAT


def read_sweep(path: Path, *, only_plan: bool = False) -> Results:
    """One that was cut off opens up to its last whole line."""
    if not is_sweep(path):
        raise SpecvizError(
            f"“{path.name}” is not a sweep. Choose one that specviz saved or exported as JSON."
        )
    if not is_saved_sweep(path):
        return read_reported(path)
    results: Results | None = None
    with opened(path) as lines:
        parse_header(path.name, next(lines), Signature, "sweep", VERSION)
        for number, line in islice(lines, 1 if only_plan else None):
            try:
                update = _untrusting(_decoder.decode(line))
                if results:
                    _check(results, update)
                    results.add(_rebuilt(update, results.ks) if isinstance(update, Began) else update)
                elif isinstance(update, Planned):
                    results = Results(update)
                else:
                    raise ValueError("it does not begin with a plan")
            except DAMAGE as error:
                if not line.endswith(b"\n"):
                    break
                raise SpecvizError(
                    f"“{path.name}” is damaged at line {number}: {first_line(error)}. Get a fresh copy, or "
                    "delete the lines from there on to open the prompts before it."
                ) from None
    if not results:
        raise SpecvizError(f"“{path.name}” was cut off before its first prompt. Sweep again.")
    return results


def _check(results: Results, update: Update) -> None:
    """Whatever a reader of the results takes for granted."""
    drafts: set[str] = set()
    match update:
        case Swept() | Skipped() if update.number >= results.planned:
            raise ValueError(f"prompt {update.number + 1} was never planned")
        case Skipped() if results.finished(update.number):
            raise ValueError(f"prompt {update.number + 1} is both finished and skipped")
        case Swept():
            drafts = update.scores.keys() - results.infos.keys()
            for scores in update.scores.values():
                if scores.keys() != set(results.ks) or any(len(s.counts) % 3 for s in scores.values()):
                    raise ValueError("its counts are not those of the planned values of k")
        case Began():
            drafts = update.drafts.keys() - results.lanes.keys()
        case Failed():
            drafts = {update.draft} - results.lanes.keys()
        case Timed() | Priced() if costs := update.costs:
            priced = (each for each in (costs, costs.least, costs.most) if each and not each.engine)
            if any(len(each.target_passes) < 2 for each in priced):
                raise ValueError("its costs lack a verifying pass")
    if drafts:
        raise ValueError(f"the draft “{min(drafts)}” has not been introduced")


def _untrusting(update: Update) -> Update:
    if isinstance(update, Planned):
        lanes = {name: untrusting(lane) for name, lane in update.lanes.items()}
        return replace(update, settings=untrusting(update.settings), lanes=lanes)
    if isinstance(update, Began):
        infos = {name: replace(one, settings=untrusting(one.settings)) for name, one in update.drafts.items()}
        return replace(update, drafts=infos)
    return update


def _rebuilt(began: Began, ks: Sequence[int]) -> Began:
    """With settings to copy that come from each draft's settings. The stored ones may have been edited."""
    infos = {}
    for name, info in began.drafts.items():
        stored = info.recipes.get(max(ks), ())
        facts = info.facts or facts_in(stored, info.settings, measured=info.method == "measured")
        recipes = {k: facts.recipes(info.settings, k, began.rule) for k in ks}
        infos[name] = replace(info, recipes=recipes, facts=facts)
    return replace(began, drafts=infos)


def _line(update: Update) -> bytes:
    return encoded(_untrusting(update))


def write_sweep(path: Path, results: Results) -> None:
    if isinstance(results, ExportedResults):
        raise SpecvizError(
            "This sweep came from an export, which lacks each prompt's counts. Export it again."
        )
    write_atomically(path, chain([_SIGNATURE], map(_line, results.updates)))


class SweepFile:
    """Keeps a file up with a sweep. Each line reaches the system at once, so a crash loses none."""

    def __init__(self, path: Path, claim: Claim, results: Results, *, up_to_date: bool) -> None:
        """Unless the file `up_to_date` already, it is replaced when the results have a prompt to show."""
        self.path, self._claim, self._results = path, claim, results
        self._written = len(results.updates) if up_to_date else 0
        with contextlib.suppress(OSError):
            if up_to_date and not _ends_whole(path):
                self._written = 0

    def save(self) -> None:
        """After a failure, the next call writes the whole file again."""
        results, written, self._written = self._results, self._written, 0
        if written:
            self._append(map(_line, results.updates[written:]))
        elif results.swept:
            write_sweep(self.path, results)
        else:
            return
        self._written = len(results.updates)

    def _append(self, lines: Iterator[bytes]) -> None:
        try:
            # Without O_CREAT, so that a file that has been moved away is not begun again in its middle.
            with os.fdopen(os.open(self.path, os.O_WRONLY | getattr(os, "O_BINARY", 0)), "ab") as file:
                file.writelines(lines)
        except FileNotFoundError:
            write_sweep(self.path, self._results)
        except OSError as error:
            raise cannot_write(self.path, first_line(error)) from None

    def close(self) -> None:
        self._claim.release()


def _ends_whole(path: Path) -> bool:
    """Whether lines can be added: it is still UTF-8, and its last was not cut off."""
    with path.open("rb") as file:
        start = file.read(2)
        file.seek(-1, os.SEEK_END)
        return start not in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) and file.read() == b"\n"
