import json
import signal
import subprocess
import sys
import time

import pytest

import specviz
from specviz.trace.files import write_trace
from specviz_app.cli.main import main
from specviz_app.cli.prompt_file import read_prompt
from specviz_resources import FIRST_RECORDING
from support.tables import replayed, scripted
from support.tiny import generated, save, tiny_model


def command(*arguments, without=()):
    """The real entry point, in a process where some packages cannot be imported."""
    code = f"import sys; sys.modules.update(dict.fromkeys({without!r})); import specviz_app.__main__"
    return [sys.executable, "-c", code, *map(str, arguments)]


def run_options(pair):
    return ["run", "--target", pair.target, "--draft", pair.draft, "--device", "cpu"]


def test_run_prints_one_object_without_qt_and_inspect_repeats_it_without_torch(pair, tmp_path):
    trace = tmp_path / "run.specviz"
    options = ["--prompt", "w5 w9", "-k", 3, "--max-new-tokens", 10, "--out", trace, "--json"]
    ran = subprocess.run(command(*run_options(pair), *options, without=["PySide6"]), capture_output=True)
    assert (ran.returncode, ran.stderr) == (0, b"")
    result = json.loads(ran.stdout)
    assert (result["prompt_ids"], result["stop_reason"]) == ([5, 9], "length")
    assert result["token_ids"] == generated(tiny_model(), [5, 9], 10)
    assert result["token_ids"] == [token for r in result["rounds"] for token in r["committed"]]
    assert set(result["rounds"][0]) >= {"drafted", "accepted", "committed", "target_cache", "draft_cache"}
    assert min(result["prefill_seconds"], result["decode_seconds"]) > 0

    inspect = command("inspect", trace, "--json", without=["PySide6", "torch", "transformers"])
    assert json.loads(subprocess.run(inspect, capture_output=True, check=True).stdout) == result
    assert tmp_path.parent.name not in trace.read_text(encoding="utf-8")


def test_the_python_interface_yields_the_events_that_the_trace_holds(pair, tmp_path):
    settings = specviz.Settings(target=pair.target, draft=pair.draft, prompt="w5", temperature=1)
    events = tuple(specviz.decode(settings, out=tmp_path / "t"))
    assert events == specviz.read_trace(tmp_path / "t").events
    assert all(isinstance(event, specviz.Event) for event in events)


def test_every_option_reaches_the_run(pair, capsys):
    values = {
        "rule": "coupled",
        "temperature": 0.7,
        "draft_temperature": 0.2,
        "top_k": 9,
        "top_p": 0.9,
        "min_p": 0.01,
        "repetition_penalty": 1.1,
        "seed": 5,
        "max_new_tokens": 4,
        "dtype": "bfloat16",
        "prompt": "w5",
    }
    options = [text for name, value in values.items() for text in (f"--{name.replace('_', '-')}", str(value))]
    assert (
        main(
            [
                *run_options(pair),
                *options,
                "--raw",
                "--stock",
                "-k",
                "2",
                "--stop",
                "a",
                "--stop",
                "b",
                "--json",
            ]
        )
        == 0
    )
    settings = json.loads(capsys.readouterr().out)["settings"]
    assert settings.items() >= {**values, "raw": True, "stock": True, "k": 2, "stop": ["a", "b"]}.items()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--prompt", ""], "prompt is empty"),
        (["--prompt", "w5 " * 200], "prompt is too long"),
        (["--prompt", "w5", "--top-p", "2"], "top-p is 2.0"),
        (["--prompt", "w5", "--rule", "vote"], "one of rejection, match, coupled"),
        (["--prompt", "w5", "--draft", "test/absent"], "was not found"),
        (["--prompt", "w5", "--out", "no/such/folder/t"], "Cannot write"),
        (["--prompt-file", "absent.txt"], "Cannot read"),
        ([], "--prompt or --prompt-file"),
    ],
)
def test_bad_input_exits_2_with_one_line_and_spares_an_existing_trace(
    pair, hub, tmp_path, capsys, options, message
):
    (tmp_path / "old").write_text("old")
    usual = {"--target": pair.target, "--draft": pair.draft, "--device": "cpu", "--out": tmp_path / "old"}
    given = usual | dict(zip(options[::2], options[1::2], strict=True))
    assert main(["run", "--json", *(f"{name}={value}" for name, value in given.items())]) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n"), (tmp_path / "old").read_text()) == ("", 1, "old")
    assert message in printed.err


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_ends_the_run_and_keeps_its_trace(tmp_path):
    model, trace = save(tmp_path / "model", tiny_model(context=10**6)), tmp_path / "t"
    options = ["--prompt", "w5", "--max-new-tokens", 10**5, "--out", trace, "--json"]
    process = subprocess.Popen(command("run", "--target", model, "--draft", "none", *options), stdout=-1)
    while process.poll() is None and not (trace.exists() and trace.stat().st_size > 5000):
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    result = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, result["stop_reason"]) == (130, "cancelled")
    assert specviz.read_trace(trace).events[-1].text == result["text"]


def test_inspect_lists_the_rounds_and_names_the_figures(capsys):
    assert main(["inspect", str(FIRST_RECORDING)]) == 0
    printed = capsys.readouterr().out
    for words in ("   1  ", "tokens per target pass", "accepted/drafted", "α"):
        assert words in printed


def test_token_text_cannot_drive_the_terminal(tmp_path, capsys):
    replay = replayed(scripted([0, 1, 2], 3), None, words=["a", "[red]<b>", "\x1b[2J"], max_new_tokens=2)
    write_trace(tmp_path / "t", replay.header, replay.events)
    main(["inspect", str(tmp_path / "t")])
    assert "[red]<b>⟨U+001B⟩[2J" in capsys.readouterr().out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_prompt_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "p").write_bytes(f"Café “noir”{newline}  two{newline}".encode(encoding))
    assert read_prompt(tmp_path / "p") == "Café “noir”\n  two"


def test_a_binary_prompt_file_is_refused(tmp_path):
    (tmp_path / "p").write_bytes(b"PK\3\4\0\0")
    with pytest.raises(specviz.SpecvizError, match="Save it as UTF-8"):
        read_prompt(tmp_path / "p")
