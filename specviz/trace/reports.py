"""What a run reports. Views ask this, and never which engine ran."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Reports:
    """The defaults describe a run of specviz's own loop, which sees everything."""

    probabilities: bool = True
    """Whether positions hold the models' probabilities and logits."""
    rule: bool = True
    """Whether the rule that judged the guesses is known, with its random draws."""
    cache_lengths: bool = True
    """Whether events say how many positions each pass was fed, and how long each cache is."""
    copy_sources: bool = True
    """Whether a copied guess says where it was copied from."""
    device: bool = True
    """Whether the header's device and dtype are known."""
    exact_k: bool = True
    """Whether the settings' k is how far a round guesses. If not, `Header.k` is at best a limit."""
    plain_passes: bool = True
    """Whether plain passes may be timed between the rounds, which gives an estimate of the speed-up."""
    draft_times: bool = True
    """Whether drafting may be timed apart from the target's pass."""
    own_clock: bool = True
    """Whether the engine timed its work. If not, the times are those at which the tokens arrived."""
    exact_rounds: bool = True
    """Whether each round is measured by itself. If not, some may be shares of a sum over several."""
    first_token_with_prefill: bool = False
    """Whether the prefill also gives the first token, so that round 1 has no guesses and takes no time."""
    accepts_past_the_end: bool = False
    """Whether guesses beyond the end of the text count as accepted."""
    can_fork: bool = True
    """Whether a what-if can continue the run from one of its rounds."""
    can_run_plain: bool = True
    """Whether specviz can run the same target without its draft."""
