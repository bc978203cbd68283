import json

import pytest

from specviz import SpecvizError
from specviz.decoding.drafters import DRAFTERS
from specviz.plugins.loading import load_installed_plugins
from specviz.replay.frame import frame_at
from specviz_app.cli.main import main
from support.plugins import BROKEN_DRAFTER, EXAMPLES
from support.tables import constant, hashed, replayed, result, scripted

RULE = """import specviz

@specviz.register("mine")
class Mine(specviz.Rule):
    info = specviz.RuleInfo(title="Mine", promise="None.", lossless=True)

    def judge(self, proposals, target, draws):
        {}
"""


def test_the_example_drafter_guesses_the_commonest_follower_and_the_text_is_the_targets(plugin):
    plugin(EXAMPLES / "bigram.py")
    text = [1, 2, 1, 3, 1, 3, 1, 3, 1, 4, 5]
    run = result(scripted(text), "bigram", prompt=text[:7], k=3, max_new_tokens=4)
    assert (run["rounds"][0]["drafted"], run["rounds"][0]["accepted"]) == ([3, 1, 3], 2)
    assert run["token_ids"] == text[7:]


def test_the_example_rule_runs_and_its_own_words_are_narrated(plugin):
    plugin(EXAMPLES / "lenient.py")
    replay = replayed(constant([0.25, 0.75]), constant([1, 0]), rule="lenient", temperature=1, k=1)
    assert "Its chance was 0.50." in " ".join(map(str, frame_at(replay, 3).narration))
    assert not replay.header.rule.lossless


def test_the_audit_measures_the_example_rule(plugin, capsys):
    options = ["--rule", "lenient", "--p", "0.25,0.75", "--q", "1,0", "-k", "1", "--json"]
    assert main(["audit", "--plugin", str(EXAMPLES / "lenient.py"), *options]) == 0
    found = json.loads(capsys.readouterr().out)
    # Token 0 is kept half the time, against p's quarter.
    assert (found["lossless"], found["tokens_per_round"]) == (False, pytest.approx(1.5))
    assert found["total_variation"] >= 0.25 - 1e-9


def test_an_exception_ends_the_run_with_its_file_and_line_and_keeps_the_text(plugin):
    plugin(BROKEN_DRAFTER)
    run = result(hashed(), "broken")
    assert run["stop_message"].startswith("The drafter “broken” failed in mine.py, line 6: ZeroDivisionError")
    assert run["token_ids"] == result(hashed(), None)["token_ids"][: len(run["token_ids"])] != []


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return [][3]", "in mine.py, line 8: IndexError"),
        ("raise SystemExit(1)", "in mine.py, line 8: SystemExit"),
        ("return None", "must return a Ruling"),
        ("return specviz.Ruling([specviz.Verdict(False)], 999)", "extra token is 999"),
    ],
)
def test_a_faulty_rule_is_named(plugin, body, message):
    plugin(RULE.format(body))
    run = result(hashed(), hashed(1), rule="mine")
    assert run["stop_reason"] == "error"
    assert message in run["stop_message"]


@pytest.mark.parametrize(
    ("guess", "message"), [("[99]", "the id 99"), ("[-1]", "the id -1"), ("['a']", "TypeError")]
)
def test_a_guess_that_is_no_token_is_refused(plugin, guess, message):
    plugin(BROKEN_DRAFTER.replace("[tokens[0]]", guess))
    assert message in result(hashed(), "broken")["stop_message"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\ndef (\n", "in mine.py, line 2: SyntaxError"),
        ("\n\nimport absent_module\n", "in mine.py, line 3: ModuleNotFoundError"),
        ("x = 1\n", "adds nothing"),
        (BROKEN_DRAFTER.replace('"broken"', '"lookup"'), "taken by specviz"),
        (BROKEN_DRAFTER.replace('("broken")', ""), "needs a name"),
        (BROKEN_DRAFTER.replace("(specviz.Drafter)", ""), "must be a subclass"),
        (RULE.format("pass").replace("info =", "other ="), "a rule needs info"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(plugin, source, message):
    with pytest.raises(SpecvizError, match=message):
        plugin(source)


def test_a_file_saved_on_windows_loads(plugin, tmp_path):
    (tmp_path / "a b.py").write_bytes(b"\xef\xbb\xbf" + BROKEN_DRAFTER.replace("\n", "\r\n").encode())
    plugin(tmp_path / "a b.py")
    assert "broken" in DRAFTERS


def test_an_entry_point_is_found_and_a_broken_one_does_not_stop_it(plugin, tmp_path, monkeypatch):
    (tmp_path / "good_plugin.py").write_text(BROKEN_DRAFTER)
    (tmp_path / "bad_plugin.py").write_text("\n1 / 0\n")
    (info := tmp_path / "mine-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[specviz.plugins]\nbad = bad_plugin\ngood = good_plugin\n")
    monkeypatch.syspath_prepend(tmp_path)
    load_installed_plugins.cache_clear()
    (problem,) = load_installed_plugins()
    assert "“bad” failed in bad_plugin.py, line 2" in problem
    assert "broken" in DRAFTERS
