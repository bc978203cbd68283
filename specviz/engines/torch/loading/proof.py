"""Proves at load that a model's cache rewinds. One can claim to be croppable and still be wrong."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch

from specviz.decoding.interfaces import Branches, CachedModel, Floats
from specviz.decoding.passes import keep_nodes
from specviz.engines.torch.running.cached import TransformersModel
from specviz.engines.torch.running.rounding import logit_errors, rounding_otherwise

_WINDOW = 4
_LENGTH = 8
"""How many true tokens the proofs feed."""

_Round = tuple[int, int, Sequence[int]]
"""How many true tokens a pass feeds, how many wrong ones follow in that pass, and the sizes of further
passes of wrong ones. A rewind then drops the wrong ones."""

_SPECULATIVE: Sequence[_Round] = ((2, 1, ()), (0, 2, ()), (3, 2, ()), (1, 0, (1, 1)), (2, 0, ()))
"""These rewind part of a pass, a whole pass, across the window's edge, and over several passes. The last
is a draft's catch-up."""
_DETOURS: Sequence[_Round] = ((2, 0, (3,)), (3, 0, (1, 1)), (3, 0, ()))
_STRAIGHT: Sequence[_Round] = [(true, 0, ()) for true, _, _ in _DETOURS]


def prove_rewind(module: Any, dtype: torch.dtype, new_cache: Callable[[], CachedModel]) -> None:
    """Raise `ValueError` with the reason if the cache does not rewind. These passes also warm up."""
    with _narrow_window(module.config.get_text_config(decoder=True)):
        model = new_cache()
        rewound = _play(model, _SPECULATIVE)
        last_of_each = np.cumsum([true for true, _, _ in _SPECULATIVE if true]) - 1
        uncached = partial(_uncached, module, _tokens(model.width)[:_LENGTH], last_of_each.tolist())
        expected = uncached()
        # Logits that overflow are left for the run to report, with better advice.
        if np.isnan(expected).any() or (dtype == torch.float16 and np.isnan(rewound).any()):
            return
        if isinstance(model, TransformersModel):
            _prove_state_is_read(model)
        if not _agree(rewound, expected, module, dtype, uncached):
            raise ValueError("after a rewind, its logits differ from those of an uncached pass")
        if dtype.itemsize == 2:
            _prove_exactly(new_cache)


def prove_tree(module: Any, dtype: torch.dtype, new_cache: Callable[[], CachedModel]) -> None:
    """A node's logits must be those of its path alone, and so must the next pass's once that is kept."""
    with _narrow_window(module.config.get_text_config(decoder=True)):
        model = new_cache()
        parents = -1, -1, 0, 1, 1, 4
        kept = 1, 4, 5
        tokens = _tokens(model.width)
        model.extend(tokens[:3], 1)
        nodes = model.extend_tree(tokens[3:10], 7, Branches(4, parents))
        keep_nodes(model, 4, kept)
        logits = np.concatenate([nodes[[0, *(node + 1 for node in kept)]], model.extend(tokens[10:], 1)])
        path = [*tokens[:4], *(tokens[4 + node] for node in kept), tokens[10]]
        uncached = partial(_uncached, module, path, range(3, len(path)))
        alone = uncached()
        if not (np.isnan(alone).any() or _agree(logits, alone, module, dtype, uncached)):
            raise ValueError("a branch's logits differ from those of that branch alone")


def _uncached(module: Any, tokens: Sequence[int], positions: Sequence[int]) -> Floats:
    return TransformersModel(module, None).uncached(tokens)[list(positions)]


def _agree(
    logits: Floats, expected: Floats, module: Any, dtype: torch.dtype, uncached: Callable[[], Floats]
) -> bool:
    """Say whether the logits differ by no more than rounding. `uncached` works `expected` out again."""
    eps = torch.finfo(dtype).eps
    errors = logit_errors(logits, expected, eps)
    if dtype.itemsize > 2:
        return bool(errors.max() <= 2e-3)
    # In half precision one position can be far off by chance, as when rounding picks another expert.
    error = np.median(errors)
    if error <= 8 * eps:
        return True
    with rounding_otherwise(module):
        rounding = logit_errors(uncached(), expected, eps).max()
    return bool(error <= min(3 * rounding, 32 * eps))


def _prove_state_is_read(model: TransformersModel) -> None:
    """Some recurrent layers start from zero in a pass over several positions, whatever they have cached."""
    if not model.recurrent_states():
        return
    model.rewind(0)
    tokens = _tokens(model.width)
    model.extend(tokens[:2], 1)
    spoilt = model.batched(1, 2)
    with torch.inference_mode():
        for state in spoilt.recurrent_states():
            state.add_(100)
    if np.array_equal(spoilt.extend(tokens[2:4], 1), model.extend(tokens[2:4], 1)):
        raise ValueError("its recurrent layers forget the text so far in a pass over several positions")


def _prove_exactly(new_cache: Callable[[], CachedModel]) -> None:
    """Rounding can hide a fault, but passes of the same shapes round alike: a detour must leave no trace."""
    straight = _play(new_cache(), _STRAIGHT)
    error = logit_errors(_play(new_cache(), _DETOURS), straight, 0).max()
    # Some GPU kernels do not give the same result twice.
    if error != 0 and not error <= 4 * logit_errors(_play(new_cache(), _STRAIGHT), straight, 0).max():
        raise ValueError("tokens that were rewound still change its logits")


def _tokens(width: int) -> list[int]:
    """Return true tokens, then wrong ones. They avoid a vocabulary's ends, whose tokens look alike."""
    return [width * step // 32 for step in (3, 14, 7, 11, 5, 16, 9, 2, 12, 4, 15)]


def _play(model: CachedModel, rounds: Sequence[_Round]) -> Floats:
    """Play the rounds, and return the logits after each round's last true token."""
    tokens = _tokens(model.width)
    rows = []
    length = 0
    for true, wrong, passes in rounds:
        fed = tokens[length : length + true] + tokens[_LENGTH : _LENGTH + wrong]
        # As in decoding, not every position's logits are asked for. Recurrent layers then take another path.
        wanted = min(true, 1)
        rows.append(model.extend(fed, wanted + wrong)[:wanted])
        for size in passes:
            model.extend(tokens[-size:], size)
        length += true
        if wrong or passes:
            model.rewind(length)
    return np.concatenate(rows)


@contextmanager
def _narrow_window(config: Any) -> Iterator[None]:
    """Real windows are thousands of positions wide, and crossing one would take minutes."""
    sizes = {name: vars(config).get(name) for name in ("sliding_window", "attention_chunk_size")}
    wide = {name: size for name, size in sizes.items() if isinstance(size, int) and size > _WINDOW}
    vars(config).update(dict.fromkeys(wide, _WINDOW))
    try:
        yield
    finally:
        vars(config).update(wide)
