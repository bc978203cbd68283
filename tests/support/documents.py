"""Comparing today's JSON with what a release wrote."""


def holds(whole, part):
    """Whether `whole` has everything that `part` has. It may have more keys."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part
