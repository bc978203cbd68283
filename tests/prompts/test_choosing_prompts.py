import pytest

from specviz import SpecvizError
from specviz.prompts.choosing import chosen
from specviz.prompts.prompt import Prompt


def prompts(names):
    """The first letter is the category, and a + marks a turn that follows."""
    return [Prompt(name, name[0].upper(), follows=name.endswith("+")) for name in names.split()]


def names(found):
    return " ".join(prompt.text for prompt in found)


SET = prompts("a1 a1+ a2 a3 a4 b1 b2 b2+ c1")


def test_categories_take_turns_and_a_conversation_stays_together():
    assert names(chosen(SET)) == "a1 a1+ b1 c1 a2 b2 b2+ a3 a4"


def test_a_larger_limit_begins_with_a_smaller_one():
    assert names(chosen(SET, limit=4)) == "a1 a1+ b1 c1"
    for limit in range(1, 12):
        assert chosen(SET, limit=limit) == chosen(SET)[:limit]


def test_categories_are_chosen_in_any_case_before_the_limit():
    assert names(chosen(SET, limit=3, categories=["c", " B "])) == "b1 c1 b2"


def test_an_unknown_category_gets_the_list_of_names():
    with pytest.raises(SpecvizError, match=r"category “d”\. Choose from “A”, “B”, “C”\.$"):
        chosen(SET, categories=["a", "d"])


def test_a_large_set_needs_a_limit():
    many = [Prompt("a")] * 52_000
    assert len(chosen(many, limit=10_000)) == 10_000
    with pytest.raises(SpecvizError, match=r"52,000 prompts.*--limit"):
        chosen(many)
    for limit in (0, -1, 10_001):
        with pytest.raises(SpecvizError, match="from 1 to 10,000"):
            chosen(many, limit=limit)
