"""The exact distribution of the first k + 1 tokens, from every branch of a round."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from specviz.auditing.branches import BranchingDraws, NotEnumerable, RandomWalk, UnknownDraw, Walk
from specviz.auditing.case import Case
from specviz.auditing.findings import Findings, distance, sequence_index, target_sequences
from specviz.auditing.rounds import RoundPlayer, Tokens
from specviz.decoding.interfaces import Floats
from specviz.decoding.rules.base import Rule
from specviz.errors import SpecvizError

_REPEATS = 200
"""This many walks are made again, to check that the rule answers in the same way."""
_EDGE_REPEATS = 20
_WALKS_BEFORE_ESTIMATE = 2_000
_WALKS_IN_ESTIMATE = 300
_ROUNDING = 1e-13


class _Branch(NamedTuple):
    """One way for a round to go."""

    row: int
    script: list[int]
    committed: Tokens
    chance: float


class _Leftover(NamedTuple):
    """The noise that a round looked at, and that a later round will meet again."""

    keys: tuple[object, ...]
    known: tuple[object, ...]
    chance: float


_NO_LEFTOVER = _Leftover((), (), 1.0)


def enumerated(rounds: RoundPlayer) -> Findings:
    """Measures the case exactly. Raises `NotEnumerable` if the rule's branches cannot be listed."""
    case = rounds.case
    rule = rounds.new_rule()
    chances = []
    branches = []
    for row in range(len(case.targets)):
        row_chances, row_branches = _outcomes(rounds, rule, row)
        chances.append(row_chances)
        branches += row_branches
    _check_repeatable(rounds, rule, branches)
    emitted = _first_tokens(case, chances)
    # Twelve digits leave out only the rounding of the sums.
    total_variation = round(distance(emitted, target_sequences(case)), 12)
    return Findings(
        case=case,
        emitted=emitted,
        total_variation=total_variation,
        interval=(total_variation, total_variation),
        tokens_per_round=math.fsum(len(tokens) * chance for tokens, chance in chances[0].items()),
        runs=len(branches),
    )


def _outcomes(rounds: RoundPlayer, rule: Rule, row: int) -> tuple[dict[Tokens, float], list[_Branch]]:
    """Follows every branch of a round from this row. Returns the chance of each commit, and the branches."""
    outcomes: dict[Tokens, dict[_Leftover, float]] = defaultdict(lambda: defaultdict(float))
    branches: list[_Branch] = []
    script: list[int] | None = []
    most = rounds.case.most_branches
    while script is not None:
        hopeless = len(branches) == _WALKS_BEFORE_ESTIMATE and _estimated_branches(rounds, rule, row) > most
        if hopeless or len(branches) > most:
            raise NotEnumerable("has too many branches")
        walk = Walk(script)
        committed = _play(rounds, rule, BranchingDraws(0, 0, 0, walk=walk), row)
        outcomes[committed][_leftover(walk, len(committed))] += walk.chance
        branches.append(_Branch(row, walk.script, committed, walk.chance))
        script = walk.next_script()
    chances = {committed: _independent_total(leftovers) for committed, leftovers in outcomes.items()}
    return chances, branches


def _estimated_branches(rounds: RoundPlayer, rule: Rule, row: int) -> int:
    """On average, the widths along a random walk multiply to the number of walks (Knuth's estimate)."""
    generator = random.Random(0)
    total = 0
    for _ in range(_WALKS_IN_ESTIMATE):
        walk = RandomWalk(generator)
        _play(rounds, rule, BranchingDraws(0, 0, 0, walk=walk), row)
        total += math.prod(walk.widths)
    return total // _WALKS_IN_ESTIMATE


def _play(rounds: RoundPlayer, rule: Rule, draws: BranchingDraws, row: int) -> Tokens:
    try:
        return rounds.play(rule, draws, row)
    except (TypeError, AttributeError, SpecvizError) as error:
        # It may be our stand-in for a draw that failed. If the rule is at fault, sampling will fail too.
        cause = error.__cause__ if isinstance(error, SpecvizError) else error
        if isinstance(cause, TypeError | AttributeError) and UnknownDraw.__name__ in str(cause):
            raise NotEnumerable("computes with a draw instead of comparing it") from None
        raise


def _leftover(walk: Walk, committed: int) -> _Leftover:
    ahead = {}
    for (purpose, key), draw in walk.sources.items():
        # A key of one number is a place in the text. Any other belongs to this round alone.
        is_ahead = len(key) == 1 and key[0] >= committed
        if is_ahead and draw.chance < 1:
            ahead[purpose, key] = draw
    if not ahead:
        return _NO_LEFTOVER
    known = tuple(draw.known() for draw in ahead.values())
    return _Leftover(tuple(ahead), known, math.prod(draw.chance for draw in ahead.values()))


def _independent_total(leftovers: dict[_Leftover, float]) -> float:
    """Returns an outcome's chance. Rounds can be chained only if it says nothing of the noise ahead."""
    total = math.fsum(leftovers.values())
    same_keys = len({leftover.keys for leftover in leftovers}) == 1
    dependent = any(abs(joint - total * leftover.chance) > _ROUNDING for leftover, joint in leftovers.items())
    if dependent or not same_keys:
        raise NotEnumerable("looks at noise that a later round uses")
    return total


def _check_repeatable(rounds: RoundPlayer, rule: Rule, branches: list[_Branch]) -> None:
    """Catches a rule with a memory or randomness of its own, by walking again as if later in a run."""
    repeats = _EDGE_REPEATS if rounds.case.is_edge else _REPEATS
    picked = random.Random(0).choices(branches, [branch.chance for branch in branches], k=repeats)
    for number, branch in enumerate(picked):
        walk = Walk(list(branch.script))
        # The seed, the round and the position all change, and none of them should matter.
        committed = _play(rounds, rule, BranchingDraws(number, number, 3 * number, walk=walk), branch.row)
        if committed != branch.committed or walk.chance != branch.chance:
            raise NotEnumerable("does not always answer the same draws in the same way")


def _first_tokens(case: Case, chances: Sequence[dict[Tokens, float]]) -> Floats:
    """Chains rounds until they have written k + 1 tokens, and returns the chance of each such sequence.

    `chances` holds, for each row, the chance of everything that a round from there can commit.
    """
    width = case.width
    count = case.k + 1
    rows = len(chances)
    # one_round[n][row, sequence] is the chance that a round from that row commits just those n tokens.
    one_round = [np.zeros((rows, width**length)) for length in range(count + 1)]
    for row, outcomes in enumerate(chances):
        for tokens, chance in outcomes.items():
            one_round[len(tokens)][row, sequence_index(tokens, width)] = chance

    # begins[n][row, sequence] is the chance that a text from that row begins with those n tokens.
    begins = [np.ones((rows, 1))]
    rows_after = [case.row_after(token) for token in range(width)]
    for wanted in range(1, count + 1):
        total = np.zeros((rows, width**wanted))
        for length in range(1, count + 1):
            if length < wanted:
                # The first round falls short, and later rounds go on from its last token.
                by_last_token = one_round[length].reshape(rows, -1, width, 1)
                rest = begins[wanted - length][rows_after]
                total += (by_last_token * rest).reshape(total.shape)
            else:
                # The first round writes enough, and its further tokens do not matter.
                total += one_round[length].reshape(*total.shape, -1).sum(axis=2)
        begins.append(total)
    emitted: Floats = begins[count][0]
    return emitted
