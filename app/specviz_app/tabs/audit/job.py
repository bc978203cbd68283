"""Runs one audit on a thread of its own, so that not even a plugin that hangs can stop the window."""

import threading
import time
from itertools import islice

from specviz.auditing import Case, Findings, audit, sample_tokens
from specviz.errors import Cancelled, SpecvizError

SAMPLES = 10_000
_TURN_SECONDS = 0.003


class _YieldingFlag(threading.Event):
    """A cancel flag that takes turns with the GUI thread whenever the audit looks at it.

    Otherwise each of a repaint's many calls would wait 5 ms for the interpreter's lock.
    """

    _until = 0.0

    def is_set(self) -> bool:
        if time.perf_counter() > self._until:
            time.sleep(_TURN_SECONDS / 2)
            self._until = time.perf_counter() + _TURN_SECONDS
        return super().is_set()


class Job:
    """The page polls these fields. The thread holds no Qt object, so it can be cancelled and forgotten."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.findings: Findings | None = None
        self.position = 0
        """Which of the k + 1 tokens the histogram counts."""
        self.tokens: list[int] = []
        """What the rule wrote at `position` of the case that is shown, in one run after another."""
        self.error = ""
        self.cancel = _YieldingFlag()
        self.thread = threading.Thread(target=self._work, name="audit", daemon=True)
        self.thread.start()

    def _work(self) -> None:
        try:
            findings = audit(self.case, self.cancel)
            self.position = findings.shown.telling_position
            self.findings = findings
            for token in islice(sample_tokens(findings.shown.case, self.position, self.cancel), SAMPLES):
                self.tokens.append(token)
        except Cancelled:
            pass
        except SpecvizError as error:
            self.error = str(error)
