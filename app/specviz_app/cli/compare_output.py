"""A sweep, printed for a person or as JSON."""

import json
from collections.abc import Sequence

from rich.cells import cell_len

from specviz.replay.prose.wording import counted
from specviz.sweep.files import write_export
from specviz.sweep.judging.verdict import Recommendation, short_names, verdict
from specviz.sweep.recipes import QUOTING
from specviz.sweep.results import Results
from specviz.sweep.rows import INTERVALS, Row, figure_cells, headings
from specviz.sweep.trail import miss_text
from specviz.trace.settings import NO_DRAFT
from specviz_app.cli.output import inert

_MOST_MISSES = 3


def print_sweep(results: Results, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(write_export.as_json(results, results.price)))
        return
    lines = _lines(results) if results.rows() else results.notes()
    print(inert("\n".join(lines)))


def _lines(results: Results) -> list[str]:
    found = verdict(results, results.price)
    k = found.best.k if found else results.ks[-1]
    lines = [_heading(results), *results.notes(), f"In brackets: {INTERVALS}."]
    lines += _by_k(results)
    lines += _by_position(results)
    lines += _by_category(results, k)
    lines += _rejections(results, k)
    if found and found.speculate:
        lines += _recipes(results, found.best)
    if found:
        lines += _verdict(results, found)
    elif any(draft != NO_DRAFT for draft in results.drafts):
        lines += ["", "No verdict: the target's context left no room to time a verifying pass."]
    return lines


def _heading(results: Results) -> str:
    settings = results.settings
    tokens = sum(len(swept.token_ids) for swept in results.swept)
    return (
        f"Target {settings.target}; {results.rule.title}, temperature {settings.temperature:g}; "
        f"{counted(len(results.swept), 'prompt')}, {counted(tokens, 'token')}"
    )


def _figures(results: Results, row: Row) -> list[str]:
    return [cell.text for cell in figure_cells(row, results.price)]


def _drafted_rows(results: Results, k: int, category: str | None = None) -> list[Row]:
    return [row for row in results.rows(category) if row.k == k and row.draft != NO_DRAFT]


def _by_k(results: Results) -> list[str]:
    names = short_names(results.drafts)
    body = []
    for row in results.rows():
        if row.draft == NO_DRAFT and row.k != results.ks[0]:
            continue  # Plain decoding is the same at every k.
        k = "–" if row.draft == NO_DRAFT else str(row.k)
        body.append([names[row.draft], k, *_figures(results, row), results.label(row)])
    return _table(["Draft", "k", *headings(results.price), "Counts"], body)


def _by_position(results: Results) -> list[str]:
    names = short_names(results.drafts)
    k = results.ks[-1]
    body = []
    for row in _drafted_rows(results, k):
        shares = [share.text(".0%") for share in row.by_position]
        body.append([names[row.draft], *shares])
    if not body:
        return []
    return _table([f"Accepted at position (k = {k})", *map(str, range(1, k + 1))], body)


def _by_category(results: Results, k: int) -> list[str]:
    if len(results.categories) < 2:
        return []
    names = short_names(results.drafts)
    body = [
        [category, names[row.draft], *_figures(results, row)]
        for category in results.categories
        for row in _drafted_rows(results, k, category)
    ]
    return _table([f"Category (k = {k})", "Draft", *headings(results.price)], body)


def _rejections(results: Results, k: int) -> list[str]:
    body = []
    for draft, name in short_names(results.drafts).items():
        if commonest := results.misses(draft, k, most=_MOST_MISSES).commonest:
            body.append([name, "   ".join(f"{miss_text(miss)} ×{count}" for miss, count in commonest)])
    if not body:
        return []
    return _table([f"Commonest rejections (k = {k})", "Guess → the target's token"], body)


def _recipes(results: Results, best: Row) -> list[str]:
    lines = ["", f"Settings to copy. {QUOTING}"]
    for recipe in results.recipes(best.draft, best.k):
        lines += ["", f"{recipe.engine}:"]
        if recipe.text:
            lines.append(recipe.text)
        lines += [f"# {' '.join(note.split())}" for note in recipe.notes]
    return lines


def _verdict(results: Results, found: Recommendation) -> list[str]:
    """The headline comes last, where a terminal leaves it in view."""
    lines = ["", found.basis]
    costs = results.price
    if costs and costs.measured and not costs.engine:
        lines.append("For another engine, sweep its GGUF files, or give --target-ms and --verify-ms.")
    lines.append(found.reason)
    if results.changes:
        lines.append(results.changes.in_words())
    lines.append(f"{found.headline}.")
    return lines


def _table(head: Sequence[str], body: Sequence[Sequence[str]]) -> list[str]:
    """Returns a blank line and then plain columns, which no terminal's width folds or cuts."""
    widths = [max(map(cell_len, column)) for column in zip(head, *body, strict=True)]
    lines = [""]
    for row in (head, *body):
        padded = [cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(padded).rstrip())
    return lines
