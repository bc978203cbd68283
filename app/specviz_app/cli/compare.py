"""The command `compare`."""

import json as json_module
import re
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from specviz.errors import Cancelled, SpecvizError
from specviz.models.progress import Progress
from specviz.trace.settings import MAX_K, Settings
from specviz_app.cli import options, output
from specviz_app.cli.prompt_file import read_prompt

if TYPE_CHECKING:
    from specviz.analysis.prompts.sets import PromptSet
    from specviz.analysis.sweep.costs import Costs
    from specviz.analysis.sweep.results import Results


@options.with_decoding_options
def compare(
    context: typer.Context,
    target: options.Target,
    draft: Annotated[list[str], Option(help="A hub name, a folder, lookup, layers:N or none. Repeatable.")],
    prompt: Annotated[str | None, Option(help="One prompt.")] = None,
    prompt_file: Annotated[Path | None, Option(help="Read one prompt from this file.")] = None,
    prompts: Annotated[
        Path | None,
        Option(metavar="FILE", help="Lines, JSON, JSON Lines, CSV or TSV. With no prompt, the bundled set."),
    ] = None,
    k: Annotated[str, Option("-k", metavar="K", help="A number, a range or a list: 4, 1-8, 2,4,8.")] = "1-8",
    target_ms: Annotated[float | None, Option(help="Your engine: a plain target pass.")] = None,
    verify_ms: Annotated[
        str | None,
        Option(metavar="K=MS,…", help="Your engine: a target pass that checks K guesses, as in 4=24,8=31."),
    ] = None,
    draft_ms: Annotated[
        list[float] | None, Option(help="Your engine: a draft pass. One for each draft model, in order.")
    ] = None,
    batch_size: Annotated[int | None, Option(help="Your engine: the batch size of those times.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the results as .csv or .json.")] = None,
    json: options.Json = False,
) -> None:
    """Try every draft at every k over a set of prompts, and say which to deploy."""
    from specviz.analysis.sweep.report import as_json, check_suffix, write_report
    from specviz.analysis.sweep.results import Results
    from specviz.engine import claim_output, sweep_lanes
    from specviz.plugins.loading import load_installed_plugins
    from specviz_app.cli.compare_output import print_sweep

    ks, messages = parse_ks(k), options.messages_file(context)
    chosen = (
        None
        if messages and (prompt, prompt_file, prompts) == (None,) * 3
        else _prompts(prompt, prompt_file, prompts)
    )
    settings = options.settings_from(
        context, draft=draft[0], prompt=chosen.prompts[0].text if chosen else "", k=1
    )
    chosen = chosen or _prompts(settings.prompt, None, None)
    named, ks = sweep_lanes(settings, draft, ks)
    drafts, lanes = list(named), list(named.values())
    typed = _typed_costs(drafts, ks, target_ms, verify_ms, draft_ms or [], batch_size)
    results = Results(lanes[0], drafts, ks, len(chosen.prompts))
    if out:
        check_suffix(out)
    with claim_output(out, lanes, prompts, prompt_file, messages) if out else nullcontext():
        results.remarks += [*load_installed_plugins(), *chosen.notes]
        for note in chosen.notes:
            output.tell(note)
        cancelled = _run(lanes, chosen, results)
        if not (results.rows() or cancelled):
            raise SpecvizError("No prompt could be run, for the reasons above.")
        if cancelled:
            results.remarks.append(f"Stopped after {len(results.swept)} of {results.planned} prompts.")
        costs = typed or results.costs
        # The file goes first, since stdout may be a closed pipe; and either is kept if the other fails.
        try:
            if out and results.rows():
                write_report(out, results, costs)
        finally:
            if json:
                print(json_module.dumps(as_json(results, costs)))
            elif results.rows():
                print_sweep(results, costs)
    if repetition := results.repetition():
        output.tell(repetition)
    if cancelled:
        output.tell(results.remarks[-1])
        raise typer.Exit(options.INTERRUPTED)
    if results.failed:
        raise typer.Exit(options.BAD_INPUT)


def _run(lanes: Sequence[Settings], chosen: "PromptSet", results: "Results") -> bool:
    """Fill in the results. Returns whether the user cut that short."""
    from specviz.analysis.sweep.results import problem_text
    from specviz.analysis.sweep.runner import sweep
    from specviz.analysis.sweep.updates import Failed, Skipped, Warned
    from specviz.engine import Engine

    cancel = threading.Event()
    output.announce_downloads(lanes)
    with output.progress_line() as report:
        loaded = Engine(quiet=True).lanes(lanes, report, cancel)

        def advance(message: str, done: int, total: int) -> None:
            report(Progress(message, done, total, log=total > 1))

        named = dict(zip(results.drafts, loaded, strict=True))
        try:
            with options.ctrl_c_sets(cancel):
                for update in sweep(named, chosen.prompts, results.ks, advance, cancel):
                    if isinstance(update, Skipped) and results.planned == 1:
                        raise SpecvizError(update.reason)
                    results.add(update)
                    if isinstance(update, Warned):
                        output.tell(update.message)
                    if isinstance(update, Skipped | Failed):
                        if not results.drafts:
                            raise SpecvizError(problem_text(update))
                        output.tell(problem_text(update))
        except Cancelled:
            return True
    return False


def parse_ks(text: str) -> list[int]:
    ks: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,4})\s*(?:(?:[-–]|\.\.)\s*([0-9]{1,4})\s*)?", part)
        low, high = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= low <= high <= MAX_K:
            raise SpecvizError(
                f"k is “{text}”, but must be a number, a rising range or a list (4, 1-8 or 2,4,8), "
                f"from 1 to {MAX_K}."
            )
        ks.update(range(low, high + 1))
    return sorted(ks)


def _prompts(prompt: str | None, prompt_file: Path | None, prompts: Path | None) -> "PromptSet":
    from specviz.analysis.prompts.prompt import Prompt
    from specviz.analysis.prompts.sets import PromptSet, bundled_prompts, read_prompts

    if sum(source is not None for source in (prompt, prompt_file, prompts)) > 1:
        raise SpecvizError("Give just one of --prompt, --prompt-file and --prompts.")
    if prompts:
        return read_prompts(prompts)
    text = read_prompt(prompt_file) if prompt_file else prompt
    if text is not None:
        return PromptSet((Prompt(text),))
    return PromptSet(bundled_prompts().prompts, ("No prompt is given, so the bundled set is used.",))


def _typed_costs(
    drafts: Sequence[str],
    ks: Sequence[int],
    target_ms: float | None,
    verify_ms: str | None,
    draft_ms: Sequence[float],
    batch_size: int | None,
) -> "Costs | None":
    from specviz.analysis.sweep.costs import needs_a_pass, typed_costs

    if (target_ms, verify_ms, batch_size) == (None, None, None) and not draft_ms:
        return None
    if target_ms is None or verify_ms is None:
        raise SpecvizError(
            "A forecast for your own engine needs both --target-ms and --verify-ms, timed at its batch size."
        )
    timed = drafts if len(draft_ms) == len(drafts) else [name for name in drafts if needs_a_pass(name)]
    if len(draft_ms) != len(timed):
        raise SpecvizError(f"Give one --draft-ms for each of these, in order: {', '.join(timed or drafts)}.")
    try:
        pairs = [part.rpartition("=") for part in verify_ms.split(",")]
        passes = {int(count or ks[-1]): float(time) for count, _, time in pairs}
    except ValueError:
        passes = {}
    if len(passes) != len(pairs):
        raise SpecvizError(f"verify-ms is “{verify_ms}”, but must look like 4=24 or 4=24,8=31.5.")
    batch = 1 if batch_size is None else batch_size
    return typed_costs(target_ms, passes, dict(zip(timed, draft_ms, strict=True)), batch)
