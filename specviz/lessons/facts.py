"""The numbers and tokens of a run that a lesson's text may name."""

from collections.abc import Iterable
from statistics import median

from specviz.lessons.measurements import Measurements
from specviz.progress import size_text
from specviz.replay.prose.wording import brief_name, duration_text, isolated, probability_text, visible
from specviz.replay.replay import PROMPT, Replay
from specviz.replay.rounds import Column, RoundState
from specviz.replay.speed import speed
from specviz.trace.events import Prefilled, RatioEvidence, Verified


def words(replay: Replay, tokens: Iterable[int]) -> str:
    """Tokens as a reader would say them: without the space before the first."""
    text = "".join(replay.label(token) + " " * (token == PROMPT) for token in tokens)
    return isolated(visible(text.strip(" "), spaces=False) or visible(text))


def model_name(name: str) -> str:
    return brief_name(name)


def yes_or_no(truth: bool) -> str:
    return "yes" if truth else "no"


def measured_facts(measured: Measurements) -> dict[str, str]:
    facts = {
        "target": model_name(measured.target),
        "draft": model_name(measured.draft),
        "layers": str(measured.layers),
        "bytes": size_text(measured.read_bytes),
        "cache_bytes": size_text(measured.cache_bytes),
        "cache_parity": f"{round(measured.read_bytes / measured.cache_bytes, -2):,.0f}",
        "pass_time": duration_text(measured.pass_seconds(1)),
        "draft_cost": f"{measured.draft_cost:.0%}",
    }
    return {f"measured.{name}": value for name, value in facts.items()}


def run_facts(replay: Replay) -> dict[str, str]:
    header, totals = replay.header, replay.metrics
    facts = {
        "prompt": isolated(visible(header.settings.prompt[:1000], spaces=False)),
        "text": words(replay, (token.id for token in replay.tokens[:1000])),
        "target": model_name(header.target.name),
        "rule": header.rule.title,
        "k": str(header.settings.k),
        "prompt_tokens": str(len(header.prompt_ids)),
        "tokens": str(totals.tokens),
        "rounds": str(totals.rounds),
        "tokens_per_pass": f"{totals.tokens_per_pass:.1f}",
    }
    if header.draft:
        facts["draft"] = model_name(header.draft.name)
    if totals.alpha is not None:
        facts["alpha"] = f"{totals.alpha:.0%}"
    if header.target.table_driven:
        return facts
    passes = [event.seconds for event in replay.events if isinstance(event, Verified)]
    facts["pass_time"] = duration_text(median(passes))
    for event in replay.events:
        if isinstance(event, Prefilled) and event.model == "target":
            facts |= {"prefill_positions": str(event.fed), "prefill_time": duration_text(event.seconds)}
            facts["prefill_passes"] = f"{event.seconds / (median(passes) or 1):.0f}"
    if measured := speed(totals, header.settings.k):
        facts["measured_speedup"] = f"{measured.measured:.1f}×"
    return facts


def top_choice(column: Column) -> int | None:
    position = column.position
    if position is None or position.target is None or not position.tokens:
        return None
    return position.tokens[position.target.probs.index(max(position.target.probs))]


def round_facts(replay: Replay, state: RoundState, selected: int) -> dict[str, str]:
    """Of a finished round, so that a question can ask for what the cursor has yet to reach."""
    kept = [token.id for token in state.committed if token.fate == "accepted"]
    dropped = [guess.id for guess in state.guesses if guess.fate != "accepted"]
    leaves = [node for node in range(1, len(state.nodes) + 1) if not state.columns[node].guesses]
    branches = [words(replay, (guess.token.id for guess in state.path_to(leaf))) for leaf in leaves]
    span = replay.rounds[state.index or 0]
    facts = {
        "guesses": " / ".join(branches) or words(replay, ()),
        "branches": str(len(branches)),
        "computed": str(sum(e.fed for e in replay.events[span.start : span.end] if isinstance(e, Verified))),
        "guess_count": str(len(state.guesses)),
        "predictions": str(len(state.columns)),
        "kept": words(replay, kept),
        "kept_count": str(len(kept)),
        "dropped": words(replay, dropped),
        "dropped_count": str(len(dropped)),
        "extra": words(replay, (token.id for token in state.committed[len(kept) :])),
        "committed": words(replay, (token.id for token in state.committed)),
        "committed_count": str(len(state.committed)),
        **{f"{cache.model}_cache_drop": str(cache.dropped) for cache in state.caches},
        **{f"{cache.model}_cache": str(cache.length) for cache in state.caches},
        **{f"{cache.model}_cache_peak": str(cache.length + cache.dropped) for cache in state.caches},
    }
    for index, column in enumerate(state.columns):
        for name, value in _position_facts(replay, column).items():
            facts[f"{name}{index + 1}"] = value
            if index == selected:
                facts[name] = value
    return facts


def _position_facts(replay: Replay, column: Column) -> dict[str, str]:
    facts = {"prefix": words(replay, column.context)}
    if (top := top_choice(column)) is not None:
        facts["top"] = words(replay, [top])
    if column.guess:
        facts |= {"guess": words(replay, [column.guess.id]), "verdict": column.guess.fate}
    if isinstance(evidence := column.evidence, RatioEvidence):
        facts |= {
            "p": probability_text(evidence.target_prob),
            "q": probability_text(evidence.draft_prob),
            "chance": f"{min(1.0, evidence.target_prob / evidence.draft_prob):.0%}",
            "draw": f"{evidence.draw:.2f}",
        }
    return facts
