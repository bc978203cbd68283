import base64
import gzip
import io
import json
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageSequence
from PySide6.QtCore import QByteArray
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from specviz.replay.export.request import Request
from specviz_app.export.job import export_job
from specviz_app.export.sheet import Sheet
from specviz_app.export.svg import svg_pieces
from specviz_app.views.theme import Theme
from support.tables import constant, hashed, replayed, scripted, weather

MARKUP = ["</script>", "<s>", "<br>", "&lt;", "<!--", "$title", "]]>", "שלום"]
needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler-utils")


@pytest.fixture
def export(qapp, tmp_path):
    def to(suffix, replay, first, last=None, **options):
        path = tmp_path / f"out{suffix}"
        list(export_job(replay, Request(path=path, steps=range(first, (last or first) + 1), **options)))
        return path

    return to


def saying(words, **options):
    script = range(len(words) + 1)
    target, draft = (scripted(script, len(script)) for _ in range(2))
    return replayed(target, draft, words=["a", *words], **{"k": 8, "max_new_tokens": len(words), **options})


def strings(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def pdf_text(path):
    return subprocess.run(["pdftotext", "-raw", path, "-"], capture_output=True, encoding="utf-8").stdout


def pixels(source):
    return np.asarray(Image.open(source).convert("RGB"), dtype=int)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self._id = [], {}, None
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self._id = dict(attrs).get("id", tag)

    def handle_data(self, data):
        self.texts.setdefault(self._id, data)

    def pictures(self):
        drawings = json.loads(gzip.decompress(base64.b64decode(self.texts["drawings"])))
        return ["".join(drawings["pieces"][piece] for piece in picture) for picture in drawings["pictures"]]


def test_svg_is_vector_with_the_steps_own_text(export):
    svg = export(".svg", weather(), 10).read_bytes()
    expected = {"·nice", "✓ accepted", "✕ rejected", "– never judged", "↻ ·not", "5 → 3 (−2)"}
    assert expected <= set(strings(svg))
    root = ElementTree.fromstring(svg)
    ids = [element.get("id") for element in root.iterfind(".//*[@id]")]
    assert (root.findall(".//{*}image"), len(ids)) == ([], len(set(ids)))


def test_an_svg_looks_like_the_png(export):
    replay = weather()
    png, renderer = pixels(export(".png", replay, 10, scale=1)), QSvgRenderer()
    assert renderer.load(QByteArray(export(".svg", replay, 10).read_bytes()))
    drawn = QImage(renderer.defaultSize(), QImage.Format.Format_RGB888)
    with QPainter(drawn) as painter:
        renderer.render(painter)
    svg = np.frombuffer(drawn.constBits(), np.uint8).reshape(png.shape)
    assert (np.abs(svg - png).max(axis=2) > 100).mean() < 0.02


@pytest.mark.parametrize("dark", [False, True])
def test_the_bars_of_a_png_have_the_lengths_of_their_probabilities(export, dark):
    replay = replayed(constant([0.6, 0.3, 0.1]), constant([0.2, 0.1, 0.7]), temperature=1, k=1)
    picture = pixels(export(".png", replay, replay.rounds[0].start + 2, view="probabilities", dark=dark))
    filled = (picture == Theme(dark).colour("target").getRgb()[:3]).all(axis=2)
    widths = np.array([max(map(len, row.tobytes().split(b"\0"))) for row in filled])
    for probability in (0.3, 0.1):
        assert (abs(widths - widths.max() * probability / 0.6) <= 3).sum() > 10
    assert widths.max() > 100


@needs_poppler
def test_a_pdf_is_vector_with_a_page_of_real_text_for_each_step(export):
    path = export(".pdf", weather(), 9, 10)
    pages = pdf_text(path).split("\f")[:-1]
    assert ["(−2)" in page for page in pages] == [False, True]
    assert all("never judged" in page for page in pages)
    assert b"/Image\n" not in path.read_bytes()


def test_a_gif_has_a_frame_like_the_png_for_each_step(export):
    replay = weather()
    gif = Image.open(io.BytesIO(export(".gif", replay, 7, 10, seconds=0.5, view="round").read_bytes()))
    frames = [(np.asarray(frame.convert("RGB")), dict(frame.info)) for frame in ImageSequence.Iterator(gif)]
    assert [info["duration"] for _, info in frames] == [500, 500, 500, 1000]
    for step, (frame, _) in enumerate(frames, 7):
        error = np.abs(frame - pixels(export(".png", replay, step, view="round", scale=1))).max(axis=2)
        assert (error.max() < 40, (error == 0).mean() > 0.9) == (True, True)


def test_tokens_stay_text_in_svg(export):
    replay = saying([*MARKUP, "\x00\x1b", "\n", "\t"], k=10)
    shown = strings(export(".svg", replay, replay.rounds[0].end).read_bytes())
    assert set(MARKUP) | {"↵"} <= set(shown)


@needs_poppler
def test_tokens_stay_text_in_pdf(export):
    replay = saying(MARKUP[:-1])
    assert "".join(MARKUP[:-1]) in pdf_text(export(".pdf", replay, len(replay.events), view="text"))


def test_tokens_stay_text_in_a_web_page_that_fetches_nothing(export):
    replay = saying(MARKUP)
    page = Page(export(".html", replay, 8, 11).read_text(encoding="utf-8"))
    tags = [tag for tag, _ in page.tags]
    assert (tags.count("script"), {"s", "br"} & set(tags)) == (3, set())
    assert not any({"src", "href"} & set(attributes) for _, attributes in page.tags)
    assert page.texts["answer"] == "".join(MARKUP)
    assert [each["step"] for each in json.loads(page.texts["steps"])] == [8, 9, 10, 11]
    assert set(MARKUP) <= set(strings(page.pictures()[-1]))


def test_a_web_page_holds_what_drawing_every_widget_afresh_gives(export, tmp_path):
    replay = replayed(hashed(), hashed(1), k=2, temperature=1, max_new_tokens=4)
    request = Request(path=tmp_path, steps=range(len(replay.events) + 1))
    pictures = Page(export(".html", replay, 0, len(replay.events)).read_text(encoding="utf-8")).pictures()
    sheet = Sheet(replay, request)
    for step, picture in zip(request.steps, pictures, strict=True):
        sheet.advance(step)
        fresh = "".join(svg_pieces(sheet, sheet.theme.colour("window"), ""))
        assert picture.partition("</title>")[2] == fresh.partition("</title>")[2], step
    sheet.deleteLater()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_arrow_keys_step_through_a_web_page_in_a_browser(export, tmp_path):
    path = export(".html", weather(), 7, 10)
    keys = """<script>for (const key of ["End", "ArrowLeft", "ArrowLeft", "ArrowRight"])
        dispatchEvent(new KeyboardEvent("keydown", {key}));</script>"""
    path.write_bytes(path.read_bytes() + keys.encode())
    # Chromium cannot start its sandbox as root, or in most containers.
    options = ["--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"]
    options += ["--virtual-time-budget=5000", f"--user-data-dir={tmp_path / 'browser'}"]
    shown = subprocess.run(["chromium", *options, path.as_uri()], capture_output=True, timeout=120).stdout
    assert b">step 9 of 19</text>" in shown


@pytest.mark.parametrize("rule", ["top-n", "rejection"])
def test_every_format_says_table_driven_and_only_a_lossy_run_says_lossy(export, rule):
    replay = weather(rule=rule, temperature=1)
    said = [
        " ".join(strings(export(".svg", replay, 1, view="text").read_bytes())),
        Page(export(".html", replay, 1, view="text").read_text(encoding="utf-8")).texts["title"],
        Image.open(export(".png", replay, 1, view="text")).text["Title"],
        Image.open(export(".gif", replay, 1, view="text")).info["comment"].decode(),
        json.loads(export(".json", replay, 1).read_bytes())["traceEvents"][0]["args"]["name"],
    ]
    if shutil.which("pdftotext"):
        said.append(pdf_text(export(".pdf", replay, 1, view="text")))
    for text in said:
        assert (text.count("table-driven"), "LOSSY" in text) == (1, rule == "top-n"), text


def test_a_picture_grows_to_hold_the_whole_text_and_a_long_round(qapp, tmp_path):
    replay = replayed(hashed(), hashed(1), k=40, max_new_tokens=50)
    end = replay.rounds[3].end
    sheet = Sheet(replay, Request(path=tmp_path, steps=range(end, end + 1)))
    sheet.advance(end)
    bars = [child for child in sheet.findChildren(object) if child.inherits("QScrollBar")]
    assert {bar.maximum() for bar in bars if bar.orientation().name == "Vertical"} == {0}
    sheet.deleteLater()
