"""The moments between two scenes. Going back plays the same transition in reverse.

The exported pages do the same in web/scenes.js: change the two together.
"""

from collections.abc import Iterator
from typing import NamedTuple

from specviz.scene.core.canvas import LOOK, Item, Rect, Scene
from specviz.trace.events import Committed, Drafted, Event, Judged, Rewound, Verified

_LEAVING = 0.15
_SECONDS: dict[type, float] = {Drafted: 0.6, Verified: 1.3, Judged: 0.35, Committed: 0.7, Rewound: 0.7}


class Drawn(NamedTuple):
    item: Item
    rect: Rect
    opacity: float = 1


def natural_seconds(event: Event | None) -> float:
    """How long the transition into a step takes, where no pace sets it."""
    return _SECONDS.get(type(event), 0.35)


def still(scene: Scene) -> list[Drawn]:
    return [Drawn(item, item.rect) for item in scene.values() if not item.passing]


def between(earlier: Scene, later: Scene, progress: float) -> list[Drawn]:
    """Items that both scenes have move from one place to the other. The rest come and go."""
    if not 0 < progress < 1:
        return still(later if progress >= 1 else earlier)
    drawn = []
    if (left := 1 - progress / _LEAVING) > 0:
        gone = (item for key, item in earlier.items() if key not in later and not item.passing)
        drawn += [Drawn(item, item.rect, left) for item in gone]
    for key, item in later.items():
        before = earlier.get(key)
        drawn += (
            [Drawn(item, item.rect)]
            if before == item and not item.passing
            else _moving(before, item, progress)
        )
    return drawn


def _moving(before: Item | None, item: Item, progress: float) -> Iterator[Drawn]:
    start, end = item.when
    part = min(1.0, max(0.0, (progress - start) / (end - start)))
    eased = part if item.steady else part * part * (3 - 2 * part)
    origin = before.rect if before else item.source or item.rect
    rect = Rect(*(a + (b - a) * eased for a, b in zip(origin, item.rect, strict=True)))
    if item.passing:
        if 0 < part < 1 and not before:
            yield Drawn(item, rect)
    elif before is None:
        if part > 0:
            yield Drawn(item, rect, 1 if item.source else eased)
    elif before[LOOK] == item[LOOK] or part == 1:
        yield Drawn(item, rect)
    elif item.fill:
        yield Drawn(before, rect)
        yield Drawn(item, rect, eased)
    else:
        # Two bare texts in one place would be unreadable, so one leaves before the other comes.
        yield Drawn(before if part < 0.5 else item, rect, abs(1 - 2 * part))
