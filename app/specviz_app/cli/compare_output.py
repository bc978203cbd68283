"""A sweep, printed for a person or as JSON."""

import json
from collections.abc import Sequence

from rich.cells import cell_len

from specviz.replay.prose.wording import counted
from specviz.sweep.files import write_export
from specviz.sweep.judging.verdict import short_names, verdict
from specviz.sweep.misses import miss_text, misses
from specviz.sweep.recipes import QUOTING
from specviz.sweep.results import Results
from specviz.sweep.rows import INTERVALS, Row, figure_cells, headings
from specviz.trace.settings import NO_DRAFT
from specviz_app.cli.output import inert


def print_sweep(results: Results, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(write_export.as_json(results, results.price)))
    else:
        print(inert("\n".join(_lines(results) if results.rows() else results.notes())))


def _lines(results: Results) -> list[str]:
    costs = results.price
    settings, names, found = results.settings, short_names(results.drafts), verdict(results, costs)
    tokens = sum(len(swept.token_ids) for swept in results.swept)
    lines = [
        f"Target {settings.target}; {results.rule.title}, temperature {settings.temperature:g}; "
        f"{counted(len(results.swept), 'prompt')}, {counted(tokens, 'token')}",
        *results.notes(),
    ]
    lines.append(f"In brackets: {INTERVALS}.")

    def figures(row: Row) -> list[str]:
        return [cell.text for cell in figure_cells(row, costs)]

    rows = [row for row in results.rows() if row.draft != NO_DRAFT or row.k == results.ks[0]]
    lines += _table(
        ["Draft", "k", *headings(costs), "Counts"],
        [
            [names[r.draft], "–" if r.draft == NO_DRAFT else str(r.k), *figures(r), results.label(r)]
            for r in rows
        ],
    )
    if longest := [row for row in rows if row.k == results.ks[-1] and row.draft != NO_DRAFT]:
        lines += _table(
            [f"Accepted at position (k = {results.ks[-1]})", *map(str, range(1, results.ks[-1] + 1))],
            [[names[row.draft], *(share.text(".0%") for share in row.by_position)] for row in longest],
        )
    k = found.best.k if found else results.ks[-1]
    if len(results.categories) > 1:
        groups = [(name, row) for name in results.categories for row in results.rows(name) if row.k == k]
        lines += _table(
            [f"Category (k = {k})", "Draft", *headings(costs)],
            [[name, names[row.draft], *figures(row)] for name, row in groups if row.draft != NO_DRAFT],
        )
    commonest = {draft: misses(results, draft, k, most=3)[0] for draft in results.drafts}
    if any(commonest.values()):
        lines += _table(
            [f"Commonest rejections (k = {k})", "Guess → the target's token"],
            [
                [names[d], "   ".join(f"{miss_text(m)} ×{n}" for m, n in top)]
                for d, top in commonest.items()
                if top
            ],
        )

    if found and found.speculate:
        lines += ["", f"Settings to copy. {QUOTING}"]
        for recipe in results.recipes(found.best.draft, found.best.k):
            lines += ["", f"{recipe.engine}:", *filter(None, [recipe.text])]
            lines += [f"# {' '.join(note.split())}" for note in recipe.notes]
    if found:
        lines += ["", found.basis]
        if costs and costs.measured and not costs.engine:
            lines.append("For another engine, sweep its GGUF files, or give --target-ms and --verify-ms.")
        lines.append(found.reason)
        if results.changes:
            lines.append(results.changes.in_words())
        lines.append(f"{found.headline}.")
    elif longest:
        lines += ["", "No verdict: the target's context left no room to time a verifying pass."]
    return lines


def _table(names: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Plain columns, which no terminal's width folds or cuts."""
    widths = [max(map(cell_len, column)) for column in zip(names, *rows, strict=True)]
    padded = (
        (cell + " " * (w - cell_len(cell)) for cell, w in zip(row, widths, strict=True))
        for row in (names, *rows)
    )
    return ["", *("  ".join(cells).rstrip() for cells in padded)]
