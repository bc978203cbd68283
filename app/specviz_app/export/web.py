"""One HTML file that steps through a run, offline. It holds scenes as data."""

import json
from collections.abc import Sequence

from specviz.exporting.request import caption
from specviz.replay.frame import Frame
from specviz.replay.prose.sentences import plain_text
from specviz.replay.prose.wording import undirected
from specviz.replay.replay import Replay
from specviz.scene.core.motion import natural_seconds
from specviz.scene.core.svg import svg, xml_text
from specviz.scene.sheet import Sheet
from specviz.trace.events import Rewound
from specviz_app.export.packing import Packer, filled
from specviz_resources import EXPORT_PAGE


class WebPage:
    """Each sheet is one layout."""

    def __init__(self, replay: Replay, dark: bool, sheets: Sequence[Sheet]) -> None:
        self._replay, self._dark, self._sheets = replay, dark, sheets
        self._packer = Packer(dark)
        self._scenes: list[list[list[int]]] = [[] for _ in sheets]
        self._steps: list[dict[str, object]] = []
        self._first = ""

    def add_step(self, frame: Frame) -> None:
        for sheet, scenes in zip(self._sheets, self._scenes, strict=True):
            scene = sheet.scene(frame)
            scenes.append(self._packer.add(scene))
            self._first = self._first or svg(
                scene, sheet.width, sheet.height, caption(frame.replay.header), self._dark
            )
        ends, seconds = isinstance(frame.event, Rewound), natural_seconds(frame.event)
        self._steps.append(
            {"step": frame.cursor, "said": plain_text(frame.narration), "ends": ends, "seconds": seconds}
        )

    def content(self) -> bytes:
        header, tokens = self._replay.header, self._replay.tokens
        pairs = zip(self._sheets, self._scenes, strict=True)
        layouts = [
            {"width": sheet.width, "height": sheet.height, "scenes": scenes} for sheet, scenes in pairs
        ]
        return filled(
            EXPORT_PAGE,
            self._dark,
            title=xml_text(caption(header)),
            first=self._first,
            prompt=xml_text(undirected(header.settings.prompt)),
            answer=xml_text(undirected("".join(token.piece or "" for token in tokens))),
            # Without a single `<`, no token can end the script element that holds it.
            steps=json.dumps(self._steps, separators=(",", ":")).replace("<", "\\u003c"),
            drawings=self._packer.packed(layouts=layouts),
        )
