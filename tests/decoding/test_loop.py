import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specviz import Committed, Drafted, Judged, Noted, Prefilled, Rewound, SpecvizError, Verified
from specviz.decoding import recorder
from specviz.exporting.report import report
from specviz.replay.frame import frame_at
from specviz.trace.order import OrderCheck
from support.tables import TableModel, constant, hashed, replayed, result, scripted, start, weather

COUNTING = list(range(32))


def wrong_at(*positions):
    return scripted([31 if i in positions else i for i in COUNTING])


def greedy(model, prompt, count):
    tokens = list(prompt)
    for _ in range(count):
        tokens.append(int(np.argmax(model.logits_after(tokens))))
    return tokens[len(prompt) :]


def test_the_weather_example():
    replay = weather()
    events = replay.events[: replay.rounds[0].end]
    kinds = [Prefilled, Prefilled, Drafted, Drafted, Drafted, Verified, Judged, Judged, Committed, Rewound]
    assert [type(event) for event in events] == kinds
    assert [replay.label(event.nodes[0].token) for event in events[2:5]] == [" is", " nice", " today"]
    assert (len(events[5].positions), events[5].fed) == (4, 4)
    assert events[8].pieces == (" is", " not")
    # Two tokens are dropped, but the draft's cache never held "today".
    assert [(cut.model, cut.before, cut.after) for cut in events[9].cuts] == [
        ("target", 5, 3),
        ("draft", 4, 3),
    ]


@pytest.mark.parametrize("k", [1, 4, 8])
def test_a_one_token_prompt_gives_the_ids_of_plain_decoding(k):
    assert result(hashed(), hashed(1), k=k)["token_ids"] == greedy(hashed(), [0], 12)


def test_the_tail_after_an_end_token_is_not_emitted_cached_or_accepted():
    target, draft = scripted(COUNTING), scripted(COUNTING)
    run = result(target, draft, end={3}, k=5)
    assert (run["token_ids"], run["stop_reason"], run["text"]) == ([1, 2, 3], "eos", " t1 t2")
    assert run["rounds"] == [
        {
            "drafted": [1, 2, 3, 4, 5],
            "parents": [None, 0, 1, 2, 3],
            "accepted": 3,
            "committed": [1, 2, 3],
            "target_cache": 3,
            "draft_cache": 3,
        }
    ]
    assert target.cache == draft.cache == [0, 1, 2]


def test_a_rejection_after_the_end_token_does_not_count():
    assert result(scripted(COUNTING), wrong_at(3), end={2})["alpha"] == 1


def test_a_rejected_end_token_does_not_end_the_run():
    run = result(scripted(COUNTING), wrong_at(2), end={31})
    assert run["rounds"][0]["drafted"][1] == 31
    assert (run["token_ids"], run["stop_reason"]) == (COUNTING[1:13], "length")


@pytest.mark.parametrize("limit", range(1, 7))
def test_the_token_limit_is_exact(limit):
    run = result(hashed(), hashed(), k=4, max_new_tokens=limit)
    assert (len(run["token_ids"]), run["stop_reason"]) == (limit, "length")
    assert len(run["rounds"][0]["drafted"]) == min(4, limit - 1)


@pytest.mark.parametrize("k", [1, 8])
def test_a_stop_string_that_spans_tokens_ends_the_text_there(k):
    run = result(scripted(COUNTING), scripted(COUNTING), k=k, stop=("never", "2 t3"))
    assert (run["token_ids"], run["text"], run["stop_reason"]) == ([1, 2, 3], " t1 t", "stop")


def test_a_stop_string_in_the_prompt_does_not_stop_the_run():
    assert result(scripted(COUNTING), None, prompt=(0, 30), stop=("t30",))["stop_reason"] == "length"


def test_k_shrinks_at_the_end_of_the_context():
    run = result(hashed(context=32), hashed(context=32), prompt=[1] * 30, k=5)
    assert [len(r["drafted"]) for r in run["rounds"]] == [1]
    assert (len(run["token_ids"]), run["stop_reason"]) == (2, "context")


def test_a_prompt_that_fills_the_context_is_refused():
    with pytest.raises(SpecvizError, match=r"32 tokens.*holds 32"):
        start(hashed(context=32), None, prompt=[1] * 32)


@pytest.mark.parametrize("prompt_length", [10, 16, 17, 20])
def test_a_draft_out_of_context_says_so_and_gives_way_to_plain_decoding(prompt_length):
    prompt = [1] * prompt_length
    replay = replayed(hashed(context=64), hashed(context=16), prompt=prompt, max_new_tokens=20)
    (note,) = [event for event in replay.events if isinstance(event, Noted)]
    assert "plain decoding" in note.message
    assert [token.id for token in replay.tokens] == greedy(hashed(), prompt, 20)
    assert [token.fate for token in replay.tokens[-10:]] == ["plain"] * 10


@pytest.mark.parametrize("temperature", [0, 0.1])
def test_logits_of_different_widths_run_either_way_round(temperature):
    wide, narrow = [0, 5, 70, 6, 7], [0, 5, 9, 6, 7]
    options = {"max_new_tokens": 4, "temperature": temperature}
    assert result(scripted(wide, 72), scripted(narrow, 64), **options)["token_ids"] == wide[1:]
    assert result(scripted(narrow, 64), scripted(wide, 72), **options)["token_ids"] == narrow[1:]


def test_each_cache_holds_a_prefix_of_the_text_and_the_draft_catches_up():
    target, draft = scripted(COUNTING), wrong_at(1, 4)
    run = result(target, draft, k=4, max_new_tokens=14)
    assert [(r["accepted"], r["target_cache"], r["draft_cache"]) for r in run["rounds"]] == [
        (0, 1, 1),
        (2, 4, 4),
        (4, 9, 8),
        (4, 14, 13),
    ]
    assert (target.cache, draft.cache) == (COUNTING[:14], COUNTING[:13])
    assert draft.passes[12] == [8, 9]
    assert [len(fed) for fed in target.passes] == [5, 5, 5, 5]


@pytest.mark.parametrize("broken", ["target", "draft"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_nan_logit_is_a_clear_error_that_keeps_the_run_so_far(broken, value):
    models = {"target": constant([0.9, 0.1]), "draft": constant([0.9, 0.1])}
    models[broken] = TableModel(lambda prefix: [2.0, value if len(prefix) > 6 else 0.0])
    run = result(models["target"], models["draft"])
    assert (run["stop_reason"], run["token_ids"]) == ("error", [0] * 5)
    assert f"{broken} model gave NaN" in run["stop_message"]


def test_the_penalty_at_each_position_sees_only_its_own_prefix():
    def model():
        return TableModel(lambda _: [-5.0, 2.0, 1.8, 1.7])

    always_a = TableModel(lambda _: [0.0, 9.0, 0.0, 0.0])
    run = result(model(), always_a, k=3, repetition_penalty=1.3, max_new_tokens=5)
    assert (run["rounds"][0]["drafted"], run["rounds"][0]["accepted"]) == ([1, 1, 1], 1)
    # 2.0 / 1.3 is less than 1.8 and 1.7, and more than either of those over 1.3.
    assert run["token_ids"] == [1, 2, 3, 1, 1]
    assert result(model(), None, repetition_penalty=1.3, max_new_tokens=5)["token_ids"] == [1, 2, 3, 1, 1]


def test_guesses_after_a_rejection_are_never_judged():
    replay = replayed(scripted(COUNTING), wrong_at(1, 3, 4), k=4)
    state = frame_at(replay, replay.rounds[0].end).round
    assert [guess.fate for guess in state.guesses] == ["rejected", "unjudged", "unjudged", "unjudged"]
    assert report(replay)["rounds"][0]["accepted"] == 0


def test_the_three_acceptance_figures():
    replay = replayed(scripted(COUNTING), wrong_at(7, 8), k=4, max_new_tokens=20)
    figures = frame_at(replay, replay.rounds[2].end).metrics.figures()
    assert {figure.name: figure.value for figure in figures} == {
        "accepted/drafted": "41.7%",
        "α, accepted/judged": "71.4%",
        "tokens per target pass": "2.67",
    }


def test_a_long_prompt_is_read_in_chunks_and_a_cancel_lands_between_them():
    cancel = threading.Event()
    target = TableModel(lambda prefix: len(prefix) > 200 and cancel.set() or [0.0, 1.0])  # noqa: RUF021
    assert result(target, None, prompt=[0] * 1000, cancel=cancel)["stop_reason"] == "cancelled"
    assert target.length == 256


def test_a_cancel_keeps_the_round_that_was_already_verified():
    cancel = threading.Event()
    events = start(scripted(COUNTING), scripted(COUNTING), cancel=cancel).events
    while not isinstance(next(events), Verified):
        pass
    cancel.set()
    stopped = list(events)[-1]
    assert (stopped.reason, stopped.text) == ("cancelled", " t1 t2 t3 t4 t5")


def test_a_pause_between_events_is_not_compute_time(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(recorder, "perf_counter", lambda: clock[0])
    target = hashed()
    extend = target.extend

    def slow_extend(*arguments):
        clock[0] += 1
        return extend(*arguments)

    target.extend = slow_extend
    seconds = 0
    for event in start(target, None, max_new_tokens=3).events:
        seconds += event.seconds
        clock[0] += 100
    assert seconds == 3


@pytest.mark.slow
@given(
    k=st.integers(1, 16),
    noise=st.sampled_from([0, 0.5, 5]),
    rule=st.sampled_from(["rejection", "match", "coupled"]),
    temperature=st.sampled_from([0, 0.7]),
    draft_temperature=st.sampled_from([None, 0, 2]),
    draft_context=st.sampled_from([None, 4, 9]),
    prompt=st.lists(st.integers(0, 11), min_size=1, max_size=6),
    seed=st.integers(0, 2**40),
)
def test_any_run_is_a_valid_trace_whose_caches_hold_the_text(noise, draft_context, prompt, **options):
    target, draft = hashed(), hashed(noise, context=draft_context)
    replay = replayed(target, draft, prompt=prompt, end={11}, max_new_tokens=20, **options)
    order = OrderCheck(replay.header)
    for event in replay.events:
        order.add(event)
    text = prompt + [token.id for token in replay.tokens]
    assert replay.stopped.reason in ("length", "eos")
    assert (target.cache, draft.cache) == (text[:-1], text[: draft.length])
