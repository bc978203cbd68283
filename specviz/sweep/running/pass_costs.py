"""Times a model's pass against the number of positions, and against the batch size."""

from collections.abc import Callable

from specviz.decoding.clock import perf_counter
from specviz.decoding.interfaces import BatchableModel, CachedModel
from specviz.errors import SpecvizError
from specviz.replay.costs import PassCosts

POSITIONS = (1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32)
BATCHES = (1, 2, 4, 8, 16, 32)
_CACHED_TOKENS = 16
_REPEATS = 3


def time_pass(model: CachedModel, positions: int) -> float:
    """Times one pass with logits at every position, as in verification. The cache ends as it began."""
    length = model.length
    tokens = [token % model.width for token in range(positions)]
    started = perf_counter()
    model.extend(tokens, positions)
    seconds = perf_counter() - started
    model.rewind(length)
    return seconds


def measure_pass_costs(
    model: BatchableModel, title: str, verified: int, advance: Callable[[int, int], None]
) -> PassCosts:
    """Each figure is the best of three timings, made far apart so that a busy moment spoils only one."""
    needed = _CACHED_TOKENS + max(verified, *POSITIONS)
    if model.context is not None and model.context < needed:
        raise SpecvizError(f"Timing passes needs a context of {needed} positions. Choose another target.")
    model.extend([0] * _CACHED_TOKENS, 1)
    model.rewind(_CACHED_TOKENS)
    shapes = {(1, positions) for positions in POSITIONS}
    shapes |= {(batch, positions) for batch in BATCHES for positions in (1, verified)}
    schedule = sorted(shapes) * _REPEATS
    best: dict[tuple[int, int], float] = {}
    for done, (batch, positions) in enumerate(schedule):
        advance(done, len(schedule))
        # The batched copy is not kept in a variable, so that its cache is freed before the next is made.
        seconds = time_pass(model if batch == 1 else model.batched(batch, positions), positions)
        best[batch, positions] = min(seconds, best.get((batch, positions), seconds))
    return PassCosts(
        title=title,
        by_positions={n: best[1, n] for n in POSITIONS},
        plain_by_batch={batch: best[batch, 1] for batch in BATCHES},
        verify_by_batch={batch: best[batch, verified] for batch in BATCHES},
        verified=verified,
    )
