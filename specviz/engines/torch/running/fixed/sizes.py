"""The few sizes that passes and caches are rounded up to. The memory check counts with the same ones."""

_SHORTEST = 256
_FINER_FROM = 2048


def padded_width(tokens: int) -> int:
    """Round up to a power of two."""
    return 1 << (tokens - 1).bit_length()


def capacity(positions: int) -> int:
    """Return the slots of a cache for this many positions. A long one has at most a quarter to spare."""
    whole = max(_SHORTEST, padded_width(positions))
    if whole <= _FINER_FROM:
        return whole
    step = whole // 8
    return (positions + step - 1) // step * step


def capacity_before(slots: int) -> int:
    """Return the largest cache that is copied into one of this capacity. For a moment, both exist."""
    if slots <= _SHORTEST:
        return 0
    if slots <= _FINER_FROM:
        return slots // 2
    return slots - padded_width(slots) // 8
