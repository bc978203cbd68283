"""Engines that are servers: llama-server, which specviz can start, and vLLM. Nothing here needs torch.

| To | Use |
|---|---|
| See how they meet the engine interface | `engine.py` |
| Start llama-server | `with local.LlamaServer(settings, cancel) as server`; see its `command_line` |
| Reach a running server | `remote.connect(settings, cancel)` |
| Complete a prompt | `server.complete(settings, cancel)`, which gives a `replies.Completion` |
| Make a trace's events | `run.start_run` |
"""
