import json
import subprocess
import sys

import pytest

from specviz.decoding.rules import RULES
from specviz_app.cli.main import main
from support.plugins import FAULTY_RULE

CASE = ["--p", "0.5,0.3,0.2", "--q", "0.1,0.2,0.7"]


def found(capsys, *arguments):
    assert main(["audit", *arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_audit_runs_without_torch_or_qt():
    code = (
        "import sys; sys.modules.update(torch=None, transformers=None, PySide6=None); "
        "from specviz_app.cli.main import main; sys.exit(main(sys.argv[1:]))"
    )
    arguments = ["audit", "--rule", "block", "--p", "1/3,2/3", "--q", "2/3,1/3", "--json"]
    printed = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, check=True)
    report = json.loads(printed.stdout)
    assert (report["lossless"], report["total_variation"]) == (True, 0)
    assert report["tokens_per_round"] == pytest.approx(20 / 9)


def test_the_lossy_rules_take_their_options(capsys):
    for options in (["top-n", "--accept-top", "1"], ["threshold", "--accept-threshold", "0.9"]):
        report = found(capsys, "--rule", *options, *CASE, "-k", "1")
        assert (report["lossless"], report["first_token"]) == (False, pytest.approx([0.55, 0.27, 0.18]))


def test_the_text_gives_the_verdict_and_the_sequences(capsys):
    assert main(["audit", "--rule", "resample-p", *CASE, "-k", "1"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].endswith(": Lossy")
    # 0.1 × 0.5 with the guess kept, and 0.25 × 0.35 over two rounds.
    assert ["A", "A", "0.25000", "0.13750"] in [line.split() for line in lines]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--p", "0.5,0.6"], "adds up to 1.1"),
        (["--p", "0.5,x"], "“x”, which is not a number"),
        (["--p", "1/0,1"], "not a number"),
        (["--p", "0.5,,0.5"], "an empty entry"),
        (["--q", ""], "q is empty"),
        (["--q", "nan,1"], "from 0 to 1"),
        (["--q", "1.5,-0.5"], "from 0 to 1"),
        (["--q", "0.5,0.5"], "p has 3 entries and q has 2"),
        (["-k", "0"], "k is 0"),
        (["-k", "30"], "too large"),
        (["--rule", "nonesuch"], "must be one of"),
        (["--accept-top", "0"], "accept-top"),
    ],
)
def test_bad_input_gets_one_message(capsys, arguments, message):
    option, value = arguments
    options = {"--rule": "rejection", "--p": "0.5,0.3,0.2", "--q": "0.1,0.2,0.7", option: value}
    assert main(["audit", *(word for pair in options.items() for word in pair)]) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err


def test_a_plugins_fault_is_named_by_file_and_line(capsys, tmp_path, monkeypatch):
    monkeypatch.setitem(RULES, "faulty", None)
    (tmp_path / "mine.py").write_text(FAULTY_RULE)
    assert main(["audit", "--plugin", str(tmp_path / "mine.py"), "--rule", "faulty", *CASE]) == 2
    assert "mine.py, line 6" in capsys.readouterr().err
