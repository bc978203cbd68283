"""One completion, on the real llama-server and on recordings of two builds. ggufs.py describes the models."""

import threading

import pytest
from msgspec.structs import replace

from specviz.engines.servers.local import LlamaServer
from specviz.engines.servers.replies import Totals
from specviz.errors import Cancelled
from support.ggufs import ids

# After " a": the prefill's " b"; then the draft is wrong after d, i and n. The limit cuts the last two.
ROUNDS = [(0, 0, " b"), (3, 2, " c d e"), (3, 3, " f g h i"), (3, 0, " j"), (3, 3, " k l m n"), (2, 0, " o")]
ROUNDS += [(1, 1, " p q")]


def completed(settings, **options):
    with LlamaServer(settings, **options) as server:
        return server.complete(settings)


def rounds_of(completion):
    return [(r.guesses, r.accepted, "".join(token.text for token in r.tokens)) for r in completion.rounds]


def test_rounds_add_up_to_the_servers_totals(llama):
    done = completed(llama.settings)
    assert (rounds_of(done), done.totals, done.reason) == (ROUNDS, Totals(16, 15, 9), "length")
    assert [token.id for token in done.tokens] == ids("bcdefghijklmnopq")
    assert sum(each.seconds for each in done.rounds) == pytest.approx(done.decode_seconds, abs=2e-6)
    assert (done.prefill_seconds > 0, {each.guessed for each in done.rounds}) == (True, {None})


@pytest.mark.parametrize("build", ["9222", "7880"])
def test_the_log_reveals_rejected_guesses(llama, build, monkeypatch):
    monkeypatch.setenv("FAKE_LLAMA_BUILD", build)
    rounds = completed(llama.settings, verbose=True).rounds
    assert [list(each.guessed) for each in rounds[1:]] == [*map(ids, ["cda", "fgh", "abc", "klm", "ab", "p"])]
    assert all(0 < sum(each.draft_seconds) < each.seconds for each in rounds[1:])


def test_n_grams_are_copied_from_where_the_log_says(llama):
    settings = replace(llama.settings, draft="lookup", prompt="k l m n o p q r s t k l")
    first = completed(settings, verbose=True).rounds[1]
    # The text is <s> u k l m n o p …
    assert (list(first.guessed), first.accepted, first.copied.source) == (ids("nop"), 3, 5)


@pytest.mark.parametrize("build", ["9222", "7880"])
@pytest.mark.parametrize("verbose", [True, False])
def test_tokens_that_the_stream_leaves_out_are_counted(llama, verbose, build, monkeypatch):
    monkeypatch.setenv("FAKE_LLAMA_BUILD", build)
    done = completed(replace(llama.settings, prompt="X"), verbose=verbose)
    # Build 7880 counts the last round's tokens, but does not write them all.
    assert (done.text[:6], len(done.tokens)) == ("😀 X" * 2, 16)
    assert sum(each.guesses for each in done.rounds) == done.totals.guesses
    assert sum(each.accepted for each in done.rounds) == done.totals.accepted
    assert [each.accepted for each in done.rounds[:4]] == [0, 0, 3, 0] or not verbose
    assert all(token.id for token in done.tokens[:11]) == verbose
    assert any(each.estimated for each in done.rounds) != verbose


@pytest.mark.parametrize("build", ["9222", "7880"])
def test_guesses_accepted_beyond_the_end_token_count_as_the_server_counts_them(llama, build, monkeypatch):
    monkeypatch.setenv("FAKE_LLAMA_BUILD", build)
    done = completed(replace(llama.settings, prompt="Y"), verbose=True)
    assert (done.text, done.reason, len(done.tokens)) == (" Z", "eos", 2)
    assert (done.rounds[-1].guesses, done.rounds[-1].accepted) == (done.totals.guesses, done.totals.accepted)


def test_a_conversation_a_stop_string_and_a_seed_reach_the_server(real_llama):
    settings = replace(real_llama.settings, system="b", messages=[], stop=(" f g",))
    with LlamaServer(settings) as server:
        done = server.complete(settings)
        assert (list(done.prompt_ids), done.text, done.reason) == ([1, *ids("sbua")], " b c d e", "stop")
        assert list(server.complete(replace(real_llama.settings, raw=True)).prompt_ids) == [1, *ids("a")]
        hot = replace(real_llama.settings, temperature=1.0, top_k=1)
        assert rounds_of(server.complete(hot)) == ROUNDS


def test_servers_live_side_by_side_and_name_their_commands(llama):
    plain = replace(llama.settings, draft="none")
    with LlamaServer(plain) as one, LlamaServer(llama.settings) as other:
        assert one.complete(plain).text == other.complete(llama.settings).text
        assert one.command[1:] == ["-m", llama.target, "-np", "1", "-c", "4096"]
        assert f"-md {llama.draft} --spec-type draft-simple --spec-draft-n-max 3 " in other.command_line
    assert (one.alive, other.alive) == (False, False)


def test_a_cancel_ends_the_wait_for_a_stalled_server(fake_llama, monkeypatch):
    monkeypatch.setenv("FAKE_LLAMA_FAULT", "stall")
    with LlamaServer(fake_llama.settings) as server:
        cancel = threading.Event()
        threading.Timer(0.2, cancel.set).start()
        with pytest.raises(Cancelled):
            server.complete(fake_llama.settings, cancel)
