"""Scenes as the data of a web page. web/scenes.js unpacks them."""

import base64
import gzip
from collections.abc import Iterable
from pathlib import Path
from string import Template

import msgspec

from specviz.replay.prose.terms import TERMS
from specviz.scene.core.canvas import LOOK, Item, Scene
from specviz.scene.core.colours import ROLES, colour
from specviz.scene.core.svg import FONTS
from specviz_resources import FOLDER

WEB = FOLDER / "web"


class Packer:
    """A scene is a list of items, and each distinct item is stored once."""

    def __init__(self, dark: bool, colours: Iterable[str] = ()) -> None:
        """`colours` are those that the page's script may name, besides the items' own."""
        self._dark, self._colours = dark, set(colours)
        self._items: dict[tuple[str, Item], int] = {}
        self._keys: dict[str, int] = {}

    def add(self, scene: Scene) -> list[int]:
        return [self._items.setdefault(entry, len(self._items)) for entry in scene.items()]

    def key(self, name: str) -> int:
        return self._keys.setdefault(name, len(self._keys))

    def packed(self, **more: object) -> str:
        """Lengths are in tenths of a pixel."""
        looks: dict[object, int] = {}
        items = [
            (
                self.key(key),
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
        data = {
            "fields": Item._fields[LOOK],
            "looks": list(looks),
            "items": items,
            "colours": {name: colour(name, self._dark) for name in sorted(names | self._colours)},
            "terms": TERMS,
        }
        return base64.b64encode(gzip.compress(msgspec.json.encode(data | more), 4, mtime=0)).decode()


def script(name: str) -> str:
    return (WEB / name).read_text(encoding="utf-8")


def filled(template: Path, dark: bool, **values: str) -> bytes:
    theme = {role: colour(role, dark) for role in ROLES}
    page = Template(template.read_text(encoding="utf-8"))
    return page.substitute(theme, fonts=FONTS, scenes=script("scenes.js"), **values).encode()
