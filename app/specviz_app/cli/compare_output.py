"""A sweep, printed for a person."""

from collections.abc import Sequence

from rich.cells import cell_len

from specviz.analysis.sweep.columns import HEADINGS, INTERVALS, figure_cells
from specviz.analysis.sweep.costs import Costs
from specviz.analysis.sweep.engines import QUOTING
from specviz.analysis.sweep.results import Results, Row
from specviz.analysis.sweep.verdict import short_names, verdict
from specviz.replay.prose.wording import counted
from specviz.trace.settings import NO_DRAFT
from specviz_app.cli.output import _inert


def print_sweep(results: Results, costs: Costs | None) -> None:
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
        ["Draft", "k", *HEADINGS, "Counts"],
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
    if len(results.categories) > 1:
        k = found.best.k if found else results.ks[-1]
        groups = [(name, row) for name in results.categories for row in results.rows(name) if row.k == k]
        lines += _table(
            [f"Category (k = {k})", "Draft", *HEADINGS],
            [[name, names[row.draft], *figures(row)] for name, row in groups if row.draft != NO_DRAFT],
        )

    if found:
        lines += ["", f"{found.headline}.", found.reason, found.basis]
        if costs and costs.measured:
            lines.append("For another engine, give its times with --target-ms, --verify-ms and --draft-ms.")
    elif longest:
        lines += ["", "No verdict: the target's context left no room to time a verifying pass."]
    if found and found.speculate:
        lines += ["", f"Settings to copy. {QUOTING}"]
        for recipe in results.recipes(found.best.draft, found.best.k):
            lines += ["", f"{recipe.engine}:", *filter(None, [recipe.text])]
            lines += [f"# {' '.join(note.split())}" for note in recipe.notes]
    print(_inert("\n".join(lines)))


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Plain columns, which no terminal's width folds or cuts."""
    widths = [max(map(cell_len, column)) for column in zip(headings, *rows, strict=True)]
    padded = (
        (cell + " " * (w - cell_len(cell)) for cell, w in zip(row, widths, strict=True))
        for row in (headings, *rows)
    )
    return ["", *("  ".join(cells).rstrip() for cells in padded)]
