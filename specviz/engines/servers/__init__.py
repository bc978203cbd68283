"""Other engines: starting llama-server, and watching it or vLLM over HTTP. Nothing here needs torch.

| To | Use |
|---|---|
| Tell such a target | `targets.is_gguf`, `is_url` and `is_served`; `check_served` refuses what cannot work |
| Start llama-server | `with local.LlamaServer(settings, cancel) as server`; see its `command_line` |
| Reach a running server | `remote.connect(settings, cancel)` |
| Complete a prompt | `server.complete(settings, cancel)`, which gives a `replies.Completion` |
| Make a trace's events | `run.start_run` |
"""
