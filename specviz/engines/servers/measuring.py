"""A sweep in llama.cpp: each draft and k answers each prompt there, between answers of plain decoding.

A server's k is fixed when it starts, and several might not fit in memory, so each answer has its own.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from math import inf
from statistics import fmean, median

from msgspec.structs import replace

from specviz.decoding.rules import rule_for
from specviz.engines.servers.gguf import read_gguf
from specviz.engines.servers.local import LlamaServer
from specviz.engines.servers.program import context_for
from specviz.engines.servers.replies import Completion, Round
from specviz.engines.servers.server import Description
from specviz.engines.servers.targets import unused
from specviz.errors import Cancelled, SpecvizError
from specviz.replay.prose.wording import short_name
from specviz.sweep.changes import GGUF
from specviz.sweep.costs import Costs
from specviz.sweep.recipes import DraftFacts, family_named, measured_recipe
from specviz.sweep.running.agenda import Advance, Agenda, Halt, Task, repeats, this_machine, work_through
from specviz.sweep.tally import counted_rounds
from specviz.sweep.trail import Trail, round_fates
from specviz.sweep.updates import Began, DraftInfo, Failed, Score, Swept, Timed, Update, Warned
from specviz.trace.launch import Launch
from specviz.trace.settings import NO_DRAFT, Settings, untrusting

BETWEEN_PLAIN = 3
"""The most answers between two of plain decoding's."""
_WARM_UP = "Count from one to ten, twice: one, two, three, one, two,"


@dataclass(frozen=True)
class _Answer:
    completion: Completion
    command: str
    description: Description

    @property
    def length(self) -> int:
        """In tokens. An older build's own count includes some that would have followed the end."""
        return len(self.completion.tokens)

    @property
    def step(self) -> float:
        """Seconds a token. The first comes from the prefill."""
        return self.completion.decode_seconds / max(1, self.length - 1)

    @property
    def pieces(self) -> tuple[str, ...]:
        return tuple(token.text for token in self.completion.tokens)


@contextmanager
def _halting() -> Iterator[None]:
    try:
        yield
    except Cancelled:
        raise
    except SpecvizError as error:
        raise Halt(str(error)) from None


def measure(
    lanes: Mapping[str, Settings], agenda: Agenda, advance: Advance, cancel: threading.Event
) -> Iterator[Update]:
    """`lanes` differ only in their drafts, and go by their names."""
    base = replace(next(iter(lanes.values())), draft=NO_DRAFT, min_confidence=0)
    # Every server then has the same context, so one command stands for all the prompts.
    room = [
        max((prompt.asked_with(base) for prompt in agenda.prompts), key=lambda s: context_for([s]) or inf)
    ]
    steps = [value for timed in agenda.timed for *_, value in timed.samples]

    def answer(settings: Settings) -> _Answer:
        # Without a draft to blame, a server's fault would come again at every prompt.
        faults = _halting if settings.draft == NO_DRAFT else nullcontext
        with faults():
            server = LlamaServer(settings, cancel, prompts=room)
        with server:
            server.prompt(settings, cancel)
            with faults():
                # Its first passes allocate, and on a GPU capture graphs.
                server.complete(replace(settings, prompt=_WARM_UP, messages=(), max_new_tokens=8), cancel)
                return _Answer(server.complete(settings, cancel), server.command_line, server.description)

    def turn(task: Task, tell: Callable[[str], None]) -> Iterator[Update]:
        def plain() -> _Answer:
            tell("plain decoding")
            found = answer(task.prompt.asked_with(base))
            if found.length < 2 or not found.step:
                raise SpecvizError("Its answer is one token long, which leaves no decoding to time.")
            return found

        yield from map(Warned, unused(base))
        first = before = plain()
        # Each prompt begins at another place in the list, so that no setting is always next to a plain run.
        jobs = [(draft, k) for k in agenda.ks for draft in task.drafts if lanes[draft].draft != NO_DRAFT]
        turned = task.number % max(1, len(jobs))
        jobs, failed = jobs[turned:] + jobs[:turned], set[str]()
        found = {(draft, k): (first, [first]) for draft in task.drafts for k in agenda.ks}
        for at in range(0, len(jobs), BETWEEN_PLAIN):
            answers = {}
            for draft, k in (job for job in jobs[at : at + BETWEEN_PLAIN] if job[0] not in failed):
                tell(f"{short_name(draft)} at k = {k}")
                try:
                    answers[draft, k] = answer(replace(task.prompt.asked_with(lanes[draft]), k=k))
                except Cancelled:
                    raise
                except SpecvizError as error:
                    failed.add(draft)
                    yield Failed(draft, str(error))
            if answers:
                beside = [before, before := plain()]
                found |= {job: (each, beside) for job, each in answers.items()}
        if not (drafts := [draft for draft in task.drafts if draft not in failed]):
            return

        server = first.description.server
        engine = f"{server.engine} {server.version}".strip()
        yield Began(
            drafts={d: _info(lanes[d], {k: found[d, k][0] for k in agenda.ks}) for d in drafts},
            rule=rule_for(base).info,
            device=engine,
            dtype=GGUF,
            machine=this_machine(),
            target=first.description.target,
        )
        steps.append(first.step)
        costs = Costs(
            measured=True,
            batch_size=1,
            plain_seconds=median(steps),
            target_passes={},
            drafts={},
            engine=engine,
        )
        yield Timed(costs, (("", "plain", first.step),))
        saved = task.earlier.pieces if task.earlier else first.pieces
        ids = tuple(token.id for token in first.completion.tokens if token.id is not None)
        yield Swept(
            number=task.number,
            prompt=task.prompt,
            prompt_tokens=len(first.completion.prompt_ids),
            token_ids=ids,
            pieces=first.pieces,
            answer=first.completion.text,
            scores={d: {k: _score(*found[d, k], k, saved) for k in agenda.ks} for d in drafts},
            # A count of tokens includes the first, which came with the prefill.
            prefill=max(0, first.completion.prefill_seconds / first.step - 1),
            repeats=repeats(ids),
        )

    chat = read_gguf(base.target).has_template and not base.raw
    return work_through(agenda, turn, advance, cancel, chat=chat)


def _score(answer: _Answer, beside: Sequence[_Answer], k: int, plain: Sequence[str]) -> Score:
    """Two settings may round a near-tie apart and write different texts, so times go by the token."""
    done, step = answer.completion, fmean(each.step for each in beside)
    rounds = [_counts(each) for each in done.rounds]
    fates = "".join(round_fates(r.guesses, r.accepted, len(r.tokens)) for r in done.rounds)
    misses = tuple((None, piece) for piece, fate in zip(answer.pieces, fates, strict=True) if fate == "c")
    return Score(
        counted_rounds(rounds, k).listed(),
        Trail(fates, misses, None if answer.pieces == plain else answer.pieces),
        prefill=(done.prefill_seconds - fmean(each.completion.prefill_seconds for each in beside)) / step,
        steps=answer.length * (answer.step / step if answer.length > 1 else 1),
    )


def _counts(one: Round) -> tuple[int, int, int, int]:
    """For `counted_rounds`. The server counts guesses past the end of the text, and this does not."""
    tokens = len(one.tokens)
    if tokens <= one.accepted:
        return tokens, tokens, tokens, tokens
    return one.guesses, min(one.guesses, one.accepted + 1), one.accepted, tokens


def _info(settings: Settings, answers: Mapping[int, _Answer]) -> DraftInfo:
    longest = answers[max(answers)]
    model = longest.description.draft
    family = family_named(model.kind) if model else "other"
    return DraftInfo(
        method="measured",
        settings=untrusting(settings),
        recipes={k: (measured_recipe(answer.command, settings),) for k, answer in answers.items()},
        model=model,
        facts=DraftFacts(draft=settings.draft, family=family, launch=Launch.of(longest.command)),
    )
