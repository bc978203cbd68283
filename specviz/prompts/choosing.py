"""Which of a set's prompts a sweep takes, and in what order."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice, zip_longest

from specviz.errors import SpecvizError
from specviz.prompts.prompt import MAX_PROMPTS, Prompt, category_of, listed


def chosen(
    prompts: Sequence[Prompt], *, limit: int | None = None, categories: Sequence[str] = ()
) -> tuple[Prompt, ...]:
    """Returns the prompts to sweep, in order.

    Categories take turns, a conversation at a time, so a sweep that stops early still has an even sample.
    """
    if limit is not None and not 1 <= limit <= MAX_PROMPTS:
        raise SpecvizError(f"The limit is {limit}, but must be from 1 to {MAX_PROMPTS:,} prompts.")
    groups = _conversations_by_category(prompts)
    wanted = {category_of(name).casefold(): name for name in categories}
    known = {name.casefold() for name in groups}
    if unknown := [name for folded, name in wanted.items() if folded not in known]:
        raise SpecvizError(f"No prompt has the category “{unknown[0]}”. Choose from {listed(groups)}.")

    kept = [group for name, group in groups.items() if not wanted or name.casefold() in wanted]
    one_from_each = zip_longest(*kept)
    conversations = (conversation for batch in one_from_each for conversation in batch if conversation)
    ordered = tuple(islice(chain.from_iterable(conversations), limit))
    if len(ordered) > MAX_PROMPTS:
        raise SpecvizError(
            f"There are {len(ordered):,} prompts, and a sweep takes at most {MAX_PROMPTS:,}. "
            "Set a limit, as in --limit 100."
        )
    return ordered


def _conversations_by_category(prompts: Iterable[Prompt]) -> dict[str, list[list[Prompt]]]:
    groups: dict[str, list[list[Prompt]]] = {}
    conversation: list[Prompt] = []
    for prompt in prompts:
        if not (prompt.follows and conversation):
            conversation = []
            groups.setdefault(prompt.category, []).append(conversation)
        conversation.append(prompt)
    return groups
