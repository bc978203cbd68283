"""What a target pass costs, as measured on this machine."""

from dataclasses import dataclass

FREE = 1.2
"""A pass that takes no more than this many one-position passes counts as free verification."""


@dataclass(frozen=True)
class PassCosts:
    """Each dictionary gives the seconds that one pass took, by the size of the pass."""

    title: str
    by_positions: dict[int, float]
    """The key is the number of new positions in a single sequence."""
    plain_by_batch: dict[int, float]
    """The key is the number of sequences, with one new position each."""
    verify_by_batch: dict[int, float]
    """The key is the number of sequences, with `verified` new positions each."""
    verified: int

    @property
    def free_positions(self) -> int:
        """The most positions for which the pass, and every smaller one, was nearly free."""
        return _last_free({n: seconds / self.by_positions[1] for n, seconds in self.by_positions.items()})

    @property
    def verify_cost_by_batch(self) -> dict[int, float]:
        """How many plain passes of the same batch size a verifying pass costs."""
        return {n: seconds / self.plain_by_batch[n] for n, seconds in self.verify_by_batch.items()}

    @property
    def free_batch(self) -> int:
        """The largest batch up to which verifying was nearly free; 0 if it never was."""
        return _last_free(self.verify_cost_by_batch)


def _last_free(ratios: dict[int, float]) -> int:
    last = 0
    for size in sorted(ratios):
        if ratios[size] > FREE:
            break
        last = size
    return last
