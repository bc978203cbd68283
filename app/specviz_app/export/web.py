"""One HTML file that steps through a run, offline. It holds scenes as data."""

import base64
import gzip
import json
from collections.abc import Sequence
from string import Template

import msgspec

from specviz.replay.export.request import caption
from specviz.replay.frame import Frame
from specviz.replay.prose.sentences import plain_text
from specviz.replay.prose.terms import TERMS
from specviz.replay.prose.wording import undirected
from specviz.replay.replay import Replay
from specviz.scene.colours import colour
from specviz.scene.items import LOOK, Item
from specviz.scene.motion import natural_seconds
from specviz.scene.sheet import Sheet
from specviz.scene.svg import FONTS, svg, xml_text
from specviz.trace.events import Rewound
from specviz_resources import EXPORT_PAGE


class WebPage:
    """Each sheet is one layout. A step is a list of items, and each distinct item is stored once."""

    def __init__(self, replay: Replay, dark: bool, sheets: Sequence[Sheet]) -> None:
        self._replay, self._dark, self._sheets = replay, dark, sheets
        self._items: dict[tuple[str, Item], int] = {}
        self._scenes: list[list[list[int]]] = [[] for _ in sheets]
        self._steps: list[dict[str, object]] = []
        self._first = ""

    def add_step(self, frame: Frame) -> None:
        items = self._items
        for sheet, scenes in zip(self._sheets, self._scenes, strict=True):
            scene = sheet.scene(frame)
            scenes.append([items.setdefault(entry, len(items)) for entry in scene.items()])
            self._first = self._first or svg(
                scene, sheet.width, sheet.height, caption(frame.replay.header), self._dark
            )
        ends, seconds = isinstance(frame.event, Rewound), natural_seconds(frame.event)
        self._steps.append(
            {"step": frame.cursor, "said": plain_text(frame.narration), "ends": ends, "seconds": seconds}
        )

    def content(self) -> bytes:
        header, tokens = self._replay.header, self._replay.tokens
        page = Template(EXPORT_PAGE.read_text(encoding="utf-8")).substitute(
            {role: colour(role, self._dark) for role in ("window", "panel", "line", "text", "muted")},
            fonts=FONTS,
            title=xml_text(caption(header)),
            first=self._first,
            prompt=xml_text(undirected(header.settings.prompt)),
            answer=xml_text(undirected("".join(token.piece or "" for token in tokens))),
            # Without a single `<`, no token can end the script element that holds it.
            steps=json.dumps(self._steps, separators=(",", ":")).replace("<", "\\u003c"),
            drawings=base64.b64encode(gzip.compress(self._drawings(), 4, mtime=0)).decode(),
        )
        return page.encode()

    def _drawings(self) -> bytes:
        """Lengths are in tenths of a pixel."""
        keys: dict[str, int] = {}
        looks: dict[object, int] = {}
        items = [
            (
                keys.setdefault(key, len(keys)),
                looks.setdefault(item[LOOK], len(looks)),
                [int(length * 10) for length in item.rect],
                item.source and [int(length * 10) for length in item.source],
                item.when,
                item.passing,
                item.steady,
                item.term,
            )
            for key, item in self._items
        ]
        names = {name for _, item in self._items for name in (item.fill, item.line, item.ink) if name}
        layouts = zip(self._sheets, self._scenes, strict=True)
        return msgspec.json.encode(
            {
                "fields": Item._fields[LOOK],
                "looks": list(looks),
                "items": items,
                "colours": {name: colour(name, self._dark) for name in sorted(names)},
                "terms": TERMS,
                "layouts": [
                    {"width": s.width, "height": s.height, "scenes": scenes} for s, scenes in layouts
                ],
            }
        )
