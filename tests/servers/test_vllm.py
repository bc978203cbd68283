"""Watching vLLM, on a mock of it."""

import pytest

import specviz
from support.fake_vllm import FakeVllm, Handler

# The rounds write w1; w2 to w5; w6; w7 and w8; w9 to w12; and w13 to w15.
STEPS = [(3, 3), (3, 0), (3, 1), (3, 3), (3, 2)]


def counts(result):
    return [(len(each["drafted"]), each["accepted"]) for each in result["rounds"]]


def test_vllms_steps_become_rounds(run):
    with FakeVllm([(3, 3), (3, 0), (3, 1), (3, 3), (3, 2), (3, 3)]) as server:
        done = run(server.url, "--system", "Be brief")
    result, trace = done.result, specviz.read_trace(done.trace)
    assert counts(result) == [(0, 0), (3, 3), (3, 0), (3, 1), (3, 3), (3, 2), (3, 3)]
    assert (result["token_ids"], result["prompt_ids"]) == (list(range(1, 17)), [91, 91])
    assert (result["rounds"][3]["drafted"], result["rounds"][-1]["committed"]) == ([7, None, None], [16])
    assert (result["stop_reason"], result["accepted_per_drafted"]) == ("length", 12 / 18)
    assert [row["token"] for row in trace.rows()[:3]] == [" w1", " w2", " w3"]
    assert (trace.header.target.name, result["server"]["k"], result["server"]["own_clock"]) == (
        "Qwen3-8B",
        3,
        False,
    )


@pytest.mark.parametrize(
    ("steps", "joined", "estimated"),
    [
        ([(0, 0), (2, 2), (0, 0), (0, 0), (1, 1)], False, []),
        ([(2, 1), (2, 2), (2, 0)], True, [1, 2]),
        # Nothing tells which of two one-token rounds had the guesses.
        ([(2, 0), (0, 0), (2, 2)], False, [1, 2]),
    ],
)
def test_vllms_unlisted_and_joined_rounds_are_placed_or_marked(run, steps, joined, estimated):
    with FakeVllm(steps, joined=joined) as server:
        result = run(server.url).result
    assert (counts(result), result["stop_reason"]) == ([(0, 0), *steps], "eos")
    assert [number for number, each in enumerate(result["rounds"]) if each["estimated"]] == estimated


def test_vllm_that_breaks_off_leaves_its_text_and_no_counts(run):
    with FakeVllm([(2, 1)] * 5, breaks_at=3) as server:
        done = run(server.url)
    assert (done.status, done.result["text"], done.result["rounds"]) == (2, " w1 w2 w3", [])
    assert ("just the text is kept" in done.err, specviz.read_trace(done.trace).text) == (True, " w1 w2 w3")


@pytest.mark.parametrize("log_stats", [True, False])
def test_vllm_without_a_draft_is_plain_decoding(run, log_stats):
    with FakeVllm([(0, 0)] * 3, log_stats=log_stats) as server:
        done = run(server.url)
    assert (done.status, done.result["text"], counts(done.result)) == (0, " w1 w2 w3 w4", [(0, 0)] * 4)
    assert "is not speculating" in done.err


def test_plain_tokens_that_arrive_together_are_not_taken_for_accepted_guesses(run):
    with FakeVllm([(0, 0)] * 3, joined=True) as server:
        assert counts(run(server.url).result) == [(0, 0)] * 4


@pytest.mark.parametrize(("steps", "log_stats"), [([(2, 0)] * 5, True), ([(2, 0)] * 4 + [(2, 2)], False)])
def test_a_draft_whose_rounds_are_not_reported_is_not_taken_for_plain_decoding(run, steps, log_stats):
    with FakeVllm(steps, level="none", log_stats=log_stats) as server:
        done = run(server.url)
    assert (done.status, "--per-request-spec-decode-metrics detailed" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("stop", "text", "tokens", "rounds"),
    [
        (" w1", "", 1, 0),
        ("w3", " w1 w2 ", 3, 1),
        ("5 w6 w7", " w1 w2 w3 w4 w", 7, 3),
        (" w8", " w1 w2 w3 w4 w5 w6 w7", 8, 3),
        (" w14", "".join(f" w{number}" for number in range(1, 14)), 14, 5),
    ],
)
def test_a_run_that_ends_on_a_stop_string_has_its_rounds(run, stop, text, tokens, rounds):
    with FakeVllm(STEPS) as server:
        done = run(server.url, "--stop", stop)
    assert (done.status, done.result["stop_reason"], done.result["text"]) == (0, "stop", text)
    assert done.result["token_ids"] == list(range(1, tokens + 1))
    assert counts(done.result) == [(0, 0), *STEPS[:rounds]]
    assert specviz.read_trace(done.trace).text == text


def test_a_stop_string_spares_the_server_the_rest_of_the_limit(run):
    with FakeVllm(STEPS) as server:
        run(server.url, "--stop", " w3")
    asked = [(body["max_tokens"], body["stop"]) for _, body in server.requests if body and "stop" in body]
    assert asked == [(16, [" w3"]), (3 + 3, [])]


def test_a_second_answer_that_reaches_the_stop_string_later_gets_the_whole_limit(run):
    class StopsEarlyOnce(Handler):
        def complete(self, body):
            super().complete(body | {"stop": [" w2"]} if body.get("stop") else body)

    with FakeVllm(STEPS) as server:
        server.RequestHandlerClass = StopsEarlyOnce
        result = run(server.url, "--stop", " w8").result
    assert (result["text"], result["stop_reason"]) == (" w1 w2 w3 w4 w5 w6 w7", "stop")


def test_a_stop_string_ends_plain_decoding_too(run):
    with FakeVllm([(0, 0)] * 9) as server:
        result = run(server.url, "--stop", " w3").result
    assert (result["text"], result["stop_reason"], counts(result)) == (" w1 w2", "stop", [(0, 0)] * 3)
