import math
import random
import threading
from collections import Counter
from itertools import islice, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

from specviz import Judged, SpecvizError
from specviz.auditing import Case, audit, measure, sample_tokens, sampling
from specviz.auditing.case import parse_distribution
from specviz.auditing.picked import picked
from specviz.auditing.tally import tally
from specviz.decoding.rules import RULES
from specviz.decoding.rules.base import Rule, Ruling, Verdict
from specviz.errors import Cancelled
from specviz.replay.frame import frame_at
from specviz.trace.events import NoteEvidence
from specviz.trace.header import RuleInfo
from support.tables import constant, replayed, result

P, Q = [0.5, 0.3, 0.2], [0.1, 0.2, 0.7]


@pytest.fixture
def audit_of(monkeypatch):
    """Audits a rule that calls itself lossless, and keeps a guess if `keep(draws, node, p, q)`."""
    monkeypatch.setattr(sampling, "_TOKENS_AT_FIRST", 2000)

    def run(keep, k=1):
        class Plugin(Rule):
            info = RuleInfo(title="Mine", promise="", lossless=True)

            def judge(self, proposals, target, draws):
                verdicts = []
                for node, guess in enumerate(proposals):
                    p, q = target[node].probs, guess.prediction.probs
                    note = NoteEvidence(f"drew {draws.by_node('accept', node).uniform():.2f}")
                    verdicts.append(Verdict(keep(draws, node, p[guess.token], q[guess.token]), note))
                    if not verdicts[-1].accepted:
                        return Ruling(verdicts, draws.by_node("mine", node).choose(np.maximum(p - q, 0)))
                return Ruling(verdicts, target[-1].sample(draws.target(len(proposals))))

        monkeypatch.setitem(RULES, "mine", Plugin)
        return audit(Case.of("mine", P, Q, k))

    return run


def draw(draws, node):
    return draws.by_node("accept", node).uniform()


@pytest.mark.parametrize(("rule", "tokens"), [("rejection", 19 / 9), ("block", 20 / 9)])
def test_the_example_of_sun_et_al(rule, tokens):
    found = audit(Case.of(rule, "1/3,2/3", "2/3,1/3", 2))
    assert (found.exact, found.lossless, found.total_variation) == (True, True, 0)
    assert found.tokens_per_round == pytest.approx(tokens, abs=1e-12)
    assert found.emitted * 27 == pytest.approx([1, 2, 2, 4, 2, 4, 4, 8])


@pytest.mark.slow
@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.data(), st.integers(1, 3), st.integers(1, 3))
def test_the_lossless_rules_are_at_distance_0_and_follow_leviathans_formula(data, width, k):
    weights = st.lists(st.integers(0, 5), min_size=width, max_size=width).filter(any)
    p, q = (np.array(drawn) / sum(drawn) for drawn in (data.draw(weights), data.draw(weights)))
    found = {
        rule: measure(Case.of(rule, p, q, k), threading.Event()) for rule in ("rejection", "match", "block")
    }
    assert all(each.exact and each.total_variation == 0 for each in found.values())
    for rule, alpha in (("rejection", np.minimum(p, q).sum()), ("match", p @ q)):
        assert found[rule].tokens_per_round == pytest.approx(sum(alpha**i for i in range(k + 1)))
    assert found["block"].tokens_per_round >= found["rejection"].tokens_per_round - 1e-12


@pytest.mark.parametrize(
    ("rule", "p", "q", "first"),
    [
        ("resample-p", P, Q, [0.35, 0.35, 0.3]),
        ("soft-q", [0.5, 0.5], [0.6, 0.4], [5 / 6, 1 / 6]),
        ("top-n", P, Q, [0.45, 0.41, 0.14]),
        ("threshold", P, Q, Q),
    ],
)
def test_wrong_and_lossy_rules_are_caught(rule, p, q, first):
    found = audit(Case.of(rule, p, q, 2))
    assert found.token_probs() == pytest.approx(first)
    assert (found.verdict, found.mislabelled) == ("Lossy", rule in ("resample-p", "soft-q"))


def test_a_lossy_rule_is_not_certified_by_a_case_that_hides_its_loss():
    found = audit(Case.of("threshold", P, P, 2))
    assert (found.total_variation, found.verdict, found.failing.case.varies) == (0, "Lossy", True)


def test_a_rule_labelled_lossy_is_found_lossless_where_it_is(monkeypatch):
    info = RuleInfo(title="Modest", promise="", lossless=False)
    monkeypatch.setitem(RULES, "modest", type("Modest", (RULES["rejection"],), {"info": info}))
    found = audit(Case.of("modest", P, Q, 2))
    assert found.lossless
    assert "these cases only" in found.remark


@pytest.mark.slow
def test_the_exact_distribution_is_what_the_engine_writes_over_several_rounds():
    runs, options = 600, {"rule": "top-n", "k": 1, "temperature": 1, "max_new_tokens": 3}
    texts = (result(constant(P), constant(Q), seed=seed, **options)["token_ids"] for seed in range(runs))
    seen = Counter(tuple(text[:2]) for text in texts)
    observed = [seen[pair] for pair in product(range(3), repeat=2)]
    assert chisquare(observed, runs * audit(Case.of("top-n", P, Q, 1)).emitted).pvalue > 0.01
    assert chisquare(observed, runs * np.outer(P, P).ravel()).pvalue < 1e-4


@pytest.mark.slow
def test_shared_gumbel_noise_is_sampled_with_an_interval():
    found = audit(Case.of("coupled", "1/3,2/3", "2/3,1/3", 2))
    assert (found.exact, found.verdict, found.interval[0]) == (False, "No loss found", 0)
    assert 0 < found.interval[1] < 0.002
    # With two tokens, shared noise agrees as often as rejection sampling does.
    assert abs(found.tokens_per_round - 19 / 9) < found.tokens_margin < 0.05


def test_a_plugin_that_compares_its_draw_is_enumerated(audit_of):
    found = audit_of(lambda draws, node, p, q: p / q >= draw(draws, node), k=2)
    assert (found.exact, found.verdict, found.tokens_per_round) == (True, "Lossless", pytest.approx(1.75))


def test_a_mislabelled_plugin_is_caught_however_slight_its_fault(audit_of):
    found = audit_of(lambda draws, node, p, q: draw(draws, node) < 1.0001 * p / q)
    assert found.token_probs()[2] == pytest.approx(0.2 * 1.0001, abs=1e-12)
    assert found.remark == "The rule calls itself lossless, but it is not."


@pytest.mark.slow
@pytest.mark.parametrize(
    "keep",
    [
        lambda draws, node, p, q: draw(draws, node) * q < p,
        lambda draws, node, p, q: math.log(draw(draws, node)) < math.log(p / q),
        lambda draws, node, p, q: np.log(draw(draws, node)) < np.log(p / q),
        lambda draws, node, p, q, own=random.Random(1): own.random() < p / q,  # noqa: B008
    ],
)
def test_a_right_plugin_that_cannot_be_enumerated_is_sampled_and_not_accused(audit_of, keep):
    found = audit_of(keep)
    assert (found.exact, found.verdict) == (False, "No loss found")


def test_a_sampled_interval_holds_the_exact_distance(audit_of):
    exact = audit_of(lambda draws, node, p, q: draw(draws, node) < 2 * p / q)
    found = audit_of(lambda draws, node, p, q: draw(draws, node) / 2 < p / q)
    assert (exact.exact, found.exact, found.verdict) == (True, False, "Lossy")
    assert 0 < found.interval[0] < exact.total_variation < found.interval[1]


def test_a_plugin_that_goes_wrong_only_in_later_rounds_is_not_called_exact(audit_of):
    found = audit_of(lambda draws, node, p, q: draws.round > 0 or draw(draws, node) < p / q)
    assert (found.exact, found.verdict, found.telling_position) == (False, "Lossy", 1)


@pytest.mark.slow
def test_a_plugin_that_peeks_at_later_noise_is_not_called_exact(audit_of):
    found = audit_of(lambda draws, node, p, q: draws.target(node + 1).uniform() < p / q)
    assert "later round" in found.sampled_because or "shares one noise" in found.sampled_because


def test_an_exception_in_a_plugin_becomes_our_error(audit_of):
    with pytest.raises(SpecvizError, match=r"“mine” failed.*ZeroDivisionError"):
        audit_of(lambda *_: 1 / 0)


def test_a_cancelled_audit_stops():
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(Cancelled):
        audit(Case.of("block", P, Q, 4), cancel)


def test_a_size_that_would_take_minutes_is_refused_before_any_work():
    with pytest.raises(SpecvizError, match=r"too large.*k up to 3"):
        Case.of("block", [0.1] * 10, [0.1] * 10, 8)


@pytest.mark.parametrize("text", ["0.25,0.75", "1/4, 3 / 4", " [.25 ; .75] ", "0.25\t0.75,", "2.5e-1 .75"])
def test_probabilities_are_read_as_people_type_them(text):
    assert parse_distribution("p", text) == [0.25, 0.75]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text("0123456789.,;/ -+einfa[]", max_size=12))
def test_any_text_is_a_distribution_or_our_error(text):
    try:
        case = Case.of("rejection", text, text, 1)
    except SpecvizError:
        return
    assert sum(case.p) == pytest.approx(1)


@pytest.mark.parametrize(("rule", "astray"), [("rejection", False), ("coupled", False), ("resample-p", True)])
def test_samples_converge_on_p_or_visibly_fail_to(rule, astray):
    tokens = list(islice(sample_tokens(Case.of(rule, P, Q, 2)), 2000))
    assert any(each.astray for each in tally("ABC", P, tokens)) == astray
    assert not any(each.astray for each in tally("ABC", P, tokens[:3]))


def test_a_lumped_tail_does_not_pass_for_a_likely_token():
    p, q = [0.2, 0.1] + [0.7 / 28] * 28, [1 / 30] * 30
    replay = replayed(constant(p), constant(q), rule="top-n", temperature=1)
    frame = frame_at(replay, 1 + next(i for i, e in enumerate(replay.events) if isinstance(e, Judged)))
    position = picked(frame)
    assert (position.labels[-1], position.p[-1]) == ("⟨other⟩", pytest.approx(0.625, abs=1e-4))
    found = audit(Case.of("top-n", position.p, position.q, 1, lumped=position.lumped))
    assert found.token_probs()[:2] == pytest.approx([1 / 30 + 28 / 30 * x for x in p[:2]], abs=1e-4)
