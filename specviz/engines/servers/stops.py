"""Stop strings, where a server's own handling of them loses something."""

from collections.abc import Sequence
from dataclasses import replace

from specviz.decoding.stops import Stops
from specviz.engines.servers.replies import Round, ServedToken


def ends_inside_a_stop(text: str, stops: Sequence[str]) -> bool:
    """Whether the text ends with the start of a stop string."""
    return any(text.endswith(stop[:length]) for stop in stops for length in range(1, len(stop)))


def up_to_a_stop(rounds: Sequence[Round], stops: Sequence[str]) -> list[Round] | None:
    """Cut the rounds after the token that completes a stop string, and the text before that string.

    Return None if the text holds no stop string.
    """
    watcher = Stops(stops)
    for number, each in enumerate(rounds):
        for count, token in enumerate(each.tokens, 1):
            if watcher.add(token.text, special=False):
                kept = [*rounds[:number], replace(each, tokens=each.tokens[:count])]
                text = "".join(token.text for one in kept for token in one.tokens)
                return _shortened(kept, len(watcher.cut(text)))
    return None


def _shortened(rounds: Sequence[Round], characters: int) -> list[Round]:
    """Keep every token, but only the first `characters` of their text."""
    shortened = []
    for each in rounds:
        tokens = []
        for token in each.tokens:
            tokens.append(ServedToken(token.id, token.text[:characters]))
            characters = max(0, characters - len(token.text))
        shortened.append(replace(each, tokens=tuple(tokens)))
    return shortened
