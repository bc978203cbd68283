"""The shape of a draft that branches, as `--tree` gives it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from operator import mul

from specviz.errors import SpecvizError

MAX_NODES = 256
_AUTO = re.compile(r"auto\s*:\s*([0-9]{1,9})", re.IGNORECASE)
_WIDTHS = re.compile(r"[0-9]{1,9}(?:\s*[, ]\s*[0-9]{1,9})*")


@dataclass(frozen=True)
class Shape:
    widths: tuple[int, ...]
    """How many children each node has, by depth. It is empty for `auto:N`, which keeps the N likeliest."""
    nodes: int

    def __str__(self) -> str:
        return ",".join(map(str, self.widths)) or f"auto:{self.nodes}"


@lru_cache(maxsize=64)
def parse_shape(text: str) -> Shape | None:
    """Returns None for an empty text, which asks for a chain."""
    if not (text := text.strip()):
        return None
    shape = None
    if auto := _AUTO.fullmatch(text):
        shape = Shape((), int(auto[1]))
    elif _WIDTHS.fullmatch(text):
        widths = tuple(map(int, re.findall(r"\d+", text)))
        nodes_by_depth = accumulate(widths[: MAX_NODES + 1], mul)
        shape = Shape(widths, sum(nodes_by_depth))
    if shape is None or shape.nodes == 0 or 0 in shape.widths:
        raise SpecvizError(
            f"tree is “{text}”, but must give the children at each depth, as in 3,2,2, or a number of nodes, "
            "as in auto:16."
        )
    if shape.nodes > MAX_NODES:
        count = f"{shape.nodes:,}" if shape.nodes < 1e9 else "over a billion"
        raise SpecvizError(
            f"The tree {text[:40]} has {count} nodes, and one pass checks at most {MAX_NODES}. Choose a "
            "narrower or a shallower one."
        )
    return shape
