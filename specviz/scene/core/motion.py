"""The moments between two scenes. Going back plays the same transition in reverse.

The exported pages do the same in web/scenes.js: change the two together.
"""

from collections.abc import Iterator
from typing import NamedTuple

from specviz.scene.core.canvas import LOOK, Item, Rect, Scene
from specviz.trace.events import Committed, Drafted, Event, Judged, Rewound, Verified

_LEAVING = 0.15
"""Items that the next scene lacks fade out in this first part of a transition."""
_USUAL_SECONDS = 0.35
_SECONDS: dict[type, float] = {Drafted: 0.6, Verified: 1.3, Judged: 0.35, Committed: 0.7, Rewound: 0.7}


class Drawn(NamedTuple):
    """An item as it is at one moment of a transition."""

    item: Item
    rect: Rect
    opacity: float = 1


def natural_seconds(event: Event | None) -> float:
    """Returns how long the transition into a step takes, where no pace sets it."""
    return _SECONDS.get(type(event), _USUAL_SECONDS)


def still(scene: Scene) -> list[Drawn]:
    return [Drawn(item, item.rect) for item in scene.values() if not item.passing]


def between(earlier: Scene, later: Scene, progress: float) -> list[Drawn]:
    """Items that both scenes have move from one place to the other. The rest come and go."""
    if progress <= 0:
        return still(earlier)
    if progress >= 1:
        return still(later)
    drawn = []
    fading = 1 - progress / _LEAVING
    if fading > 0:
        gone = (item for key, item in earlier.items() if key not in later and not item.passing)
        drawn += [Drawn(item, item.rect, fading) for item in gone]
    for key, item in later.items():
        before = earlier.get(key)
        if before == item and not item.passing:
            drawn.append(Drawn(item, item.rect))
        else:
            drawn += _moving(before, item, progress)
    return drawn


def _moving(before: Item | None, item: Item, progress: float) -> Iterator[Drawn]:
    """Yields what shows of one item on its way. `before` is None if the item is new."""
    start, end = item.when
    part = min(1.0, max(0.0, (progress - start) / (end - start)))
    # Smoothstep starts and ends slowly.
    eased = part if item.steady else part * part * (3 - 2 * part)
    origin = before.rect if before else item.source or item.rect
    rect = Rect(*(old + (new - old) * eased for old, new in zip(origin, item.rect, strict=True)))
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
