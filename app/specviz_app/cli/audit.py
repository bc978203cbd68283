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
    case = findings.case
    lines = [
        f"{case.rule.info.title}, {draft_shape(case.settings)}: {findings.headline}",
        _distance(findings),
        f"tokens per round: {findings.tokens_text}",
    ]
    lines += [line for line in (findings.meaning, findings.remark) if line]
    if findings.only_raises and findings.errors:
        lines.append(findings.errors[0].message)
    shown = findings.shown
    if shown is not findings:
        lines += ["", shown.case.description.replace(". ", ".\n"), _distance(shown)]
    return "\n".join([*lines, shown.method, "", *_table(shown)])


def _table(findings: auditing.Findings) -> list[str]:
    outcomes = findings.outcomes(_ROWS)
    names = [" ".join(findings.case.labels[token] for token in outcome.tokens) for outcome in outcomes]
    width = max(len("tokens"), *map(len, names))
    lines = [f"{'tokens':<{width}}  {'target':>8}  {'rule':>8}"]
    for name, outcome in zip(names, outcomes, strict=True):
        lines.append(f"{name:<{width}}  {outcome.target:8.5f}  {outcome.emitted:8.5f}")
    if len(outcomes) < len(findings.emitted):
        lines.append(f"{findings.selection(len(outcomes))} With --json, all are given.")
    return lines


def _distance(findings: auditing.Findings) -> str:
    count = findings.case.k + 1
    return f"total variation from the target, over the first {count} tokens: {findings.distance_text}"
