import numpy as np
import pytest

from specviz import Judged, Settings, Verified
from specviz.decoding.randomness import Draws
from specviz.decoding.rules import RULES, rule_for
from specviz.decoding.rules.base import Rule, Ruling, Verdict, check_ruling
from specviz.decoding.sampling import Prediction, Proposal, Sampler
from specviz.decoding.summary import Summariser
from specviz.decoding.tree import Tree
from specviz.trace.events import NoteEvidence
from specviz.trace.files import read_trace
from specviz.trace.header import RuleInfo
from specviz.trace.writer import recorded
from support.tables import constant, hashed, logs, replayed, result, start


def judge(rule, p, q, guesses, forced=None, **options):
    settings = Settings(target="t", draft="d", prompt="x", rule=rule, **{"temperature": 1, **options})
    target, draft = (Sampler(settings, "target").predict(logs(probs), [0]) for probs in (p, q))
    proposals = [Proposal(guess, draft) for guess in guesses]
    return rule_for(settings).judge(proposals, [target] * (len(guesses) + 1), Draws(0, 0, 1, forced or {}))


def first_position(replay):
    return next(event for event in replay.events if isinstance(event, Verified)).positions[0]


def test_block_keeps_a_guess_whose_own_draw_failed_if_a_longer_block_passes():
    # The example of Sun et al.: after A, w is 1/2 and nothing is left over; B brings w back to 1.
    ruling = judge("block", [1 / 3, 2 / 3], [2 / 3, 1 / 3], [0, 1], {0: 0.9, 1: 0.9})
    assert ruling.accepted == 2
    assert [verdict.evidence.chance for verdict in ruling.verdicts] == pytest.approx([0, 1])
    assert judge("rejection", [1 / 3, 2 / 3], [2 / 3, 1 / 3], [0, 1], {0: 0.9}).accepted == 0


def test_block_records_the_longer_blocks_that_failed():
    ruling = judge("block", [1 / 3, 2 / 3], [2 / 3, 1 / 3], [0, 0], {0: 0.1, 1: 0.3})
    assert (ruling.accepted, ruling.extra) == (0, 1)
    assert ruling.verdicts[0].evidence.longer == (pytest.approx((1 / 4, 0.3)),)


def test_block_charts_the_residual_that_it_draws_from():
    # The guess C leaves w = 0.5, and max(0, w·p − q) is then (0.2, 0.05, 0), not (0.45, 0.2, 0).
    p, q = [0.5, 0.3, 0.2], [0.05, 0.1, 0.85]
    target, draft = (
        Sampler(Settings(target="t", draft="d", prompt="x", temperature=1), "target").predict(logs(x), [0])
        for x in (p, q)
    )
    position = Summariser(greedy=False, with_residual=True).position(target, draft, [], weight=0.5)
    assert dict(zip(position.tokens, position.residual.probs, strict=True)) == {0: 0.8, 1: 0.2, 2: 0}
    replay = replayed(constant(p), constant([0, 0.6, 0.4]), rule="block", temperature=1)
    assert next(e for e in replay.events if isinstance(e, Verified)).positions[1].residual_weight == 0.5


@pytest.mark.parametrize("rule", ["rejection", "block"])
@pytest.mark.parametrize(("draw", "accepted"), [(0, 1), (0.24, 1), (0.26, 0), (1, 0)])
def test_a_forced_draw_decides_the_verdict(rule, draw, accepted):
    assert judge(rule, [0.2, 0.8], [0.8, 0.2], [0], {0: draw}).accepted == accepted


@pytest.mark.parametrize("rule", ["rejection", "block"])
def test_a_draw_forced_to_one_cannot_reject_a_certain_guess(rule):
    assert judge(rule, [0.5, 0.5], [0.5, 0.5], [0, 1], {0: 1, 1: 1}).accepted == 2


@pytest.mark.parametrize("temperature", [0, 1])
@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"rule": "top-n", "accept_top": 1}, [1]),
        ({"rule": "top-n", "accept_top": 2}, [0, 1]),
        ({"rule": "top-n", "accept_top": 99}, [0, 1, 2, 3]),
        ({"rule": "threshold", "accept_threshold": 0.4}, [0, 1, 2]),
        ({"rule": "threshold", "accept_threshold": 0.41}, [1]),
    ],
)
def test_lossy_rules_keep_near_misses_at_any_temperature(options, kept, temperature):
    p, q = [0.2, 0.5, 0.2, 0.1, 0], [0.2] * 5
    rulings = [judge(p=p, q=q, guesses=[guess], temperature=temperature, **options) for guess in range(5)]
    assert [guess for guess, ruling in enumerate(rulings) if ruling.accepted] == kept


@pytest.mark.parametrize(
    "options",
    [{"rule": "block"}, {"rule": "top-n", "accept_top": 1}, {"rule": "threshold", "accept_threshold": 1}],
)
def test_block_and_the_strictest_lossy_rules_write_the_greedy_text(options):
    assert result(hashed(), hashed(1), **options)["text"] == result(hashed(), None)["text"]


def test_a_lossy_run_records_how_far_it_moved_a_position():
    # A and B are kept as drafted, and the other 0.7 follows p: (0.45, 0.41, 0.14).
    replay = replayed(constant([0.5, 0.3, 0.2]), constant([0.1, 0.2, 0.7]), rule="top-n", temperature=1)
    position = first_position(replay)
    assert position.shift == pytest.approx(0.11)
    assert dict(zip(position.tokens, position.emitted.probs, strict=True)) == {0: 0.45, 1: 0.41, 2: 0.14}


@pytest.mark.parametrize(("q", "shift"), [([0.8, 0.1, 0.1], 0), ([0.1, 0.8, 0.1], 1), ([0.1, 0.1, 0.8], 0)])
def test_at_temperature_0_a_position_moves_wholly_or_not_at_all(q, shift):
    assert first_position(replayed(constant([0.5, 0.3, 0.2]), constant(q), rule="top-n")).shift == shift


def test_a_lossless_run_records_no_shift():
    assert first_position(replayed(hashed(), hashed(1), temperature=1)).shift is None


class KeepsAll(Rule):
    info = RuleInfo(title="Keeps all", promise="", lossless=True)

    def judge(self, proposals, target, draws):
        verdicts = [Verdict(np.True_, NoteEvidence("<b>why not</b>")) for _ in proposals]
        return Ruling(verdicts, np.argmax(target[-1].probs))


def test_a_plugins_own_code_runs_at_temperature_0_whatever_it_claims(monkeypatch):
    monkeypatch.setitem(RULES, "all", KeepsAll)
    assert result(constant([0.9, 0.1]), constant([0.1, 0.9]), rule="all", k=2)["token_ids"][:3] == [1, 1, 0]


@pytest.mark.parametrize("rule", ["block", "top-n", "threshold", "all"])
def test_every_kind_of_evidence_survives_a_file(rule, tmp_path, monkeypatch):
    monkeypatch.setitem(RULES, "all", KeepsAll)
    run = start(hashed(), hashed(2), rule=rule, temperature=1)
    events = list(recorded(tmp_path / "run.specviz", run.header, run.events))
    assert any(isinstance(event, Judged) for event in events)
    assert list(read_trace(tmp_path / "run.specviz").events) == events


@pytest.mark.parametrize(
    ("verdicts", "extra"),
    [
        ([], 0),
        ([True], 0),
        ([False, True], 0),
        ([False, False], 0),
        ([True] * 3, 0),
        ([False], 5),
        ([False], -1),
    ],
)
def test_a_ruling_that_no_round_could_end_in_is_refused(verdicts, extra):
    with pytest.raises(ValueError, match=r"one verdict for each guess|ids run from 0 to 4"):
        check_ruling(
            Ruling([Verdict(accepted) for accepted in verdicts], extra),
            Tree.chain([Proposal(0, None)] * 2),
            width=5,
        )


@pytest.mark.parametrize("greedy", [False, True])
def test_a_certain_prediction_is_summarised_as_one_bar(greedy):
    position = Summariser(greedy, with_residual=True).position(None, Prediction.certain(3, 50), [3])
    assert (position.tokens, position.draft.probs, position.draft.tail) == ((3,), (1,), 0)
