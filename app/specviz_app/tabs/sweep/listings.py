"""The rows of a sweep's three tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from specviz.scene.sweeps import Subject
from specviz.sweep.rows import HEADINGS, Cell, Row, figure_cells
from specviz_app.tabs.sweep.table import Entry, Listing


def _text(text: str) -> Cell:
    return Cell(text, text[:300].casefold())


def _draft(subject: Subject, draft: str) -> Cell:
    name, _, mark = subject.styles[draft]
    return Cell(f"{mark} {name}", name.casefold())


def by_k(subject: Subject) -> Listing:
    results, rows = subject.results, subject.results.rows(subject.category)

    def entry(number: int) -> Entry:
        row = rows[number]
        about, figures = (
            [_draft(subject, row.draft), Cell(str(row.k), row.k)],
            figure_cells(row, results.price),
        )
        cells = [*about, *figures, _text(results.label(row))]
        return Entry(cells, subject.styles[row.draft][1], row.k, row.k == subject.k)

    return Listing(len(rows), entry)


def by_category(subject: Subject) -> Listing:
    results = subject.results
    pairs = [(name, draft) for name in results.categories for draft in subject.styles]

    def entry(number: int) -> Entry:
        name, draft = pairs[number]
        row = results.row_of(draft, subject.k, name)
        about = [_text(name), _draft(subject, draft), Cell(str(row.prompts), row.prompts)]
        cells = [*about, *figure_cells(row, results.price)]
        return Entry(cells, subject.styles[draft][1], name, name == subject.category)

    return Listing(len(pairs), entry)


def by_prompt(subject: Subject) -> Listing:
    """The skipped prompts, and then each draft on each finished one."""
    results, k, drafts = subject.results, subject.k, [*subject.styles]
    skipped, places = [*results.skipped], [*results.places(subject.category)]
    rows = [results.row_of(draft, k, subject.category) for draft in drafts]

    def entry(number: int) -> Entry:
        if number < len(skipped):
            one = skipped[number]
            about = [_text(results.problem(one)), _text(one.prompt.category), _text("✕ skipped")]
            return Entry([*about, *[Cell("–", -1)] * len(HEADINGS), _text("")], "rejected")
        at, which = divmod(number - len(skipped), len(drafts))
        prompt, row = results.swept[places[at]].prompt, rows[which]
        figures = figure_cells(Row(row.draft, k, row.method, row.table[at : at + 1]), results.price)
        cells = [_text(prompt.text), _text(prompt.category), _draft(subject, row.draft), *figures]
        return Entry(
            [*cells, _text("Step through ▸")], subject.styles[row.draft][1], (places[at], row.draft, k)
        )

    def orders(column: int) -> Sequence[Any]:
        prompts = [results.swept[place].prompt for place in places]
        keys: list[Any]
        if column < 2:
            keys = [
                key for p in prompts for key in [(p.text, p.category)[column][:300].casefold()] * len(drafts)
            ]
        elif 3 <= column < 3 + len(HEADINGS):
            keys = np.stack([_each(row, subject)[column - 3] for row in rows], 1).ravel().tolist()
        else:
            keys = [_draft(subject, draft).order for draft in drafts] * len(prompts)
        return [type(keys[0])()] * len(skipped) + keys

    return Listing(len(skipped) + len(places) * len(drafts), entry, orders)


def _each(row: Row, subject: Subject) -> list[Any]:
    """For each of `HEADINGS`, every prompt's figure, or −1."""
    each, costs = row.each, subject.results.price
    parts = (each.tokens, each.tokens, each.accepted, each.accepted)
    wholes = (row.steps(costs) if costs else 0 * each.tokens, each.rounds, each.drafted, each.judged)
    return [
        np.where(whole, part / np.where(whole, whole, 1), -1)
        for part, whole in zip(parts, wholes, strict=True)
    ]
