"""From settings to a sweep in the right engine: for `Session`, `compare` and the window. Internal."""

import threading
from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace as changed

from msgspec.structs import asdict, replace

from specviz.decoding.rules import rule_for
from specviz.engines.servers.measuring import measure
from specviz.engines.servers.targets import is_gguf, is_url
from specviz.errors import SpecvizError
from specviz.plugins.loading import load_installed_plugins
from specviz.plugins.parameters import variants
from specviz.plugins.registry import declared
from specviz.progress import Progress, Report
from specviz.prompts.prompt import MAX_PROMPTS, Prompt
from specviz.prompts.sets import PromptSet
from specviz.sweep.agenda import Agenda
from specviz.sweep.reported import Reported
from specviz.sweep.results import Results
from specviz.sweep.runner import Entrant, sweep
from specviz.sweep.updates import Failed, Planned, Update
from specviz.trace.settings import NO_DRAFT, Settings, checked, untrusting


def planned(settings: Settings, drafts: Sequence[str], ks: Sequence[int], prompts: PromptSet) -> Planned:
    """A tree whose widths are given has just one k."""
    problems = load_installed_plugins()
    if is_url(str(settings.target)):
        raise SpecvizError(
            "A sweep changes the draft and k, and a running server's are fixed. Give a GGUF file as the "
            "target, and specviz starts llama-server for each."
        )
    if not (drafts and ks):
        raise SpecvizError("A sweep needs at least one draft and one k.")
    if not prompts.prompts:
        raise SpecvizError("There are no prompts to sweep.")
    settings = replace(settings, prompt=prompts.prompts[0].text, draft=NO_DRAFT)
    depths = tuple(sorted({checked(replace(settings, k=k)).k for k in ks}))
    settings = checked(replace(settings, k=depths[-1]))
    lanes, notes = _lanes(settings, drafts), (*problems, *prompts.notes)
    rule = rule_for(next(iter(lanes.values()))).info
    return Planned(
        settings=settings, rule=rule, lanes=lanes, ks=depths, prompts=prompts.prompts, remarks=notes
    )


def _lanes(settings: Settings, drafts: Sequence[str]) -> dict[str, Settings]:
    lanes = (checked(replace(settings, draft=draft)) for draft in drafts)
    return {name: each for lane in lanes for name, each in variants(lane, declared(lane)).items()}


def resumed(results: Results, drafts: Sequence[str] = (), prompts: PromptSet | None = None) -> Planned:
    """What to add, for these drafts and prompts too. A failed draft runs again if named, or if all have."""
    if isinstance(results, Reported):
        raise SpecvizError("This sweep came from an export, which holds only totals, so it cannot go on.")
    load_installed_plugins()
    lanes = _lanes(results.plan.settings, drafts) if drafts else {}
    if not (lanes or results.going):
        lanes = {name: results.lanes[name] for name in results.drafts or results.lanes}
    new = _unplanned(results.prompts, prompts.prompts) if prompts else ()
    if results.planned + len(new) > MAX_PROMPTS:
        raise SpecvizError(f"That would make over {MAX_PROMPTS:,} prompts, which is the most in one sweep.")
    return replace(results.plan, lanes=lanes, prompts=new, remarks=prompts.notes if prompts and new else ())


def _unplanned(had: Sequence[Prompt], given: Sequence[Prompt]) -> tuple[Prompt, ...]:
    """A prompt is the same one wherever it now stands in its file."""
    left, new, last = Counter(changed(prompt, line=None) for prompt in had), list[Prompt](), had[-1]
    for before, prompt in zip([None, *given], given, strict=False):
        if left[same := changed(prompt, line=None)]:
            left[same] -= 1
        elif not prompt.follows or (before and changed(before, line=last.line) == last):
            new.append(last := prompt)
        else:
            raise SpecvizError(
                "The sweep has some of these conversations without their later turns, which cannot be added "
                "to it. Start a new one."
            )
    return tuple(new)


def with_permissions(lanes: Sequence[Settings], given: Settings) -> list[Settings]:
    """Leave to run code, and the program that runs, are what the user has `given`, and never a file's."""
    theirs, bare = asdict(given), asdict(untrusting(given))
    leave = {name: value for name, value in theirs.items() if value != bare[name]}
    leave = {name: value for name, value in leave.items() if name not in ("target", "draft")}
    return [replace(lane, **leave) for lane in lanes]


def lanes_to_run(results: Results, agenda: Agenda, given: Settings) -> dict[str, Settings]:
    names = agenda.needed
    return dict(zip(names, with_permissions([results.lanes[name] for name in names], given), strict=True))


def to_load(lanes: Mapping[str, Settings]) -> list[Settings]:
    """The lanes whose models `work` needs. llama-server loads its own."""
    return [lane for lane in lanes.values() if not is_gguf(lane.target)]


def work(
    lanes: Mapping[str, Settings],
    agenda: Agenda,
    loaded: Sequence[Entrant | SpecvizError],
    report: Report,
    cancel: threading.Event,
) -> Generator[Update, None, None]:
    """A cancel raises `Cancelled`."""

    def advance(message: str, done: int, total: int) -> None:
        report(Progress(message, done, total, log=total > 1))

    if not loaded:
        yield from measure(lanes, agenda, advance, cancel)
        return
    named = dict(zip(lanes, loaded, strict=True))
    yield from (Failed(name, str(lane)) for name, lane in named.items() if isinstance(lane, SpecvizError))
    going = {name: lane for name, lane in named.items() if not isinstance(lane, SpecvizError)}
    yield from sweep(going, agenda.only(going), advance, cancel)
