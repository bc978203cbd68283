"""Records the run that the window opens with. Run it on an idle machine: the timeline shows its times."""

import specviz
from specviz_resources import FIRST_RECORDING

SETTINGS = specviz.Settings(
    target="HuggingFaceTB/SmolLM2-1.7B-Instruct",
    draft="HuggingFaceTB/SmolLM2-135M-Instruct",
    prompt="Explain why the sky is blue.",
    temperature=0.8,
    max_new_tokens=64,
    dtype="float32",
)

if __name__ == "__main__":
    *_, stopped = specviz.decode(SETTINGS, out=FIRST_RECORDING)
    print(stopped)
