"""The line that says what ran, at the top of every export."""

from specviz.replay.prose.wording import brief_name
from specviz.trace.header import Header
from specviz.trace.settings import draft_shape


def warnings(header: Header) -> list[str]:
    """Return what a reader must not miss about a run, wherever it is shown."""
    found = []
    if not header.rule.lossless:
        found.append("LOSSY")
    if any(model.table_driven for model in (header.target, header.draft) if model):
        found.append("table-driven, not real models")
    return found


def description(header: Header) -> str:
    """Name the models, the temperature, k and the rule, without the warnings."""
    target = brief_name(header.target.name)
    if header.draft:
        models = f"{target} with {brief_name(header.draft.name)}"
        method = f"{draft_shape(header.settings)} · {header.rule.title}"
    else:
        models = f"{target} alone"
        method = "plain decoding"
    if header.server:
        models += f" in {header.server.engine}"
    return f"{models} · temp. {header.settings.temperature:g} · {method}"


def caption(header: Header) -> str:
    return " · ".join([*warnings(header), description(header)])
