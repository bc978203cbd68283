from pathlib import Path

import numpy as np
import pytest

from specviz import Settings, SpecvizError
from specviz.trace.settings import checked

GOOD = {"target": "t", "draft": "d", "prompt": "p"}


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("prompt", " \n", "prompt is empty"),
        ("prompt", "a\udcff", "not text"),
        ("target", "none", "No target"),
        ("draft", "", "No draft"),
        ("k", 0, "k is 0, but must be from 1 to 64"),
        ("k", 2.5, "wrong type"),
        ("temperature", -1, "0 or more"),
        ("temperature", float("nan"), "finite"),
        ("draft_temperature", float("inf"), "draft-temperature is inf"),
        ("top_k", -1, "top-k"),
        ("top_p", 0, "top-p"),
        ("min_p", 1.5, "min-p"),
        ("repetition_penalty", 0, "repetition-penalty"),
        ("stop", ("",), "stop string is empty"),
        ("stop", "end", "wrong type"),
        ("seed", -1, "seed"),
        ("max_new_tokens", 0, "max-new-tokens"),
        ("device", "tpu", "one of auto, cpu"),
        ("dtype", "int8", "one of auto, float32"),
    ],
)
def test_a_bad_setting_is_named(name, value, message):
    with pytest.raises(SpecvizError, match=message):
        checked(Settings(**{**GOOD, name: value}))


def test_paths_lists_and_numpy_numbers_are_taken():
    settings = checked(Settings(target=Path("t"), draft="d", prompt="p", k=np.int64(2), stop=["x"]))
    assert settings == Settings(**GOOD, k=2, stop=("x",))
