"""One HTML file that steps through a run, offline."""

import base64
import gzip
import json
from string import Template

from specviz.replay.export.request import caption
from specviz.replay.frame import Frame
from specviz.replay.prose.wording import undirected
from specviz.replay.replay import Replay
from specviz.trace.events import Rewound
from specviz_app.export.svg import xml_text
from specviz_app.views.theme import Theme
from specviz_resources import EXPORT_PAGE


class WebPage:
    """Each step is a list of pieces of SVG, and each distinct piece is stored once."""

    def __init__(self, replay: Replay, theme: Theme) -> None:
        self._replay, self._theme = replay, theme
        self._pieces: dict[str, int] = {}
        self._pictures: list[list[int]] = []
        self._steps: list[dict[str, object]] = []
        self._first = ""

    def add_step(self, frame: Frame, pieces: list[str]) -> None:
        self._first = self._first or "".join(pieces)
        self._pictures.append([self._pieces.setdefault(piece, len(self._pieces)) for piece in pieces])
        said = "".join(part if isinstance(part, str) else part.text for part in frame.narration)
        self._steps.append({"step": frame.cursor, "said": said, "ends": isinstance(frame.event, Rewound)})

    def content(self) -> bytes:
        drawings = _json({"pieces": list(self._pieces), "pictures": self._pictures}).encode()
        header, tokens = self._replay.header, self._replay.tokens
        page = Template(EXPORT_PAGE.read_text(encoding="utf-8")).substitute(
            {role: self._theme.colour(role).name() for role in ("window", "panel", "line", "text", "muted")},
            title=xml_text(caption(header)),
            first=self._first,
            prompt=xml_text(undirected(header.settings.prompt)),
            answer=xml_text(undirected("".join(token.piece or "" for token in tokens))),
            steps=_json(self._steps),
            drawings=base64.b64encode(gzip.compress(drawings, 6, mtime=0)).decode(),
        )
        return page.encode()


def _json(value: object) -> str:
    """Without a single `<`, so that no token can end the script element that holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
