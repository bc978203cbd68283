"""Facts that older files hold only in words. Newer files have a field for each."""

import re
from collections.abc import Sequence

from specviz.decoding.drafters import kind_named
from specviz.decoding.traits import Traits
from specviz.sweep.recipes import LOADER, DraftFacts, Family, Recipe, family_named, family_of
from specviz.trace.launch import Launch
from specviz.trace.settings import Settings


def facts_in(stored: Sequence[Recipe], settings: Settings, *, measured: bool) -> DraftFacts:
    """From the settings to copy that the file stored for one draft."""
    texts = "\n".join(recipe.text for recipe in stored if recipe.text)
    notes = "\n".join(note for recipe in stored for note in recipe.notes)
    family = _family(settings, texts, notes)
    if measured:
        return DraftFacts(draft=settings.draft, family=family, launch=Launch.of(texts))
    return DraftFacts(draft=settings.draft, family=family, traits=_traits(texts, notes))


def _family(settings: Settings, texts: str, notes: str) -> Family:
    if head := re.search(r"--spec-type draft-(eagle3|mtp|dflash)\b", texts):
        return family_named(head[1])
    if "assistant_tokenizer=" in texts:
        return "retokenized"
    if "transformers has no equivalent" in notes:
        return "other"
    return family_of(kind_named(settings.draft)(settings))


def _traits(texts: str, notes: str) -> Traits:
    def loader(variable: str) -> str:
        found = re.search(rf"^{variable} = ({LOADER})\.from_pretrained", texts, re.MULTILINE)
        return found[1] if found else Traits().classes[0]

    widths = re.search(r"the target has ([\d,]{1,12}) logits a position, and the draft ([\d,]{1,12})", notes)
    target, draft = (int("0" + width.replace(",", "")) for width in widths.groups()) if widths else (0, 0)
    applied = re.search(r"The sweep applied the checkpoint's ([a-z_, ]+);", notes)
    return Traits(
        widths=(target, draft),
        renamed_tokens="give some ids different names" in notes,
        hybrid="recurrent or convolution layers" in notes,
        exits_early="cannot stop this model early" not in notes,
        classes=(loader("model"), loader("draft")),
        applied=tuple(applied[1].split(", ")) if applied else (),
        ignored=tuple(re.findall(r", ([a-z_]+)=None(?=[,)])", texts)),
    )


def draft_in(row_name: str) -> str:
    """The draft's own name, without the values of any parameters."""
    return re.sub(r" \(\w+=[^()]*\)$", "", row_name)


def partial_in(notes: Sequence[str]) -> str | None:
    return next((note for note in notes if note.startswith("Partial")), None)
