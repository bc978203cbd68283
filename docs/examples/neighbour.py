"""Hidden states: copy from the earlier place where the target's state was most like its latest."""

import numpy as np

import specviz


@specviz.register("neighbour")
class Neighbour(specviz.Drafter):
    title = "copy from the nearest state"
    target_layers = (-2,)

    def guess(self, tokens, count):
        # State i is the one from which the target chose token i + 1.
        places = [at for at in range(1, len(tokens) - 1) if tokens[at] == tokens[-1]]
        if not places:
            return []
        states = self.target_states[:, 0]
        earlier = states[np.array(places) - 1]
        likeness = earlier @ states[-1] / np.linalg.norm(earlier, axis=1)
        start = places[likeness.argmax()] + 1
        return tokens[start : start + count]
