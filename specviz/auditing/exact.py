"""The exact distribution of the first k + 1 tokens, from every branch of a round."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from specviz.auditing.branches import BranchingDraws, NotEnumerable, Path, RandomPath, UnknownDraw
from specviz.auditing.case import Case
from specviz.auditing.findings import Findings, distance, sequence_index, target_sequences
from specviz.auditing.rounds import RoundPlayer, Tokens
from specviz.decoding.interfaces import Floats
from specviz.decoding.rules.base import Rule
from specviz.errors import SpecvizError

_REPEATS, _EDGE_REPEATS = 200, 20
_ESTIMATE_AFTER, _PROBES = 2_000, 300

_Walk = tuple[int, list[int], Tokens, float]
"""The row that it starts in, its script, what it commits, and its chance."""
_Leftover = tuple[tuple[object, ...], tuple[object, ...], float]
"""Noise that a round looked at and a later round will meet again: its keys, what is known, its chance."""


def enumerated(rounds: RoundPlayer) -> Findings:
    case, rule = rounds.case, rounds.new_rule()
    chances, walks = zip(*(_outcomes(rounds, rule, row) for row in range(len(case.targets))), strict=True)
    _check_repeatable(rounds, rule, [walk for each in walks for walk in each])
    emitted = _first_tokens(case, chances)
    # Twelve digits leave out only the rounding of the sums.
    total_variation = round(distance(emitted, target_sequences(case)), 12)
    return Findings(
        case=case,
        emitted=emitted,
        total_variation=total_variation,
        interval=(total_variation, total_variation),
        tokens_per_round=math.fsum(len(tokens) * chance for tokens, chance in chances[0].items()),
        runs=sum(map(len, walks)),
    )


def _outcomes(rounds: RoundPlayer, rule: Rule, row: int) -> tuple[dict[Tokens, float], list[_Walk]]:
    """The chance of all that a round from this row can commit, and each of its branches."""
    outcomes: dict[Tokens, dict[_Leftover, float]] = defaultdict(lambda: defaultdict(float))
    walks: list[_Walk] = []
    script: list[int] | None = []
    most = rounds.case.most_branches
    while script is not None:
        hopeless = len(walks) == _ESTIMATE_AFTER and _estimated_branches(rounds, rule, row) > most
        if hopeless or len(walks) > most:
            raise NotEnumerable("has too many branches")
        path = Path(script)
        tokens = _walk(rounds, rule, BranchingDraws(0, 0, 0, path=path), row)
        outcomes[tokens][_leftover(path, len(tokens))] += path.chance
        walks.append((row, path.script, tokens, path.chance))
        script = path.following()
    return {tokens: _independent_total(leftovers) for tokens, leftovers in outcomes.items()}, walks


def _estimated_branches(rounds: RoundPlayer, rule: Rule, row: int) -> int:
    """On average, the widths along a random path multiply to the number of paths (Knuth's estimate)."""
    luck, total = random.Random(0), 0
    for _ in range(_PROBES):
        path = RandomPath(luck)
        _walk(rounds, rule, BranchingDraws(0, 0, 0, path=path), row)
        total += math.prod(path.widths)
    return total // _PROBES


def _walk(rounds: RoundPlayer, rule: Rule, draws: BranchingDraws, row: int) -> Tokens:
    try:
        return rounds.play(rule, draws, row)
    except (TypeError, AttributeError, SpecvizError) as error:
        # It may be our stand-in for a draw that failed. If the rule is at fault, sampling will fail too.
        cause = error.__cause__ if isinstance(error, SpecvizError) else error
        if isinstance(cause, TypeError | AttributeError) and UnknownDraw.__name__ in str(cause):
            raise NotEnumerable("computes with a draw instead of comparing it") from None
        raise


def _leftover(path: Path, length: int) -> _Leftover:
    # A key of one number is a place in the text; any other belongs to this round alone.
    ahead = {
        name: source
        for name, source in path.sources.items()
        if len(name[1]) == 1 and name[1][0] >= length and source.chance < 1
    }
    if not ahead:
        return (), (), 1.0
    sources = ahead.values()
    return tuple(ahead), tuple(s.known() for s in sources), math.prod(s.chance for s in sources)


def _independent_total(leftovers: dict[_Leftover, float]) -> float:
    """An outcome's chance. Rounds can be chained only if it says nothing of the noise that lies ahead."""
    total = math.fsum(leftovers.values())
    same_keys = len({keys for keys, _, _ in leftovers}) == 1
    if not same_keys or any(abs(chance - total * prior) > 1e-13 for (*_, prior), chance in leftovers.items()):
        raise NotEnumerable("looks at noise that a later round uses")
    return total


def _check_repeatable(rounds: RoundPlayer, rule: Rule, walks: list[_Walk]) -> None:
    """Catch a rule with a memory or randomness of its own, by walking again as if later in a run."""
    repeats = _EDGE_REPEATS if rounds.case.edge else _REPEATS
    picked = random.Random(0).choices(walks, [chance for *_, chance in walks], k=repeats)
    for number, (row, script, tokens, chance) in enumerate(picked):
        path = Path(list(script))
        again = _walk(rounds, rule, BranchingDraws(number, number, 3 * number, path=path), row)
        if (again, path.chance) != (tokens, chance):
            raise NotEnumerable("does not always answer the same draws in the same way")


def _first_tokens(case: Case, chances: Sequence[dict[Tokens, float]]) -> Floats:
    """Chain rounds, each drafting k tokens afresh, until they have written k + 1. `chances` is by row."""
    width, count = case.width, case.k + 1
    by_length = [np.zeros((len(chances), width**length)) for length in range(count + 1)]
    for row, outcomes in enumerate(chances):
        for tokens, chance in outcomes.items():
            by_length[len(tokens)][row, sequence_index(tokens, width)] = chance
    rows_after = [case.row_after(token) for token in range(width)]
    firsts = [np.ones((len(chances), 1))]
    for wanted in range(1, count + 1):
        total = np.zeros((len(chances), width**wanted))
        for length in range(1, count + 1):
            if length < wanted:
                by_last_token = by_length[length].reshape(len(chances), -1, width, 1)
                total += (by_last_token * firsts[wanted - length][rows_after]).reshape(total.shape)
            else:
                total += by_length[length].reshape(*total.shape, -1).sum(axis=2)
        firsts.append(total)
    emitted: Floats = firsts[count][0]
    return emitted
