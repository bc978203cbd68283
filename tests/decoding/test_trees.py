import threading
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import specviz
from specviz import Settings, SpecvizError, read_trace
from specviz.decoding.fork import Fork, start_fork
from specviz.decoding.sampling import softmax
from specviz.exporting.report import report
from specviz.replay.replay import Replay
from specviz.trace.files import write_trace
from specviz.trace.settings import checked
from support.sweeps import assert_equals_live_runs, table_lanes
from support.tables import constant, hashed, replayed, result, scripted, table_setup

P, Q = (0.5, 0.3, 0.2), (0.1, 0.2, 0.7)
SHAPES = st.sampled_from(["2", "3,2,2", "1,3", "2,1,1,2", "7", "auto:1", "auto:5", "auto:20"])


def paths(round):
    found = []
    for token, parent in zip(round["drafted"], round["parents"], strict=True):
        found.append((*(() if parent is None else found[parent]), token))
    return found


@pytest.mark.slow
@given(
    tree=SHAPES,
    draft=st.sampled_from(["model", "narrow", "lookup"]),
    rule=st.sampled_from(["match", "coupled"]),
    temperature=st.sampled_from([0, 1]),
    top_k=st.sampled_from([0, 2]),
    end=st.sampled_from([(), (3,)]),
    seed=st.integers(0, 9),
)
def test_a_tree_writes_plain_decodings_text_and_a_file_that_opens(tmp_path_factory, tree, draft, **options):
    drafts = {"model": hashed(1.0, 6), "narrow": hashed(1.0, 4, context=14), "lookup": "lookup"}
    replay = replayed(hashed(width=6), drafts[draft], (1, 2, 1), tree=tree, max_new_tokens=20, **options)
    plain = result(hashed(width=6), None, (1, 2, 1), max_new_tokens=20, **options)
    assert (report(replay)["token_ids"], replay.stopped.reason) == (plain["token_ids"], plain["stop_reason"])
    write_trace(path := tmp_path_factory.getbasetemp() / "tree.specviz", replay.header, replay.events)
    assert (read_trace(path).events, replay.header.version) == (tuple(replay.events), 2)


def test_a_chain_stays_in_the_format_that_the_first_release_reads():
    assert replayed(hashed(), hashed(1.0)).header.version == 1


def test_a_greedy_tree_holds_the_drafts_likeliest_after_each_node():
    draft = hashed(1.0)
    for each in (run := result(hashed(), draft, tree="3,2", max_new_tokens=30))["rounds"][:-2]:
        text = run["prompt_ids"]

        def best(path, count, text=text):
            return [(*path, t) for t in np.argsort(-draft.logits_after([*text, *path]))[:count].tolist()]

        assert paths(each) == [*best((), 3), *(path for first in best((), 3) for path in best(first, 2))]
        text += each["committed"]


@pytest.mark.parametrize(("size", "depth"), [(1, 3), (6, 3), (20, 3), (9, 1)])
def test_auto_holds_the_likeliest_nodes_of_all(size, depth):
    draft, text = hashed(1.0, 5), [0]

    def chance(path):
        return np.prod([softmax(draft.logits_after([*text, *path[:at]]))[t] for at, t in enumerate(path)])

    everything = [path for length in range(depth) for path in product(range(5), repeat=length + 1)]
    for each in result(hashed(width=5), draft, tree=f"auto:{size}", k=depth, max_new_tokens=30)["rounds"][:5]:
        assert set(paths(each)) == set(sorted(everything, key=chance, reverse=True)[:size])
        text += each["committed"]


def test_a_tree_one_wide_is_the_chain():
    options = {"temperature": 1, "seed": 3, "max_new_tokens": 40}
    chain, tree = (
        result(hashed(), hashed(1.0), **shape, **options) for shape in ({"k": 3}, {"tree": "1,1,1"})
    )
    assert tree["rounds"] == chain["rounds"]


def test_one_target_pass_checks_the_tree_and_the_caches_keep_only_the_accepted_path():
    target, draft = scripted([0, 5, 6, 7, 8, 9, 10]), constant([0] * 5 + [0.2, 0.3, 0.5] + [0] * 24)
    first = result(target, draft, tree="3,2", max_new_tokens=4)["rounds"][0]
    assert paths(first)[:3] == [(7,), (6,), (5,)]
    assert (first["accepted"], first["committed"]) == (2, [5, 6, 7])
    assert (first["target_cache"], first["draft_cache"], target.cache[:3], draft.cache[:2]) == (
        3,
        2,
        [0, 5, 6],
        [0, 5],
    )


def test_lookup_offers_each_continuation_longest_match_first():
    text = [9, 2, 4, 4, 1, 2, 3, 7, 5, 2, 6, 8, 1, 2]
    first = result(hashed(), "lookup", text, tree="3,1")["rounds"][0]
    assert paths(first) == [(3,), (4,), (6,), (3, 7), (4, 4), (6, 8)]


@pytest.mark.slow
@pytest.mark.parametrize(("tree", "tokens"), [("2", 53 / 30), ("3", 2)])
def test_the_audit_gives_the_known_values(tree, tokens):
    found = specviz.audit("rejection", P, Q, tree=tree)
    assert (found["lossless"], found["exact"], found["total_variation"]) == (True, True, 0)
    assert found["tokens_per_round"] == pytest.approx(tokens)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "tree"), [("rejection", "3,2,2"), ("rejection", "auto:5"), ("match", "2,2")]
)
def test_trees_are_exactly_lossless(rule, tree):
    found = specviz.audit(rule, P, Q, tree=tree)
    assert (found["lossless"], found["exact"], found["tables_audited"] > 3) == (True, True, True)


@pytest.mark.slow
def test_the_real_loop_samples_p_with_a_tree():
    run = result(constant(P), constant(Q), tree="2", temperature=1, max_new_tokens=4000)
    np.testing.assert_allclose(np.bincount(run["token_ids"]) / 4000, P, atol=0.025)
    assert run["tokens_per_pass"] == pytest.approx(53 / 30, abs=0.03)


@pytest.mark.slow
def test_the_audit_catches_a_tree_rule_that_forgets_what_the_siblings_took(plugin):
    plugin("""import specviz

@specviz.register("forgetful")
class Forgetful(specviz.Rule):
    info = specviz.RuleInfo(title="Forgetful", promise="", lossless=True)

    def judge_tree(self, tree, target, draws):
        verdicts, node = {}, -1
        while tree.children(node):
            p = target[node + 1].probs
            for child in tree.children(node):
                token, q = tree[child].token, tree[child].prediction.probs
                verdicts[child] = specviz.Verdict(draws.by_node("u", child).uniform() < p[token] / q[token])
                if verdicts[child].accepted:
                    node = child
                    break
            else:
                return specviz.Ruling.on_tree(verdicts, draws.by_node("r", child).choose((p - q).clip(0)))
        return specviz.Ruling.on_tree(verdicts, target[node + 1].sample(draws.target(tree.depth(node))))
""")
    assert [specviz.audit("forgetful", P, Q, tree=tree)["lossless"] for tree in ("", "2")] == [True, False]


@pytest.mark.parametrize("rule", ["block", "top-n", "threshold"])
def test_a_rule_without_a_tree_form_is_refused_before_any_model_is_looked_for(rule):
    with pytest.raises(SpecvizError, match="no form for a tree"):
        specviz.decode(
            Settings(target="no/such", draft="lookup", prompt="a", tree="2", rule=rule, temperature=1)
        )


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ("16,16", "272 nodes"),
        ("auto:257", "at most 256"),
        ("2,0", "children at each"),
        ("auto", "auto:16"),
        ("2;2", "3,2,2"),
    ],
)
def test_a_bad_tree_is_refused(tree, message):
    with pytest.raises(SpecvizError, match=message):
        checked(Settings(target="t", draft="d", prompt="a", tree=tree))


def test_a_trees_length_is_its_depth():
    settings = checked(Settings(target="t", draft="d", prompt="a", tree=" 3, 2 ", k=7))
    assert (settings.tree, settings.k) == ("3,2", 2)


@pytest.mark.parametrize("tree", ["2,2", "auto:6"])
def test_a_sweep_counts_trees_as_live_runs_do(tree):
    lanes = table_lanes({"model": lambda: hashed(0.7), "lookup": None}, tree=tree, end=(7,))
    results = assert_equals_live_runs(lanes, ["1 2 1", "4 4", "5"], [2])
    assert {(row.method, len(row.by_position)) for row in results.rows()} == {("live", 2)}


def test_a_what_if_sets_the_draw_of_a_second_sibling():
    def setup():
        return table_setup(constant(P), constant(Q))

    original = replayed(constant(P), constant(Q), tree="3", k=1, temperature=1, seed=1)
    start = next(span.start for span in original.rounds[1:] if span.drafted[0] == 2)
    settings = original.header.settings
    fork = Fork(original.header, original.events[:start], draws={0: 0.99, 1: 0.0})
    run = start_fork(fork, settings, setup(), threading.Event())
    assert Replay(run.header, run.events).events[start + 5].path == (1,)
