"""One round whose guesses form a tree, written by hand and checked as a file's would be."""

from msgspec.structs import replace

from specviz import Committed, Drafted, Judged, Rewound, Stopped, Verified
from specviz.replay.replay import Replay
from specviz.trace.events import Cut, Distribution, Node, Position, TokenEvidence
from specviz.trace.order import OrderCheck
from support.tables import weather

OTHER = 99


def full_tree(*children):
    """The parents of a tree with so many children at each depth, a depth at a time."""
    parents, level = [], [None]
    for count in children:
        start = len(parents)
        parents += [parent for parent in level for _ in range(count)]
        level = range(start, len(parents))
    return parents


def tree_round(parents, path):
    """Node i is token 10 + i. The target's choices are the nodes of `path`, and then token `OTHER`."""
    base = weather()
    labels = {10 + node: f" g{node}" for node in range(len(parents))} | {OTHER: " other"}
    header = replace(base.header, labels=base.header.labels | labels)
    wanted = dict(zip([None, *path], [*(10 + node for node in path), OTHER], strict=True))

    def sure(token):
        return Distribution(probs=(0.9,), tail=0.1, logits=(0.0,), greedy_token=token)

    events, depths, fed = base.events[:2], [], 0
    for parent in parents:
        depths.append(1 if parent is None else depths[parent] + 1)
    for depth in sorted(set(depths)):
        ids = [node for node in range(len(parents)) if depths[node] == depth]
        positions = (Position(tokens=(10 + node,), draft=sure(10 + node)) for node in ids)
        nodes = (
            Node(id=n, parent=parents[n], token=10 + n, position=at)
            for n, at in zip(ids, positions, strict=True)
        )
        events.append(Drafted(nodes=tuple(nodes), limit=len(parents), fed=1 + ids[0] - fed, cache=2 + ids[0]))
        fed = 1 + ids[0]
    tops = [wanted.get(node, OTHER) for node in (None, *range(len(parents)))]
    positions = tuple(Position(tokens=(top,), target=sure(top)) for top in tops)
    events.append(Verified(positions=positions, fed=len(tops), cache=1 + len(tops)))
    for parent, token in wanted.items():
        for node in (n for n, its in enumerate(parents) if its == parent and 10 + n <= token):
            events.append(
                Judged(node=node, accepted=10 + node == token, evidence=TokenEvidence(target_token=token))
            )
    tokens, origin = tuple(wanted.values()), "correction" if [None, *path][-1] in parents else "bonus"
    events.append(
        Committed(path=tuple(path), tokens=tokens, origin=origin, pieces=tuple(map(labels.get, tokens)))
    )
    cuts = (
        Cut(model="target", before=1 + len(tops), after=2 + len(path)),
        Cut(model="draft", before=1 + fed, after=2 + sum(node < fed - 1 for node in path)),
    )
    events += [Rewound(cuts=cuts), Stopped(reason="length", message="The end.", text="")]
    check = OrderCheck(header)
    for event in events:
        check.add(event)
    return Replay(header, events)
