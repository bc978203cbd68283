"""Runs model folders through the engine, and checks the result against transformers."""

import threading

import pytest
import torch

from specviz import Settings
from specviz.engines.registry import Engines
from specviz.engines.torch.finding.hub import locate
from specviz.engines.torch.loading.blueprint import Blueprint
from specviz.engines.torch.loading.weights import LoadedModel
from specviz.exporting.report import report
from specviz.replay.replay import Replay
from specviz.trace.settings import checked
from support.tiny import accepted_from_uncached, generated

GPUS = [
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")),
    pytest.param(
        "mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no MPS device")
    ),
]


def load(folder, dtype=torch.float32, tune=True, advance=lambda *_: None):
    blueprint = Blueprint(locate(folder, threading.Event()))
    return LoadedModel(blueprint, torch.device("cpu"), dtype, tune, advance)


def planned(settings, engine=None, report=lambda _: None):
    lanes = (engine or Engines(quiet=True)).check([checked(settings)], threading.Event(), for_runs=True)
    lanes.plan(report)
    return lanes.plans[0]


def run(target, draft, engine=None, **options):
    options = {"prompt": "w5 w9 w7", "max_new_tokens": 24, "device": "cpu", "dtype": "float32", **options}
    started = (engine or Engines(quiet=True)).lane(Settings(target=target, draft=draft, **options)).start()
    return report(Replay(started.header, started.events))


def assert_agrees_with_transformers(result, target, draft, k, limit):
    assert result["token_ids"] == generated(target, result["prompt_ids"], limit)
    expected = accepted_from_uncached(draft, result["prompt_ids"], result["token_ids"], k, limit)
    assert [r["accepted"] for r in result["rounds"]] == expected
