"""Facts about a target and its draft that decide whether other engines can run the pair."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    widths: tuple[int, int] = (0, 0)
    """Logits per position: the target's, then the draft's."""
    renamed_tokens: bool = False
    hybrid: bool = False
    """Whether either model has recurrent or convolution layers."""
    host_bound: bool = False
    exits_early: bool = True
    """For `layers:N`: whether the target's own code stops where its config's number of layers says."""
    classes: tuple[str, str] = ("AutoModelForCausalLM", "AutoModelForCausalLM")
    """What loads each in transformers."""
    applied: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    """Entries of the target's generation config that no setting stands for, by what the run did with them."""
