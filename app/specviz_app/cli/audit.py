"""The command `audit`."""

import json as json_module
from typing import Annotated

from typer import Option

from specviz import auditing
from specviz.options import DEFAULTS
from specviz.plugins.parameters import parse_assignments
from specviz.plugins.registry import check_parameters
from specviz.trace.settings import draft_shape
from specviz_app.cli import options

_ROWS = 16


def audit(
    rule: Annotated[
        str, Option(help="Any rule of `run`, or the wrong ones kept as exercises: resample-p, soft-q.")
    ],
    p: Annotated[str, Option("--p", help="The target's probabilities, such as 0.5,0.3,0.2 or 1/3,2/3.")],
    q: Annotated[str, Option("--q", help="The draft's probabilities, for the same tokens.")],
    k: Annotated[int, options.flag("k")] = 2,
    tree: Annotated[str, options.flag("tree")] = DEFAULTS["tree"],
    accept_top: Annotated[int, options.flag("accept_top")] = DEFAULTS["accept_top"],
    accept_threshold: Annotated[float, options.flag("accept_threshold")] = DEFAULTS["accept_threshold"],
    seed: Annotated[int, Option(help="For a rule that has to be sampled.")] = 0,
    plugin: options.Plugins = None,
    parameters: Annotated[list[str] | None, options.flag("parameters")] = None,
    json: options.Json = False,
) -> None:
    """Measure whether a rule keeps the target's distribution. Loads no model."""
    case = auditing.Case.of(
        rule,
        p,
        q,
        k,
        accept_top=accept_top,
        accept_threshold=accept_threshold,
        seed=seed,
        tree=tree,
        parameters=parse_assignments(parameters or []),
    )
    check_parameters([case.settings])
    findings = auditing.audit(case)
    print(json_module.dumps(findings.report()) if json else _describe(findings))


def _describe(findings: auditing.Findings) -> str:
    case, shown = findings.case, findings.shown
    outcomes = shown.outcomes(_ROWS)
    names = [" ".join(shown.case.labels[token] for token in outcome.tokens) for outcome in outcomes]
    room = max(len("tokens"), *map(len, names))
    lines = [
        f"{case.rule.info.title}, {draft_shape(case.settings)}: {findings.headline}",
        _distance(findings),
        f"tokens per round: {findings.tokens_text}",
        *filter(None, [findings.meaning, findings.remark]),
        *(error.message for error in findings.errors[:1] if findings.only_raises),
        *([] if shown is findings else ["", shown.case.description.replace(". ", ".\n"), _distance(shown)]),
        shown.method,
        "",
        f"{'tokens':<{room}}  {'target':>8}  {'rule':>8}",
        *(
            f"{name:<{room}}  {outcome.target:8.5f}  {outcome.emitted:8.5f}"
            for name, outcome in zip(names, outcomes, strict=True)
        ),
    ]
    if len(outcomes) < len(shown.emitted):
        lines.append(f"{shown.selection(len(outcomes))} With --json, all are given.")
    return "\n".join(lines)


def _distance(findings: auditing.Findings) -> str:
    count = findings.case.k + 1
    return f"total variation from the target, over the first {count} tokens: {findings.distance_text}"
