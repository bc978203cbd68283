"""A sweep of made-up measurements in llama.cpp."""

from specviz import Settings
from specviz.decoding.rules.match import Greedy
from specviz.prompts.prompt import Prompt
from specviz.sweep.costs import Costs
from specviz.sweep.recipes import Recipe
from specviz.sweep.results import Results
from specviz.sweep.tally import counted_rounds
from specviz.sweep.trail import Trail
from specviz.sweep.updates import Began, DraftInfo, Planned, Score, Swept, Timed

COSTS = Costs(measured=True, batch_size=1, plain_seconds=0.1, target_passes={}, drafts={}, engine="llama.cpp")


def measured(times, *, prefills=None, accepted=2):
    """`times` holds, for each draft, the plain steps that each prompt's 60 tokens took."""
    settings, count = Settings(target="t", draft="none", prompt="p"), len(next(iter(times.values())))
    prompts = tuple(Prompt(str(number)) for number in range(count))
    lanes = dict.fromkeys(times, settings)
    results = Results(Planned(settings=settings, rule=Greedy.info, lanes=lanes, ks=(2,), prompts=prompts))
    infos = dict.fromkeys(
        times,
        DraftInfo(method="measured", settings=settings, recipes={2: (Recipe("llama.cpp", "llama-server"),)}),
    )
    results.add(Began(drafts=infos, rule=Greedy.info, device="llama.cpp", dtype="GGUF"))
    results.add(Timed(COSTS))
    counts = counted_rounds([(2, 2, accepted, accepted + 1)] * (60 // (accepted + 1)), 2).listed()
    for number, prompt in enumerate(prompts):
        scores = {
            draft: {2: Score(counts, Trail(), (prefills or {}).get(draft, 0), steps[number])}
            for draft, steps in times.items()
        }
        answer = {"token_ids": (1,) * 60, "pieces": ("a",) * 60, "answer": "a" * 60, "repeats": False}
        results.add(Swept(number=number, prompt=prompt, prompt_tokens=1, scores=scores, prefill=1, **answer))
    return results
