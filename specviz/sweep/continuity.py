"""Whether a sweep can go on: all its counts must come from the same models, run in the same way."""

from collections.abc import Iterator, Mapping

from specviz.errors import SpecvizError
from specviz.sweep.updates import Began, Warned
from specviz.trace.header import ModelInfo


class Halt(SpecvizError):
    """A fault that no other prompt would escape. It ends the sitting, and the prompt is not given up."""


def check_setting(before: Began, now: Began) -> Iterator[Warned]:
    """Raises `Halt` if the device or the dtype has changed."""
    if (before.device, before.dtype) != (now.device, now.dtype):
        raise Halt(
            f"This sweep ran on {before.device} in {before.dtype}, and would now go on with {now.device} in "
            f"{now.dtype}, whose texts and times differ. Resume it where it began, or start a new one."
        )
    if before.machine != now.machine:
        yield Warned(f"Its timings mix two machines ({before.machine}; {now.machine}).")


def check_models(before: Mapping[str | None, ModelInfo], now: Began) -> Iterator[Warned]:
    """Raises `Halt` if a model has changed. `before` holds those that have counts, keyed as `models_of`."""
    for key, model in models_of(now).items():
        if key not in before:
            continue
        role = "target" if key is None else "draft"
        if _differ(before[key], model):
            raise Halt(
                f"The {role} “{model.name}” has changed since this sweep measured it, so going on would mix "
                "two models in one row. Put the earlier files back, or start a new sweep."
            )
        if model.fingerprint and not (before[key].fingerprint or before[key].revision):
            yield Warned(
                f"An older specviz began this sweep, and kept no fingerprint of “{model.name}”. If its files "
                "have changed since then, the rows mix two models."
            )


def models_of(began: Began) -> dict[str | None, ModelInfo]:
    """Each draft's model by the draft's name, and the target's by None."""
    models: dict[str | None, ModelInfo | None] = {None: began.target}
    models.update({draft: info.model for draft, info in began.drafts.items()})
    return {key: model for key, model in models.items() if model}


def _differ(before: ModelInfo, now: ModelInfo) -> bool:
    if before.fingerprint and now.fingerprint:
        return before.fingerprint != now.fingerprint
    return (before.revision, before.parameters) != (now.revision, now.parameters)
