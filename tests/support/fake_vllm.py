"""A mock of vLLM's server, written from reading 0.36. No real vLLM has been run against specviz.

Its model writes the words w1, w2 and so on, each with its number as its id. It follows these sources:

entrypoints/openai/completion/serving.py   the stream
entrypoints/serve/tokenize                 the tokens
v1/core/sched/scheduler.py                 a step with no guess is not listed; the last step is counted before
                                           the text is cut; the counts go out only if the engine ends the text
v1/engine/detokenizer.py                   stop strings are found outside the engine; the last few
                                           characters are held back; tokens after one are dropped
config/vllm.py                             without a draft, the flag for the counts cannot be given
v1/spec_decode/metrics.py                  without a draft, /metrics has no counters for one
"""

import json

from support.fake_llama import Handler as Json
from support.fake_llama import Serving


def spelt(ids):
    """As in SentencePiece, a text's first token loses its space."""
    return " ".join(f"w{token}" for token in ids)


class Handler(Json):
    def answer(self, body):
        server = self.server
        server.requests.append((self.path, body))
        if (
            server.key
            and self.path.startswith("/v1")
            and self.headers["Authorization"] != f"Bearer {server.key}"
        ):
            self.reply(401, {"error": "Unauthorized"})
        elif self.path == "/v1/models":
            card = {
                "id": "/models/Qwen3-8B",
                "object": "model",
                "owned_by": server.owner,
                "max_model_len": 64,
            }
            self.reply(200, {"object": "list", "data": [card]})
        elif self.path == "/version":
            self.reply(200, {"version": "0.36.0"})
        elif self.path == "/metrics":
            self.counters()
        elif self.path == "/tokenize":
            ids = [90] * len(body["prompt"].split()) if "prompt" in body else [91] * len(body["messages"])
            self.reply(200, {"count": len(ids), "max_model_len": 64, "tokens": ids, "token_strs": None})
        elif self.path == "/detokenize":
            self.reply(200, {"prompt": spelt(body["tokens"])})
        else:
            self.complete(body)

    def counters(self):
        names = ["python_gc_collections"]
        if self.server.log_stats:
            names.append("vllm:generation_tokens")
        if self.server.log_stats and self.server.k:
            names.append("vllm:spec_decode_num_drafts")
        self.send_response(200)
        self.end_headers()
        self.wfile.write("".join(f"{name}_total 0.0\n" for name in names).encode())

    def complete(self, body):
        server, limit, probe = self.server, body["max_tokens"], "ignore_eos" in body
        self.send_response(200)
        self.end_headers()
        outputs, listed, length = [], [], 0
        for drafted, accepted in [(0, 0), *server.steps]:
            if length < limit:
                listed += [(drafted, accepted)] * bool(drafted)
                outputs.append(list(range(length + 1, min(length + accepted + 1, limit) + 1)))
                length = outputs[-1][-1]
        if server.joined and not probe:
            outputs[1:3] = [outputs[1] + outputs[2]]

        stops = body.get("stop", [])
        held = max(map(len, stops), default=1) - 1
        text, sent = "", 0
        for number, ids in enumerate(outputs, 1):
            if number == server.breaks_at and not probe:
                return
            engine_ended = ids[-1] == length
            reason = None if not engine_ended else "length" if length == limit else "stop"
            kept, stop = [], None
            for token in ids:
                kept.append(token)
                text += f" w{token}"
                if stop := next((each for each in stops if each in text), None):
                    text, reason = text[: text.index(stop)], "stop"
                    break
            end = len(text) if reason else max(sent, len(text) - held)
            choice = {"index": 0, "text": text[sent:end], "finish_reason": reason, "stop_reason": stop}
            choice["token_ids"] = kept if body["return_token_ids"] else None
            self.event({"object": "text_completion", "choices": [choice]})
            sent = end
            if stop:
                break

        last = {"choices": [], "usage": {"prompt_tokens": len(body["prompt"]), "completion_tokens": kept[-1]}}
        if engine_ended and server.k and server.level != "none":
            last["metrics"] = {"speculative_decoding": self.counts(listed)}
        if body["stream_options"]["include_usage"]:
            self.event(last)
        self.wfile.write(b"data: [DONE]\n\n")

    def counts(self, listed):
        counts = {
            "num_spec_steps": len(listed),
            "num_draft_tokens": sum(drafted for drafted, _ in listed),
            "num_accepted_draft_tokens": sum(accepted for _, accepted in listed),
            "num_spec_tokens": self.server.k,
        }
        if self.server.level == "detailed" and listed:
            counts["per_step_drafted"], counts["per_step_accepted"] = zip(*listed, strict=True)
        return counts

    def event(self, chunk):
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())


class FakeVllm(Serving):
    """`steps` holds each round's guesses and accepted guesses, after the prefill.

    If no round has a guess, the server has no draft.
    """

    def __init__(
        self, steps, *, level="detailed", key="", joined=False, breaks_at=None, owner="vllm", log_stats=True
    ):
        super().__init__(Handler)
        self.steps, self.level, self.key, self.owner = steps, level, key, owner
        self.joined, self.breaks_at = joined, breaks_at
        self.log_stats = log_stats
        self.k = max(drafted for drafted, _ in steps)
