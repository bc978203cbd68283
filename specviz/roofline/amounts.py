"""The check on every typed number."""

from specviz.errors import SpecvizError


def require(name: str, value: float, least: float, most: float, unit: str = "") -> None:
    if not least <= value <= most:
        wanted = f"from {least:,.10g} to {most:,.10g} {unit}".rstrip()
        raise SpecvizError(f"{name} is {value:,.10g}, but must be {wanted}.")
