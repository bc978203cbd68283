"""What the target and a draft model both do with a tree: predict after its nodes, and keep one path."""

import threading
from collections.abc import Sequence

from specviz.decoding.interfaces import CHUNK, Branches, CachedModel, feed
from specviz.decoding.sampling import ROOT, Prediction, Sampler
from specviz.decoding.tree import Tree
from specviz.errors import Cancelled


def predict(
    model: CachedModel, sampler: Sampler, text: Sequence[int], tree: Tree, count: int, cancel: threading.Event
) -> list[Prediction]:
    """Runs one pass over what the cache lacks of the text and the tree.

    Returns the predictions after the last `count` tokens.
    """
    tokens = [*text, *(node.token for node in tree)]
    parents = [node.parent for node in tree]
    is_a_chain = parents == list(range(ROOT, len(tree) - 1))
    if is_a_chain:
        logits = feed(model, tokens, count, cancel)
    else:
        if len(text) - model.length > CHUNK:
            feed(model, text[:-1], 1, cancel)
        if cancel.is_set():
            raise Cancelled
        logits = model.extend_tree(tokens[model.length :], count, Branches(len(text), parents))
    nodes = enumerate(logits, len(tree) - count)
    return [sampler.predict(row, [*text, *tree.tokens(tree.path(node))]) for node, row in nodes]


def keep_nodes(model: CachedModel, trunk: int, nodes: Sequence[int]) -> None:
    """Cut a cache back to a text of `trunk` tokens, and those of these nodes that it has been fed."""
    fed = [node for node in nodes if trunk + node < model.length]
    if fed != list(range(len(fed))):
        model.move([trunk + node for node in fed], trunk)
    model.rewind(min(model.length, trunk + len(fed)))
