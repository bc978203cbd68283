"""The question that a step raises, answered with the run's own numbers."""

from specviz.replay.frame import Frame
from specviz.replay.prose.payoff import pass_payoff, round_payoff, run_payoff
from specviz.replay.prose.reply import Amount, Answer
from specviz.replay.prose.verdicts import NEXT_TO_NOTHING
from specviz.replay.prose.wording import count_text, ratio_percents, spoken
from specviz.trace.events import BlockEvidence, Evidence, NoteEvidence, RatioEvidence, Stopped
from specviz.trace.header import Header

_QUALITY = "Does quality drop?"


def answer(frame: Frame) -> Answer:
    state, header = frame.round, frame.replay.header
    if header.draft is None:
        return Answer(
            "Why is this slow?", "Each token takes a whole pass, which reads all the model's weights."
        )
    if header.reports.first_token_with_prefill and state.index == 0 and not isinstance(frame.event, Stopped):
        return Answer(
            "Where are the guesses?",
            f"They begin in round 2. {header.engine_name} takes the first token from the pass that "
            "reads the prompt.",
        )
    if frame.chosen and state.scored and (frame.column.evidence or frame.column.extra):
        return _quality(frame)
    if isinstance(frame.event, Stopped) and frame.metrics.rounds:
        return run_payoff(frame)
    match state.phase:
        case "verify":
            return pass_payoff(frame)
        case "judge" | "commit":
            return _quality(frame)
        case "rewind":
            return round_payoff(frame)
    return _two_models(header)


def _two_models(header: Header) -> Answer:
    assert header.draft
    text = "The target writes well, but slowly. The draft only suggests tokens for it to check."
    draft, target = header.draft.parameters, header.target.parameters
    if not (draft and target):
        return Answer("Why guess?", text)
    amounts = (
        Amount("Draft", f"{count_text(draft)} weights", (("draft", draft),)),
        Amount("Target", f"{count_text(target)} weights", (("target", target),)),
    )
    return Answer("Why guess?", text, amounts)


def _quality(frame: Frame) -> Answer:
    header, column = frame.replay.header, frame.column
    evidence = column.evidence
    if not header.rule.lossless:
        return Answer(_QUALITY, f"It can: this run is LOSSY. {header.rule.promise}")
    if evidence is None:
        return Answer(
            _QUALITY, "No. This token is the target's own choice, made just as it would be with no draft."
        )
    if not header.reports.rule:
        return Answer(_QUALITY, _quality_under_unreported_rule(header.engine_name, evidence))
    if isinstance(evidence, NoteEvidence):
        return Answer(_QUALITY, "This plugin's rule says that it does not. The Audit tab measures that.")
    if column.extra and column.position and column.position.residual:
        text = (
            "No. The residual holds the tokens that the draft offers too seldom. Drawing the correction "
            "from it gives each of them exactly the target's own odds."
        )
    elif isinstance(evidence, RatioEvidence) and column.lead is not column.guesses[0]:
        text = "No. A further guess is held against only the odds that its siblings left over."
    elif isinstance(evidence, RatioEvidence):
        text = _odds(frame, evidence)
    elif isinstance(evidence, BlockEvidence):
        text = "No. Each block's chance is set so that every text is exactly as likely as with no draft."
    else:
        text = (
            "No. A guess stays only if it is the very token that the target would write. So the text is the "
            "same as with no draft, and a wrong guess costs only time."
        )
        if header.settings.temperature == 0:
            text += " With sampling, its odds are kept too."
        if header.dtype in ("float16", "bfloat16"):
            text += f" (In {header.dtype}, rounding can flip a near-tie.)"
    return Answer(_QUALITY, text)


def _quality_under_unreported_rule(engine: str, evidence: Evidence) -> str:
    if isinstance(evidence, NoteEvidence):
        return f"Not under {engine}'s usual rules, which keep the target's odds. It does not report its own."
    return (
        f"No. {engine} keeps a guess only if it is the very token that the target would write, so a wrong "
        "guess costs only time. (Rounding can flip a near-tie.)"
    )


def _odds(frame: Frame, evidence: RatioEvidence) -> str:
    column = frame.column
    assert column.guess
    assert column.position
    assert column.position.target
    p, q, chance = ratio_percents(evidence)
    token = spoken(frame.replay.label(column.guess.id))
    probs = column.position.target.probs
    own = dict(zip(column.position.tokens, probs, strict=True)).get(column.guess.id, 0)
    if evidence.target_prob < NEXT_TO_NOTHING * evidence.draft_prob:
        return f"No. The target all but never writes {token} here, so the rule all but never keeps it."
    opening = f"No. Alone, the target writes {token} {p} of the time"
    opening += ", though it is not its first choice." if own < max(probs) else "."
    if evidence.target_prob >= evidence.draft_prob:
        return f"{opening} The draft offers it no more often ({q}), so keeping it adds nothing extra."
    return f"{opening} The draft offers it {q} of the time, and {chance} of those stay: {p} again."
