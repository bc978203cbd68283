"""Runs the GPU tests and the benchmark on random models, and prints a short report to send us.

It ends within eight minutes, and needs neither the network nor llvmlite.
"""

import argparse
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

ROOT = Path(__file__).resolve().parent.parent
PARTS = str(ROOT / "packaging" / "bench_gpu_parts.py")
TOTAL_SECONDS = 450
_LONGEST_LINE = 300
_LISTED_FAILURES = 3


@dataclass(frozen=True)
class Outcome:
    output: str
    problem: str
    """Empty if the part ended well."""


def without_paths(text: str, folder: str) -> str:
    """Only the last part of each path stays. The known folders go first, since they may hold spaces."""
    known = (folder, str(ROOT), sys.prefix, sys.base_prefix, str(Path.home()))
    for path in sorted(known, key=len, reverse=True):
        if not Path(path).name:
            continue
        # A traceback may quote a Windows path with its backslashes doubled.
        for spelling in (path, repr(path)[1:-1]):
            text = re.sub(re.escape(spelling) + r"(?![\w-])", "/…", text)
    return re.sub(r"""(?<![\w.])(?:[A-Za-z]:)?[/\\](?:[^\s/\\'"]+[/\\]+)+""", "", text)


class Checkup:
    """Runs parts in processes of their own, so that a crash or a lost GPU ends only one."""

    def __init__(self, folder: str, seconds: float) -> None:
        self.folder = folder
        self.failed = False
        self._deadline = monotonic() + seconds

    def tell(self, line: str) -> None:
        print(without_paths(line, self.folder)[:_LONGEST_LINE], flush=True)

    def run(self, title: str, arguments: Sequence[str], seconds: float) -> Outcome:
        """Runs Python with the arguments, for at most so long, and reports how it ended."""
        started = monotonic()
        seconds = min(seconds, self._deadline - started)
        outcome = self._python(arguments, seconds) if seconds > 0 else Outcome("", "no time was left")
        verdict = f"FAILED, {outcome.problem}" if outcome.problem else "ok"
        self.tell(f"{title} ({monotonic() - started:.0f} s): {verdict}")
        self.failed = self.failed or bool(outcome.problem)
        return outcome

    def _python(self, arguments: Sequence[str], seconds: float) -> Outcome:
        sources = [str(ROOT), str(ROOT / "resources"), *filter(None, [os.environ.get("PYTHONPATH")])]
        variables = {"PYTHONPATH": os.pathsep.join(sources), "PYTHONUTF8": "1", "HF_HUB_OFFLINE": "1"}
        # Files, since reading a pipe would wait for a process that is stuck in the driver.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(
                [sys.executable, "-u", *arguments],
                cwd=ROOT,
                env=os.environ | variables,
                stdout=output,
                stderr=errors,
            )
            try:
                status = process.wait(seconds)
            except subprocess.TimeoutExpired:
                status = None
            finally:
                process.kill()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(2)
            output.seek(0)
            errors.seek(0)
            printed, complaints = (file.read().decode(errors="replace") for file in (output, errors))
        if status is None:
            return Outcome(printed, "it ran out of time")
        if status:
            return Outcome(printed, f"exit status {status}. {_last_error(complaints)}".strip())
        return Outcome(printed, "")


def _last_error(complaints: str) -> str:
    """Find the last line that names an error. A CUDA error is followed by lines of general advice."""
    named = re.findall(r"(?m)^[\w.]*(?:Error|Failure|Exception)\b.*", complaints)
    lines: list[str] = named or complaints.strip().splitlines()
    return lines[-1] if lines else ""


def run_tests(checkup: Checkup, title: str, file: str, selection: str, seconds: float) -> None:
    pytest = ["-m", "pytest", f"tests/models/{file}", "-k", selection, "-v", "--tb=line", "--color=no"]
    # The suite's own set-up and plugins need Qt, which a machine with a GPU may lack.
    alone = ["--noconftest", "--disable-plugin-autoload", "-p", "no:cacheprovider"]
    outcome = checkup.run(title, [*pytest, *alone, "--basetemp", str(Path(checkup.folder, "tests"))], seconds)
    # This also reads a run that was cut short, whose last test has no verdict.
    results = re.findall(r"(?m)^tests\S+::(\S+) ?([A-Z]*)", outcome.output)
    bad = [(name, verdict) for name, verdict in results if verdict not in ("PASSED", "SKIPPED")]
    passed = sum(verdict == "PASSED" for _, verdict in results)
    checkup.tell(f"  {passed} passed, {len(bad)} failed")
    for name, verdict in bad[:_LISTED_FAILURES]:
        checkup.tell(f"  {verdict or 'UNFINISHED'} {name}")
    reasons = list(dict.fromkeys(re.findall(r"(?m)^E +(\S.*)", outcome.output)))
    for reason in reasons[:_LISTED_FAILURES]:
        checkup.tell(f"  {reason}")


def run_benchmarks(checkup: Checkup, target: str, draft: str, new_tokens: int) -> None:
    if checkup.run("Making random models", [PARTS, "save", checkup.folder, target, draft], 120).problem:
        return
    # A random draft is never right, so a model as its own draft is what times rounds that accept.
    for model, seconds in ((target, 180), (draft, 90)):
        folders = (str(Path(checkup.folder, name)) for name in (model, draft))
        drafter = "itself" if model == draft else draft
        title = f"Benchmark of {model} with {drafter} as the draft"
        outcome = checkup.run(title, [PARTS, "bench", *folders, str(new_tokens)], seconds)
        for line in outcome.output.splitlines():
            checkup.tell(f"  {line}")


def check(checkup: Checkup, *, small: bool) -> None:
    found = checkup.run("This machine", [PARTS, "describe", checkup.folder, "small" if small else "full"], 90)
    if found.problem:
        return
    machine = json.loads(found.output.splitlines()[-1])
    for line in machine["lines"]:
        checkup.tell(f"  {line}")
    device = machine["device"]
    target, draft = machine["pair"]
    if device == "cpu" and not small:
        checkup.tell("torch can use no GPU here. To try this script on the CPU, add --small.")
        checkup.failed = True
        return
    run_tests(checkup, "Tests of the plain path", "test_on_gpu.py", f"{device} and plain_path", 60)
    run_tests(checkup, "Tests of the tuned path", "test_on_gpu.py", f"{device} and not plain_path", 120)
    run_benchmarks(checkup, target, draft, 8 if small else 24)
    # These come last, since they are the longest. On the CPU, they are only collected.
    selection = "on_a_gpu" if device == "cpu" else f"on_a_gpu and {device}"
    run_tests(checkup, "Tests of more architectures", "test_families.py", selection, 180)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="try the script on tiny models and any device")
    small = parser.parse_args().small
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        checkup = Checkup(folder, TOTAL_SECONDS)
        checkup.tell("specviz GPU report")
        check(checkup, small=small)
    print("Something failed." if checkup.failed else "All parts passed.")
    return 1 if checkup.failed else 0


if __name__ == "__main__":
    sys.exit(main())
