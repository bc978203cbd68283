import json
import signal
from types import SimpleNamespace

import pytest

from specviz.analysis.sweep import runner
from specviz.decoding.drafters import DRAFTERS
from specviz_app.cli.main import main


@pytest.fixture
def compare(pair, capsys):
    def running(*arguments, command="compare", draft=pair.draft):
        common = ["--target", pair.target, "--draft", draft, "--device", "cpu", "--max-new-tokens", "12"]
        code = main([command, *common, *map(str, arguments)])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return running


@pytest.fixture
def prompts(tmp_path):
    path = tmp_path / "prompts.csv"
    path.write_text(f"category;prompt\na;w5 w9 w5\nb;{'w3 ' * 200}\nb;w7\n", encoding="utf-16")
    return path


def test_the_json_totals_are_those_of_specviz_run(compare, prompts, pair, tmp_path):
    options = ["--rule", "match", "--temperature", 0.5, "--seed", 3, "--json"]
    out = tmp_path / "out.json"
    ran = compare("--draft", "lookup", "--prompts", prompts, "-k", "1-2,4", "--out", out, *options)
    found = json.loads(ran.out)
    assert (ran.code, found) == (0, json.loads(out.read_bytes()))
    assert "line 3. The prompt is too long" in ran.err
    assert [(p["text"], p["category"]) for p in found["prompts"]] == [("w5 w9 w5", "a"), ("w7", "b")]
    results = found["results"]
    assert [(r["draft"], r["k"]) for r in results] == [
        (d, k) for d in (pair.draft, "lookup") for k in (1, 2, 4)
    ]
    runs = [compare("--prompt", p["text"], "-k", 4, *options, command="run") for p in found["prompts"]]
    runs = [json.loads(run.out) for run in runs]
    assert [p["token_ids"] for p in found["prompts"]] == [run["token_ids"] for run in runs]
    rounds = [each for run in runs for each in run["rounds"]]
    assert [results[2][key] for key in ("rounds", "drafted", "accepted")] == [
        len(rounds),
        sum(len(each["drafted"]) for each in rounds),
        sum(each["accepted"] for each in rounds),
    ]


def test_typed_costs_give_a_verdict_with_settings_to_copy(compare, pair):
    costs = ["--target-ms", 20, "--verify-ms", "4=20", "--draft-ms", 1, "--batch-size", 8]
    ran = compare("--prompt", "w5", "-k", 3, *costs, draft=pair.target)
    # Twelve tokens in three rounds of 20 + 3 ms.
    assert f"Use tiny-target with k = 3: forecast {12 * 20 / (3 * 23):.2f}×" in ran.out
    assert "batch size 8" in ran.out
    assert "--spec-draft-n-max 3" in ran.out


def test_ctrl_c_keeps_the_finished_prompts(compare, monkeypatch):
    run, turns = runner._Turn.run, []

    def interrupted(turn, setups):
        turns.append(turn)
        if len(turns) == 3:
            signal.raise_signal(signal.SIGINT)
        return run(turn, setups)

    monkeypatch.setattr(runner._Turn, "run", interrupted)
    ran = compare("--json")
    found = json.loads(ran.out)
    assert (ran.code, found["complete"]) == (130, False)
    assert [prompt["category"] for prompt in found["prompts"]] == ["code", "chat"]


def test_a_draft_that_cannot_load_is_reported_and_the_rest_are_compared(compare):
    ran = compare("--draft", "layers:99", "--prompt", "w5", "-k", 2, "--json")
    assert (ran.code, len(json.loads(ran.out)["results"])) == (2, 1)
    assert "“layers:99” is left out" in ran.err


def test_a_plugins_drafter_is_run_live(compare, tmp_path, monkeypatch):
    # Set and deleted through monkeypatch, the name is gone again after the test.
    monkeypatch.setitem(DRAFTERS, "again", None)
    monkeypatch.delitem(DRAFTERS, "again")
    (tmp_path / "again.py").write_text(
        "import specviz\n"
        "@specviz.register('again')\n"
        "class Again(specviz.Drafter):\n"
        "    def guess(self, tokens, count):\n"
        "        return tokens[-1:]\n"
    )
    ran = compare("--plugin", tmp_path / "again.py", "--prompt", "w5", "-k", 4, "--json", draft="again")
    found = json.loads(ran.out)
    assert [(result["draft"], result["method"]) for result in found["results"]] == [("again", "live")]
    assert [engine["text"] for engine in found["verdict"]["engines"]] == [None] * 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *((["-k", k], "k is") for k in ("0", "8-1", "65", "1,", "x", "-2")),
        (["--prompt", " "], "empty"),
        (["--prompt", "w3 " * 200], "too long"),
        (["--prompt", "w5", "--prompts", "a.txt"], "just one"),
        (["--prompts", "absent.txt"], "Cannot read"),
        (["--out", "results.xlsx"], ".csv or .json"),
        (["--rule", "best"], "rule is"),
        (["--batch-size", 8], "--target-ms"),
        (["--target-ms", 9, "--verify-ms", 9], "--draft-ms"),
        (["--target-ms", 9, "--verify-ms", "12,5", "--draft-ms", 1], "must look like"),
    ],
)
def test_bad_input_exits_2_with_one_message(compare, arguments, message):
    ran = compare(*arguments)
    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err


def test_the_results_never_overwrite_the_prompts(compare, prompts):
    before = prompts.read_bytes()
    assert compare("--prompts", prompts, "--out", prompts).code == 2
    assert prompts.read_bytes() == before
