"""When speculation pays on any machine: where a pass's time goes, and the speed-up at each batch size."""

from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

from specviz.errors import SpecvizError
from specviz.lessons.board import Board, Control, per_unit
from specviz.lessons.controls import (
    Slider,
    draw_options,
    draw_slider,
    draw_speedups,
    option_readings,
    speculation_readings,
    speedup_readings,
)
from specviz.lessons.facts import yes_or_no
from specviz.lessons.format import MAX_K
from specviz.lessons.live import Readings, fixed, percent, verdict
from specviz.lessons.material import Material
from specviz.lessons.view import View
from specviz.roofline.checks import error_sentence
from specviz.roofline.hardware import GB, HARDWARE, TFLOP, Hardware, hardware_named, typed_hardware
from specviz.roofline.passes import PassTime, RoundTime, Workload
from specviz.roofline.sizes import MODELS, ModelSize, size_named
from specviz.scene.core.canvas import LEFT, RIGHT, Rect
from specviz.scene.core.text import words

_MACHINES = {"Laptop": "laptop", "Mac": "mac", "Gaming card": "rtx4090", "H100": "h100"}
_SIZES = ("llama-3.2-1b", "llama-3.1-8b", "llama-3.1-70b")
_BITS = (16, 8, 4)
_BATCHES = tuple(2**n for n in range(10))
_CONTEXTS = tuple(2**n for n in range(7, 18))
_STEPS = {"bits": _BITS, "context": _CONTEXTS, "batch": _BATCHES}
_TYPED = "the figures that you typed"

_FIELDS = (
    ("bandwidth", "Memory bandwidth", "GB/s", (1.0, 100_000.0)),
    ("flops", "Arithmetic", "TFLOP/s", (0.01, 100_000.0)),
)
"""Each number that may be typed has a reading, a title, a unit, and its least and most."""
_LOAD_SLIDERS = (
    Slider("batch", "Batch: users at once", "target", 0, len(_BATCHES) - 1),
    Slider("context", "Context: tokens each", "target", 0, len(_CONTEXTS) - 1),
)
_ROUND_SLIDERS = {
    Slider("alpha", "α", "accepted", 0, 100): 0.29,
    Slider("k", "k", "draft", 1, MAX_K): 0.25,
    Slider("draft_cost", "Draft cost", "draft", 0, 100): 0.46,
}
"""These stand in one row, each with its share of the width."""
_SEGMENTS = (
    ("target", "reading weights"),
    ("residual", "reading the KV cache"),
    ("muted/60", "further arithmetic"),
    ("draft", "drafting"),
)

_CONTROLS_SHARE = 0.38
_RESULTS_SHARE = 0.595
_FIELD_SHARE = 0.56
_FOOT_HEIGHT = 24
_FOOT_GAP = 4


@dataclass(frozen=True)
class Roofline:
    formula: ClassVar[str] = "roofline"
    source: ClassVar[str] = "Calculated from published peaks. A real speed-up may be well below it"
    sizes: tuple[ModelSize, ...]
    """The model sizes on offer."""
    hardware: Hardware
    size: int
    """An index into `sizes`."""
    bits: int
    context: int
    batch: int
    alpha: float
    k: int
    draft_cost: float

    @property
    def workload(self) -> Workload:
        return Workload(self.hardware, self.sizes[self.size], self.bits, self.context, self.batch)

    @property
    def round(self) -> RoundTime:
        return self.workload.round_time(self.alpha, self.k, self.draft_cost)

    @property
    def fits(self) -> bool:
        return self.workload.memory_warning() is None

    @property
    def by_k(self) -> dict[int, float]:
        return {k: replace(self, k=k).round.speedup for k in range(1, MAX_K + 1)}

    @property
    def best_k(self) -> int:
        speedups = self.by_k
        return max(speedups, key=lambda k: speedups[k])

    def state(self) -> dict[str, Any]:
        machines = [asdict(HARDWARE[name]) for name in _MACHINES.values()]
        return asdict(self) | {"machines": machines, "steps": _STEPS, "typed": _TYPED}

    def changed(self, control: str, value: float) -> "Roofline":
        new: Any
        match control:
            case "bandwidth":
                return self._with_typed_hardware(value, self.hardware.flops / TFLOP)
            case "flops":
                return self._with_typed_hardware(self.hardware.bandwidth / GB, value)
            case "hardware":
                new = HARDWARE[list(_MACHINES.values())[int(value)]]
            case "bits" | "context" | "batch":
                new = _STEPS[control][int(value)]
            case "size" | "k":
                new = int(value)
            case _:
                new = value / 100
        return replace(self, **{control: new})

    def _with_typed_hardware(self, gigabytes_a_second: float, teraflops: float) -> "Roofline":
        return replace(self, hardware=replace(typed_hardware(gigabytes_a_second, teraflops), name=_TYPED))

    def readings(self) -> Readings:
        time = self.round
        hardware = self.hardware
        names = [HARDWARE[key].name for key in _MACHINES.values()]
        machine = names.index(hardware.name) if hardware.name in names else -1
        batches = [replace(self, batch=batch) for batch in _BATCHES]
        speedups = [each.round.speedup for each in batches]
        fitting = len([each for each in batches if each.fits])
        verdict_text, role = verdict(time.speedup)
        memory = f"Needs {fixed(self.workload.needed_bytes() / GB, 1)} GB"
        if hardware.memory:
            memory += f" of its {fixed(hardware.memory / GB, 0)} GB"
            if not self.fits:
                memory += ": it does not fit"
        return {
            **speculation_readings(self.alpha, self.k, self.draft_cost),
            **speedup_readings(speedups, chosen=_BATCHES.index(self.batch), grey_from=fitting),
            **option_readings("hardware", machine, len(names)),
            **option_readings("size", self.size, len(self.sizes)),
            **option_readings("bits", _BITS.index(self.bits), len(_BITS)),
            **_segment_readings("plain", time.plain, 0, time.seconds),
            **_segment_readings("round", time.verify, time.drafting, time.seconds),
            "bandwidth": hardware.bandwidth / GB,
            "bandwidth text": _number_text(hardware.bandwidth / GB),
            "flops": hardware.flops / TFLOP,
            "flops text": _number_text(hardware.flops / TFLOP),
            "context": _CONTEXTS.index(self.context),
            "context text": fixed(self.context, 0),
            "batch": _BATCHES.index(self.batch),
            "batch text": str(self.batch),
            "machine": f"{self.sizes[self.size].name} · {hardware.name}",
            "memory": memory,
            "memory ink": "muted" if self.fits else "rejected/ink",
            "plain text": f"A plain pass: {_duration_text(time.plain.seconds)} for 1 token",
            "round text": f"A round: {_duration_text(time.seconds)} for {fixed(time.tokens, 2)} tokens",
            "speedup": f"{verdict_text}: {fixed(time.speedup, 2)}×",
            "verdict ink": f"{role}/ink",
        }

    def facts(self) -> dict[str, str]:
        time = self.round
        model = self.sizes[self.size]
        return {
            "hardware": self.hardware.name,
            "bandwidth": f"{fixed(self.hardware.bandwidth / GB, 0)} GB/s",
            "flops": f"{_number_text(self.hardware.flops / TFLOP)} TFLOP/s",
            "size": model.name,
            "bits": str(self.bits),
            "context": fixed(self.context, 0),
            "batch": str(self.batch),
            "cache_bytes": f"{fixed(self.batch * self.context * model.kv_bytes / GB, 1)} GB",
            "alpha": percent(self.alpha),
            "k": str(self.k),
            "draft_cost": percent(self.draft_cost),
            "expected_tokens": fixed(time.tokens, 2),
            "verify_cost": fixed(time.verify.seconds / time.plain.seconds, 2),
            "round_cost": fixed(time.seconds / time.plain.seconds, 2),
            "speedup": f"{fixed(time.speedup, 2)}×",
            "pays": yes_or_no(time.speedup > 1),
            "fits": yes_or_no(self.fits),
            "best_k": str(self.best_k),
            "best_speedup": f"{fixed(self.by_k[self.best_k], 2)}×",
        }


def _segment_readings(name: str, time: PassTime, drafting: float, whole: float) -> Readings:
    """Arithmetic shows only as far as it outlasts the reading of memory, which it overlaps."""
    arithmetic = max(0.0, time.seconds - time.reading_weights - time.reading_cache)
    lengths = (time.reading_weights, time.reading_cache, arithmetic, drafting)
    return {f"{name}{index}": length / whole for index, length in enumerate(lengths)}


def _number_text(value: float) -> str:
    return fixed(value, 2).replace(",", "").rstrip("0").rstrip(".")


def _duration_text(seconds: float) -> str:
    if seconds >= 1:
        return f"{fixed(seconds, 2)} s"
    return f"{fixed(seconds * 1000, 2 if seconds < 0.1 else 0)} ms"


def _read(material: Material) -> Roofline:
    keys = material.keys
    for name, value, allowed in (("batch", keys.batch, _BATCHES), ("context", keys.context, _CONTEXTS)):
        if value not in allowed:
            nearest = min(allowed, key=lambda each: abs(each - value))
            raise SpecvizError(
                f"“{name}” is {value}, but its slider doubles from {allowed[0]} to {allowed[-1]}. "
                f"Use {nearest}."
            )
    sizes = [MODELS[name] for name in _SIZES]
    size = size_named(keys.size)
    if size not in sizes:
        sizes.append(size)
    roofline = Roofline(
        sizes=tuple(sizes),
        hardware=hardware_named(keys.hardware),
        size=sizes.index(size),
        bits=keys.bits,
        context=keys.context,
        batch=keys.batch,
        alpha=material.alpha,
        k=material.k,
        draft_cost=material.draft_cost,
    )
    return replace(roofline, k=roofline.best_k) if keys.k == "best" else roofline


def _draw(board: Board, rect: Rect, roofline: Roofline) -> None:
    if board.narrow:
        # What is moved most often is nearest to what it changes.
        foot = rect.row(top=0, height=50)
        times = rect.row(top=56, height=180)
        load = rect.row(top=244, height=120)
        machine = rect.row(top=372, height=176)
        speculation = rect.row(top=552, height=60)
        chart = rect.row(top=620, height=170)
    else:
        foot = rect.below(rect.bottom - _FOOT_HEIGHT)
        body = rect.row(0, rect.h - _FOOT_HEIGHT - _FOOT_GAP)
        controls = body.left_part(body.w * _CONTROLS_SHARE)
        machine = controls.band(start=0, end=0.5)
        load = controls.band(start=0.53, end=0.84)
        speculation = controls.band(start=0.86, end=1)
        results = body.without_left(body.w * (1 - _RESULTS_SHARE))
        times = (
            results.band(start=0, end=0.48) if board.shows("chart") else results.band(start=0.14, end=0.86)
        )
        chart = results.band(start=0.51, end=1)

    size = board.pick(wide=19, narrow=15)
    _draw_machine(board, machine, roofline, size)
    for band, slider in zip(load.rows(len(_LOAD_SLIDERS), gap=6), _LOAD_SLIDERS, strict=True):
        board.part(slider.name, band)
        draw_slider(board, band, slider, size + 1)
    board.part("round", speculation)
    x = speculation.x
    for slider, share in _ROUND_SLIDERS.items():
        cell = speculation._replace(x=x, w=speculation.w * share)
        draw_slider(board, cell.inset(3), slider, size - 1)
        x = cell.right
    _draw_times(board, times, size)
    if board.shows("chart"):
        draw_speedups(board, chart, "Speed-up at each batch (grey: out of memory)", "batch", _BATCHES)
    words(board.canvas, "error", foot, error_sentence(), board.pick(wide=18, narrow=13), middle=True)


def _draw_machine(board: Board, rect: Rect, roofline: Roofline, size: float) -> None:
    canvas = board.canvas
    machines = rect.band(start=0, end=0.21)
    fields = rect.band(start=0.24, end=0.45)
    model = rect.band(start=0.5, end=0.71)
    board.part("hardware", rect.row(0, fields.bottom - rect.y))
    board.part("model", rect.below(model.y))

    draw_options(board, machines, "hardware", "Hardware", list(_MACHINES), size)
    for cell, (name, title, unit, limits) in zip(fields.columns(len(_FIELDS), gap=8), _FIELDS, strict=True):
        box = cell.left_part(cell.w * _FIELD_SHARE)
        canvas.label(name, box, "", "text", size, bold=True, fill="muted/7", line="muted", radius=3)
        board.bind(name, text=f"{name} text")
        canvas.label(f"{name}/unit", cell.without_left(box.w + 6), unit, "text", size, LEFT)
        board.controls.append(Control("number", name, f"{title}, in {unit}", box, *limits))

    sizes, bits = model.columns(2, gap=14)
    draw_options(board, sizes, "size", "Model size", [_billions_text(each) for each in roofline.sizes], size)
    draw_options(board, bits, "bits", "Precision", [f"{each}-bit" for each in _BITS], size)
    summary, memory = rect.below(model.bottom + 4).rows(2)
    canvas.label("machine", summary, "", "muted", size - 2, LEFT)
    board.bind("machine", text="machine")
    canvas.label("memory", memory, "", "muted", size - 2, LEFT)
    board.bind("memory", text="memory", ink="memory ink")


def _billions_text(model: ModelSize) -> str:
    billions = model.parameters / 1e9
    return f"{int(billions)}B" if billions >= 1 else f"{round(billions, 1):g}B"


def _draw_times(board: Board, rect: Rect, size: float) -> None:
    """Draws a bar for a plain pass and one for a round, each divided by where its time goes."""
    canvas = board.canvas
    board.part("times", rect)
    inner = rect.inset(6, 2)
    heading = inner.row(0, size * 2)
    title, speedup = heading.columns(2)
    canvas.label("times/title", title, "Where the time goes", "text", size + 2, LEFT, bold=True)
    speedup_size = board.pick(wide=30, narrow=17)
    board.reading("times/speedup", speedup, "speedup", "text", speedup_size, RIGHT, ink="verdict ink")

    gap = 4
    legend = inner.below(inner.bottom - board.pick(wide=26, narrow=46))
    bands = inner.row(heading.h, legend.y - heading.bottom - gap).rows(2, gap)
    for band, name in zip(bands, ("plain", "round"), strict=True):
        caption = band.row(0, size + 9)
        canvas.label(f"times/{name}", caption, "", "text", size + 1, LEFT)
        board.bind(f"times/{name}", text=f"{name} text")
        bar = band.below(caption.bottom + 2)
        for index, (fill, _) in enumerate(_SEGMENTS):
            # A segment is pushed along by those before it, and widened by its own reading.
            moves = {f"{name}{before}": per_unit(x=bar.w) for before in range(index)}
            moves[f"{name}{index}"] = per_unit(w=bar.w)
            canvas.box(f"times/{name}/{index}", bar.left_part(0), fill)
            board.bind(f"times/{name}/{index}", moves)
    canvas.legend("times/key", legend, _SEGMENTS, board.pick(wide=16, narrow=14))


VIEW = View(("hardware", "model", "context", "batch", "round", "times", "chart"), _draw, _read)
