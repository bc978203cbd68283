"""A position of a real run, cut down to a vocabulary that can be audited."""

from dataclasses import dataclass

from specviz.errors import SpecvizError
from specviz.replay.chart import chart_rows, prefix_text
from specviz.replay.frame import Frame

_TOKENS = 5
OTHER = "⟨other⟩"


@dataclass(frozen=True)
class Picked:
    labels: tuple[str, ...]
    p: tuple[float, ...]
    q: tuple[float, ...]
    lumped: bool
    description: str


def picked(frame: Frame | None) -> Picked:
    """The guess, the chosen token and the likeliest at the selected position, and all the others as one."""
    position = frame.column.position if frame else None
    if frame is None or position is None or position.target is None or position.draft is None:
        raise SpecvizError(
            "The audit needs a position with both p and q. In the Step tab, select a guess that the target "
            "has scored, then come back."
        )
    *rows, tail = chart_rows(frame.replay, frame.column, len(position.tokens))
    rows.sort(key=lambda row: (row.fate is None, -(row.target or 0)))
    shown, hidden = sorted(rows[:_TOKENS], key=lambda row: -(row.target or 0)), [*rows[_TOKENS:], tail]
    entries = [(row.label, row.target or 0.0, row.draft or 0.0) for row in shown]
    rest = min(1.0, sum(row.target or 0 for row in hidden)), min(1.0, sum(row.draft or 0 for row in hidden))

    source = f"From the run, after “{prefix_text(frame.replay, frame.column.context[-3:])}”"
    if position.target.greedy_token is not None:
        source += " (at temperature 0, so these are the softmax of its logits)"
    description = f"{source}."
    if any(rest):
        entries.append((OTHER, *rest))
        description += (
            f" All other tokens are lumped into “{OTHER}”, so the figures only approximate the run's."
        )
    labels, p, q = zip(*entries, strict=True)
    return Picked(labels, p, q, any(rest), description)
