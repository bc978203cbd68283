"""What is left of a sweep, and the walk through it that every engine shares."""

import logging
import os
import platform
import threading
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from time import monotonic
from typing import Protocol

from msgspec import structs

from specviz.errors import Cancelled, GpuFailure, SpecvizError, first_line
from specviz.prompts.prompt import Prompt
from specviz.replay.prose.wording import counted
from specviz.sweep.results import Results
from specviz.sweep.updates import Began, Failed, Skipped, Swept, Timed, Update, Warned
from specviz.trace.header import ModelInfo
from specviz.trace.settings import Message

_PHRASE, _REPEATED = 4, 0.4
"""A text repeats itself if this share of its runs of so many tokens have come before."""
_JOINED = (
    "With no chat template, each conversation is sent as one text, with blank lines between its messages."
)

_log = logging.getLogger(__name__)
Advance = Callable[[str, int, int], None]
"""Hears what is going on, the prompts done, and how many there are."""


@dataclass(frozen=True)
class Task:
    number: int
    prompt: Prompt
    drafts: Sequence[str]
    earlier: Swept | None
    """If the target has answered it already."""


@dataclass(frozen=True)
class Agenda:
    """A copy of all that the work needs, since the results go on growing on another thread."""

    tasks: Sequence[Task]
    ks: Sequence[int]
    prompts: Sequence[Prompt]
    drafts: Sequence[str]
    """All of the sweep's, with work left or not."""
    finished: Mapping[int, Swept]
    began: Began | None
    timed: Sequence[Timed]
    models: Mapping[str | None, ModelInfo]
    """Those that the finished prompts were counted on, keyed as `models_of`."""

    @classmethod
    def of(cls, results: Results) -> "Agenda":
        tasks, going, skipped = [], results.going, {one.number for one in results.skipped}
        for number, prompt in enumerate(results.prompts):
            earlier = results.finished(number)
            drafts = [draft for draft in going if not (earlier and draft in earlier.scores)]
            if drafts and number not in skipped:
                tasks.append(Task(number, earlier.prompt if earlier else prompt, drafts, earlier))
        finished = {one.number: one for one in results.swept}
        timed = [update for update in results.updates if isinstance(update, Timed)]
        return cls(
            tasks=tasks,
            ks=results.ks,
            prompts=[*results.prompts],
            drafts=[*results.lanes],
            finished=finished,
            began=results.began,
            timed=timed,
            models=_counted_models(results),
        )

    def only(self, drafts: Container[str]) -> "Agenda":
        tasks = (replace(task, drafts=[d for d in task.drafts if d in drafts]) for task in self.tasks)
        return replace(self, tasks=[task for task in tasks if task.drafts])

    @property
    def needed(self) -> list[str]:
        """The drafts that have work left."""
        wanted = {draft for task in self.tasks for draft in task.drafts}
        return [draft for draft in self.drafts if draft in wanted]


class Turn(Protocol):
    def __call__(self, task: Task, tell: Callable[[str], None]) -> Iterator[Update]:
        """Does one prompt. A draft's fault is yielded as `Failed`; the target's is raised."""


def work_through(
    agenda: Agenda, turn: Turn, advance: Advance, cancel: threading.Event, *, chat: bool
) -> Iterator[Update]:
    """`chat` is whether prompts go through a chat template. A cancel raises `Cancelled`."""
    failed, warned, began = set[str](), set[str](), False
    finished, started, planned = dict(agenda.finished), monotonic(), len(agenda.prompts)
    models = dict(agenda.models)
    for count, task in enumerate(agenda.tasks):
        if not (drafts := [draft for draft in task.drafts if draft not in failed]):
            continue
        if cancel.is_set():
            raise Cancelled
        to_do = len(agenda.tasks) - count
        left = f", {time_left((monotonic() - started) * to_do / count)}" if count else ""

        def tell(doing: str, done: int = planned - to_do, left: str = left) -> None:
            advance(f"Prompt {done + 1} of {planned}{left}: {doing}", done, planned)

        try:
            prompt, notes = _in_full(task, finished), []
            if not chat and (prompt.system or prompt.messages):
                prompt, notes = prompt.as_one_text(), [Warned(_JOINED)]
            for update in chain(notes, turn(replace(task, prompt=prompt, drafts=drafts), tell)):
                match update:
                    case Began():
                        # This is checked at every prompt, since llama-server reads its files for each.
                        yield from check_models(models, update)
                        models |= models_of(update)
                        if began:
                            continue
                        began = True
                        if agenda.began:
                            yield from check_setting(agenda.began, update)
                    case Warned() if update.message in warned:
                        continue
                    case Warned():
                        warned.add(update.message)
                    case Failed():
                        failed.add(update.draft)
                    case Swept():
                        finished[update.number] = update
                yield update
        except (Cancelled, GpuFailure, Halt):
            raise
        except Exception as error:
            if not task.earlier:
                yield Skipped(task.number, task.prompt, reason_of(error))
                continue
            yield from (Failed(draft, reason_of(error)) for draft in drafts if draft not in failed)
            failed.update(drafts)


def _in_full(task: Task, finished: Mapping[int, Swept]) -> Prompt:
    if not task.prompt.follows:
        return task.prompt
    if not (before := finished.get(task.number - 1)):
        raise SpecvizError("It continues a prompt that has no answer.")
    said = (*before.prompt.messages, Message("user", before.prompt.text), Message("assistant", before.answer))
    return replace(task.prompt, system=before.prompt.system, messages=said, follows=False)


def _counted_models(results: Results) -> dict[str | None, ModelInfo]:
    """A draft that failed before it had any counts may have been mended since, so it is left out."""
    if not (results.began and results.swept):
        return {}
    scored = {draft for one in results.swept for draft in one.scores}
    infos = {draft: info for draft, info in results.infos.items() if draft in scored}
    return models_of(structs.replace(results.began, drafts=infos))


def this_machine() -> str:
    return f"{platform.system()} {platform.machine()}, {counted(os.cpu_count() or 1, 'processor')}"


def time_left(seconds: float) -> str:
    if seconds < 55:
        return f"about {max(1, round(seconds / 5)) * 5} s left"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"about {f'{hours} h ' * bool(hours)}{minutes} min left"


def repeats(tokens: Sequence[int]) -> bool:
    phrases = [tuple(tokens[at : at + _PHRASE]) for at in range(len(tokens) - _PHRASE + 1)]
    return len(phrases) > _PHRASE and len(phrases) - len(set(phrases)) >= _REPEATED * len(phrases)


def reason_of(error: Exception) -> str:
    """A plugin or a model's own code can raise anything, and the finished prompts must survive it."""
    if isinstance(error, SpecvizError):
        return str(error)
    _log.debug("A part of the sweep failed", exc_info=True)
    return f"It failed ({type(error).__name__}: {first_line(error)})."


class Halt(SpecvizError):
    """A fault that no other prompt would escape. It ends the sitting, and the prompt is not given up."""


def check_setting(before: Began, now: Began) -> Iterator[Warned]:
    """Raises `Halt` if the device or the dtype has changed."""
    if (before.device, before.dtype) != (now.device, now.dtype):
        raise Halt(
            f"This sweep ran on {before.device} in {before.dtype}, and would now go on with {now.device} in "
            f"{now.dtype}, whose texts and times differ. Resume it where it began, or start a new one."
        )
    if before.machine != now.machine:
        yield Warned(f"Its timings mix two machines ({before.machine}; {now.machine}).")


def check_models(before: Mapping[str | None, ModelInfo], now: Began) -> Iterator[Warned]:
    """Raises `Halt` if a model has changed. `before` holds those that have counts, keyed as `models_of`."""
    for key, model in models_of(now).items():
        if key not in before:
            continue
        role = "target" if key is None else "draft"
        if _differ(before[key], model):
            raise Halt(
                f"The {role} “{model.name}” has changed since this sweep measured it, so going on would mix "
                "two models in one row. Put the earlier files back, or start a new sweep."
            )
        if model.fingerprint and not (before[key].fingerprint or before[key].revision):
            yield Warned(
                f"An older specviz began this sweep, and kept no fingerprint of “{model.name}”. If its files "
                "have changed since then, the rows mix two models."
            )


def models_of(began: Began) -> dict[str | None, ModelInfo]:
    """Each draft's model by the draft's name, and the target's by None."""
    models: dict[str | None, ModelInfo | None] = {None: began.target}
    models.update({draft: info.model for draft, info in began.drafts.items()})
    return {key: model for key, model in models.items() if model}


def _differ(before: ModelInfo, now: ModelInfo) -> bool:
    if before.fingerprint and now.fingerprint:
        return before.fingerprint != now.fingerprint
    return (before.revision, before.parameters) != (now.revision, now.parameters)
