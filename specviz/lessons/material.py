"""What a slide is made from: the runs that its step names, and the moment in them that it asks for."""

from collections.abc import Mapping
from functools import cached_property

from specviz.errors import SpecvizError
from specviz.lessons.facts import round_facts
from specviz.lessons.format import MAX_K, SlideKeys, listed, unknown
from specviz.lessons.measurements import bundled_measurements
from specviz.lessons.runs import TitledRun
from specviz.replay.frame import Frame, frame_at
from specviz.replay.prose.wording import counted
from specviz.replay.replay import Place, Replay
from specviz.replay.rounds import PHASES, RoundState, round_state

MOMENTS = ("start", *PHASES.values(), "end")
_MOST_LEAD_UP = 16
_MOST_COMPARED = 3
_MOST_IN_CHAIN = 5
_DEFAULT_K = 4


class Material:
    """Gives a figure what it needs of a step. Whatever the step lacks is an error that says what to add."""

    def __init__(self, keys: SlideKeys, runs: Mapping[str, TitledRun]) -> None:
        for name in listed(keys.run):
            if name not in runs:
                raise unknown("run", name, runs)
        if keys.at not in MOMENTS:
            raise unknown("moment", keys.at, MOMENTS)
        self.keys = keys
        self.runs = [runs[name] for name in listed(keys.run)]

    @property
    def replay(self) -> Replay:
        if not self.runs:
            raise SpecvizError("this view shows a run. Name one with the key “run”.")
        return self.runs[0].replay

    @property
    def round_index(self) -> int:
        if self.keys.round:
            return self.keys.round - 1
        return self.replay.metrics.rounds - 1 if self.keys.at == "end" else 0

    @property
    def selected(self) -> int:
        """This is the index of the step's position in its round."""
        return (self.keys.position or 1) - 1

    @cached_property
    def whole_round(self) -> RoundState:
        """This is the step's round as it ends, wherever the cursor is."""
        replay = self.replay
        number = self.round_index + 1
        if number > replay.metrics.rounds:
            has = counted(replay.metrics.rounds, "round")
            raise SpecvizError(f"“round” is {number}, but the run has {has}. Choose an earlier one.")
        state = round_state(replay, self.round_index, len(replay.events))
        position = self.keys.position
        if position and position > len(state.columns):
            has = counted(len(state.columns), "position")
            raise SpecvizError(f"“position” is {position}, but the round has {has}. Choose an earlier one.")
        return state

    @cached_property
    def frame(self) -> Frame:
        state = self.whole_round
        selection = None
        if self.keys.position:
            selection = Place(self.round_index, self.selected)
        elif self.keys.at == "end":
            # At the end of the run, it is the selection that brings the step's round into view.
            selection = Place(self.round_index, state.focus)
        return frame_at(self.replay, self._cursor(), selection)

    def _cursor(self) -> int:
        events = self.replay.events
        span = self.replay.rounds[self.round_index]
        at = self.keys.at
        if at == "start":
            return span.start
        if at == "end":
            return len(events)
        cursors = [i + 1 for i in range(span.start, span.end) if PHASES.get(type(events[i])) == at]
        if not cursors:
            number = self.round_index + 1
            raise SpecvizError(f"round {number} has no “{at}” phase. Choose another moment for “at”.")
        return cursors[: self.keys.position][-1]

    def lead_up(self, last_shown: Frame | None) -> tuple[Frame, ...]:
        """Returns the frames that play before the step's own: from the last shown, or the round's start."""
        if self.keys.at in ("start", "end"):
            return ()
        start = self.replay.rounds[self.round_index].start
        end = self.frame.cursor
        if last_shown and last_shown.replay is self.replay and start <= last_shown.cursor <= end:
            start = last_shown.cursor
        return tuple(frame_at(self.replay, cursor) for cursor in range(start, end)[-_MOST_LEAD_UP:])

    def facts(self) -> dict[str, str]:
        return round_facts(self.replay, self.whole_round, self.selected)

    def compared_runs(self) -> list[TitledRun]:
        if not 1 <= len(self.runs) <= _MOST_COMPARED:
            raise SpecvizError(
                f"this view compares 1 to {_MOST_COMPARED} runs. List them with the key “run”."
            )
        return self.runs

    def chain(self) -> RoundState:
        """Returns the whole round, which must be a short chain of guesses."""
        state = self.whole_round
        if state.branches:
            raise SpecvizError(
                "this view shows a chain of guesses. For a tree, use “round”, “mask” or “cache”."
            )
        if not 1 <= len(state.guesses) <= _MOST_IN_CHAIN:
            raise SpecvizError(
                f"this view needs a round of 1 to {_MOST_IN_CHAIN} guesses. Choose another round or k."
            )
        return state

    def check_room(self, view: str, most_guesses: int) -> None:
        if len(self.whole_round.nodes) > most_guesses:
            raise SpecvizError(f"the view “{view}” has room for {most_guesses} guesses. Draft fewer.")

    # The sliders move by hundredths, and the results must be those of the values that they show.

    @property
    def alpha(self) -> float:
        alpha = self.keys.alpha
        if alpha is None and self.runs:
            alpha = self.replay.metrics.alpha
        if alpha is None:
            raise SpecvizError("this view needs α. Give “alpha”, or a “run” that has a draft.")
        return round(alpha, 2)

    @property
    def draft_cost(self) -> float:
        """This is the cost of a draft's pass, in target passes."""
        cost = self.keys.draft_cost
        if cost is None:
            cost = min(1.0, bundled_measurements().draft_cost)
        return round(cost, 2)

    @property
    def k(self) -> int:
        """A step that asks for the best k leaves it to its figure to replace this."""
        if isinstance(self.keys.k, int):
            return self.keys.k
        if self.runs:
            return min(MAX_K, max(1, self.replay.header.settings.k))
        return _DEFAULT_K
