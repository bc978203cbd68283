"""Adds a plugin's classes to the drafters and the rules, with a guard around each of their methods."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from specviz.decoding.drafters import DRAFTERS
from specviz.decoding.drafters.guessing import Guess, Guesser
from specviz.decoding.randomness import Draws, Noise
from specviz.decoding.rules import RULES
from specviz.decoding.rules.base import Rule, Ruling, check_ruling
from specviz.decoding.sampling import Prediction, Proposal
from specviz.errors import SpecvizError
from specviz.plugins.faults import blamed
from specviz.trace.header import RuleInfo
from specviz.trace.settings import NO_DRAFT, Settings

_Class = TypeVar("_Class", bound=type)
_Guard = Callable[[], AbstractContextManager[None]]
_BUILT_IN_DRAFTS, _BUILT_IN_RULES = frozenset({NO_DRAFT, *DRAFTERS}), frozenset(RULES)

registered: list[str] = []
"""Every name so far, in order."""


def register(name: str) -> Callable[[_Class], _Class]:
    """Decorate a `Drafter` or a `Rule` to offer it under this name. A later one of that name replaces it."""
    if not (isinstance(name, str) and re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name)):
        raise SpecvizError(
            'register needs a name in lower-case letters, digits and dashes: @register("my-idea")'
        )

    def add(plugin: _Class) -> _Class:
        if not (isinstance(plugin, type) and issubclass(plugin, Guesser | Rule)):
            raise SpecvizError(f"“{name}” must be a subclass of specviz.Drafter or of specviz.Rule")
        if name in (_BUILT_IN_RULES if issubclass(plugin, Rule) else _BUILT_IN_DRAFTS):
            raise SpecvizError(f"the name “{name}” is taken by specviz itself")
        home = Path(getattr(sys.modules.get(plugin.__module__), "__file__", None) or plugin.__module__)
        if issubclass(plugin, Rule):
            RULES[name] = _guarded_rule(plugin, partial(blamed, f"The rule “{name}”", home))
        else:
            DRAFTERS[name] = _guarded_drafter(plugin, partial(blamed, f"The drafter “{name}”", home))
        registered.append(name)
        return plugin

    return add


def _guarded_rule(plugin: type[Rule], guard: _Guard) -> type[Rule]:
    claim: Any = getattr(plugin, "info", None)
    if not isinstance(claim, RuleInfo):
        raise SpecvizError("a rule needs info = specviz.RuleInfo(title=…, promise=…, lossless=…)")

    class Guarded(Rule):
        info = RuleInfo(title=str(claim.title), promise=str(claim.promise), lossless=bool(claim.lossless))

        def __init__(self, settings: Settings) -> None:
            super().__init__(settings)
            with guard():
                self._rule = plugin(settings)

        def draft_noise(self, draws: Draws, node: int) -> Noise:
            with guard():
                return self._rule.draft_noise(draws, node)

        def judge(self, proposals: Sequence[Proposal], target: Sequence[Prediction], draws: Draws) -> Ruling:
            with guard():
                ruling = self._rule.judge(tuple(proposals), tuple(target), draws)
                return check_ruling(ruling, len(proposals), len(target[0].logits))

    return Guarded


def _guarded_drafter(plugin: type[Guesser], guard: _Guard) -> type[Guesser]:
    class Guarded(Guesser):
        title, description = str(plugin.title), str(plugin.description)

        def __init__(self, settings: Settings) -> None:
            super().__init__(settings)
            with guard():
                self._drafter = plugin(settings)

        def guess(self, tokens: Sequence[int], count: int) -> list[int]:
            return [guess.token for guess in self._guesses(tokens, count)]

        def _guesses(self, tokens: Sequence[int], count: int) -> Iterator[Guess]:
            # A subclass need not have called its base's __init__.
            self._drafter.settings = self.settings
            with guard():
                yield from self._drafter._guesses(tokens, count)

    return Guarded
