"""A server that is running already."""

import os
import threading

from specviz.engines.servers.connection import Connection, Refused, Unreadable
from specviz.engines.servers.llama import Cards, Llama
from specviz.engines.servers.server import Server
from specviz.engines.servers.vllm import Vllm
from specviz.errors import SpecvizError
from specviz.trace.addresses import KEY_VARIABLE, check_url
from specviz.trace.settings import Settings


def connect(settings: Settings, cancel: threading.Event) -> Server:
    check_url(settings.target)
    connection = Connection(settings.target, os.environ.get(KEY_VARIABLE, "").strip())
    try:
        cards = connection.ask("/v1/models", Cards, cancel).data
    except (Refused, Unreadable) as error:
        if isinstance(error, Refused) and error.status != 404:
            raise
        cards = []
    if cards and cards[0].owned_by == "llamacpp":
        return Llama(connection, cards[0], cancel)
    if cards and cards[0].owned_by == "vllm":
        return Vllm(connection, cards[0], cancel)
    raise SpecvizError(
        f"{connection.name} is neither llama-server nor vLLM, the two that report each round. Check the "
        "address, or give the model's GGUF file as the target."
    )
