"""What a target pass costs, as measured on this machine."""

from dataclasses import dataclass

FREE = 1.2
"""A pass that takes no more than this many one-position passes counts as free verification."""


@dataclass(frozen=True)
class PassCosts:
    """Seconds for one pass."""

    title: str
    by_positions: dict[int, float]
    """One sequence, with this many new positions."""
    plain_by_batch: dict[int, float]
    """This many sequences, with one new position each."""
    verify_by_batch: dict[int, float]
    """This many sequences, with `verified` new positions each."""
    verified: int

    @property
    def free_positions(self) -> int:
        """The most positions for which the pass, and every smaller one, was nearly free."""
        return _last_free({n: seconds / self.by_positions[1] for n, seconds in self.by_positions.items()})

    @property
    def verify_cost_by_batch(self) -> dict[int, float]:
        """A verifying pass, in plain passes at the same batch size."""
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
