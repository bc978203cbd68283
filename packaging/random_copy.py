"""Saves a model of another's shape with random weights, to time passes where weights cannot be had.

python packaging/random_copy.py MODEL FOLDER      MODEL needs only its config and tokenizer
"""

import sys

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer


def main(model: str, folder: str) -> None:
    torch.manual_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        copy = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(model))  # type: ignore[no-untyped-call]
    copy.save_pretrained(folder)
    AutoTokenizer.from_pretrained(model).save_pretrained(folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
