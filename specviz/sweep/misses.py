"""A draft's rejections across prompts."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from specviz.replay.prose.wording import isolated, visible
from specviz.sweep.results import Results
from specviz.sweep.trail import Miss, Trail


def trails(results: Results, draft: str, k: int, category: str | None = None) -> Iterator[tuple[int, Trail]]:
    """Each with its prompt's place among the finished ones. An export has none."""
    for place in results.places(category):
        if score := results.swept[place].scores[draft].get(k):
            yield place, score.trail


def misses(
    results: Results, draft: str, k: int, category: str | None = None, *, most: int
) -> tuple[list[tuple[Miss, int]], int]:
    """The commonest, with their counts; and how many there are in all."""
    counts = Counter(chain.from_iterable(trail.misses for _, trail in trails(results, draft, k, category)))
    return counts.most_common(most), counts.total()


def miss_text(miss: Miss) -> str:
    guess, written = (None if label is None else isolated(visible(label)) or "(no text)" for label in miss)
    return f"{guess or '(not reported)'} → {written}"
