"""When speculation pays on any machine, by the roofline's calculation."""

from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

from specviz.errors import SpecvizError
from specviz.lessons.facts import yes_or_no
from specviz.lessons.format import MAX_K
from specviz.lessons.live import Readings, fixed, percent, speedup_bars, verdict
from specviz.lessons.payoff import round_settings, round_sliders
from specviz.lessons.stage import Stage
from specviz.roofline.hardware import GB, HARDWARE, TFLOP, Hardware, hardware_named, typed_hardware
from specviz.roofline.passes import PassTime, RoundTime, Workload
from specviz.roofline.sizes import MODELS, ModelSize, size_named

MACHINES = {"Laptop": "laptop", "Mac": "mac", "Gaming card": "rtx4090", "H100": "h100"}
BITS = (16, 8, 4)
BATCHES = tuple(2**n for n in range(10))
CONTEXTS = tuple(2**n for n in range(7, 18))
BANDWIDTHS, TERAFLOPS = (1.0, 100_000.0), (0.01, 100_000.0)
"""The least and the most that may be typed."""
_SIZES = ("llama-3.2-1b", "llama-3.1-8b", "llama-3.1-70b")
_STEPS = {"bits": BITS, "context": CONTEXTS, "batch": BATCHES}
_TYPED = "the figures that you typed"


@dataclass(frozen=True)
class Roofline:
    formula: ClassVar[str] = "roofline"
    source: ClassVar[str] = "Calculated from published peaks. A real speed-up may be well below it"
    sizes: tuple[ModelSize, ...]
    """Those on offer."""
    hardware: Hardware
    size: int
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
        machines = [asdict(HARDWARE[name]) for name in MACHINES.values()]
        return asdict(self) | {"machines": machines, "steps": _STEPS, "typed": _TYPED}

    def changed(self, control: str, value: float) -> "Roofline":
        new: Any
        match control:
            case "hardware":
                new = HARDWARE[list(MACHINES.values())[int(value)]]
            case "bandwidth" | "flops":
                figures = {"bandwidth": self.hardware.bandwidth / GB, "flops": self.hardware.flops / TFLOP}
                typed = typed_hardware(*(figures | {control: value}).values())
                control, new = "hardware", replace(typed, name=_TYPED)
            case "bits" | "context" | "batch":
                new = _STEPS[control][int(value)]
            case _:
                new = int(value) if control in ("size", "k") else value / 100
        return replace(self, **{control: new})

    def readings(self) -> Readings:
        time, hardware, names = self.round, self.hardware, [HARDWARE[key].name for key in MACHINES.values()]
        batches = [replace(self, batch=batch) for batch in BATCHES]
        words, role = verdict(time.speedup)
        memory = f"Needs {fixed(self.workload.needed_bytes() / GB, 1)} GB"
        if hardware.memory:
            memory += f" of its {fixed(hardware.memory / GB, 0)} GB" + ": it does not fit" * (not self.fits)
        return {
            **round_sliders(self.alpha, self.k, self.draft_cost),
            **speedup_bars(
                [each.round.speedup for each in batches],
                BATCHES.index(self.batch),
                sum(each.fits for each in batches),
            ),
            **_options("hardware", names.index(hardware.name) if hardware.name in names else -1, len(names)),
            **_options("size", self.size, len(self.sizes)),
            **_options("bits", BITS.index(self.bits), len(BITS)),
            **_segments("plain", time.plain, 0, time.seconds),
            **_segments("round", time.verify, time.drafting, time.seconds),
            "bandwidth": hardware.bandwidth / GB,
            "bandwidth text": _figure(hardware.bandwidth / GB),
            "flops": hardware.flops / TFLOP,
            "flops text": _figure(hardware.flops / TFLOP),
            "context": CONTEXTS.index(self.context),
            "context text": fixed(self.context, 0),
            "batch": BATCHES.index(self.batch),
            "batch text": str(self.batch),
            "machine": f"{self.sizes[self.size].name} · {hardware.name}",
            "memory": memory,
            "memory ink": "muted" if self.fits else "rejected/ink",
            "plain text": f"A plain pass: {_duration(time.plain.seconds)} for 1 token",
            "round text": f"A round: {_duration(time.seconds)} for {fixed(time.tokens, 2)} tokens",
            "speedup": f"{words}: {fixed(time.speedup, 2)}×",
            "verdict ink": f"{role}/ink",
        }

    def facts(self) -> dict[str, str]:
        time, model = self.round, self.sizes[self.size]
        return {
            "hardware": self.hardware.name,
            "bandwidth": f"{fixed(self.hardware.bandwidth / GB, 0)} GB/s",
            "flops": f"{_figure(self.hardware.flops / TFLOP)} TFLOP/s",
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


def _options(name: str, chosen: int, count: int) -> Readings:
    readings: Readings = {name: chosen}
    for index in range(count):
        fill, ink = ("text", "panel") if index == chosen else ("panel", "text")
        readings |= {f"{name}{index} fill": fill, f"{name}{index} ink": ink}
    return readings


def _segments(name: str, time: PassTime, drafting: float, whole: float) -> Readings:
    """Arithmetic shows only as far as it outlasts the reading that it overlaps."""
    arithmetic = max(0.0, time.seconds - time.reading_weights - time.reading_cache)
    lengths = (time.reading_weights, time.reading_cache, arithmetic, drafting)
    return {f"{name}{index}": length / whole for index, length in enumerate(lengths)}


def _figure(value: float) -> str:
    return fixed(value, 2).replace(",", "").rstrip("0").rstrip(".")


def _duration(seconds: float) -> str:
    return (
        f"{fixed(seconds, 2)} s" if seconds >= 1 else f"{fixed(seconds * 1000, 2 if seconds < 0.1 else 0)} ms"
    )


def roofline(stage: Stage) -> Roofline:
    scene, sizes = stage.scene, [MODELS[name] for name in _SIZES]
    for name, value, allowed in (("batch", scene.batch, BATCHES), ("context", scene.context, CONTEXTS)):
        if value not in allowed:
            raise SpecvizError(
                f"“{name}” is {value}, but its slider doubles from {allowed[0]} to {allowed[-1]}. "
                f"Use {min(allowed, key=lambda each: abs(each - value))}."
            )
    if (size := size_named(scene.size)) not in sizes:
        sizes.append(size)
    chosen = Roofline(
        tuple(sizes),
        hardware_named(scene.hardware),
        sizes.index(size),
        scene.bits,
        scene.context,
        scene.batch,
        *round_settings(stage),
    )
    return replace(chosen, k=chosen.best_k) if scene.k == "best" else chosen
