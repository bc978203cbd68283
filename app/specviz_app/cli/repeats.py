"""Refuses an option that takes one value and was given twice. Typer would keep the last, in silence."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption

from specviz.errors import SpecvizError


class StrictCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, TyperOption) and _takes_one_value(option):
                names = " or ".join([*option.opts, *option.secondary_opts])
                raise SpecvizError(f"{names} was given {times} times, but it takes one value. Give it once.")
        return super().parse_args(ctx, args)


def _takes_one_value(option: TyperOption) -> bool:
    """A plain switch means the same however often it comes. One with an opposite does not."""
    if option.is_flag:
        return bool(option.secondary_opts)
    return not option.multiple
