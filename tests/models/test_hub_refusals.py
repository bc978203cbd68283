"""When the hub refuses a model, the message gives the hub's reason."""

import threading

import pytest

from specviz.engines.torch.finding.downloads import Downloader
from specviz.engines.torch.finding.hub import locate
from specviz.errors import SpecvizError

TOKEN = "hf_madeUpForThisTest"
REFUSALS = [
    (401, TOKEN, "Invalid credentials in Authorization header", r"did not accept your token.*unset HF_TOKEN"),
    (401, TOKEN, 'User Access Token "laptop" is expired', r'did not accept your token.*"laptop" is expired'),
    (401, "", "Invalid username or password.", r"asks for a login.*hf auth login"),
    (403, TOKEN, "Please enable access to gated repositories", r"is forbidden \(403: Please enable access"),
    (403, "", "", r"is forbidden \(403\).*proxy or mirror"),
    (403, "", "Access to this resource is disabled.", "has disabled"),
]


@pytest.mark.parametrize("when", ["look-up", "download"])
@pytest.mark.parametrize(("status", "token", "reason", "message"), REFUSALS)
def test_a_refusal_names_its_cause(hub, monkeypatch, tmp_path, when, status, token, reason, message):
    monkeypatch.setenv("HF_TOKEN", token)
    monkeypatch.setattr("huggingface_hub.constants.HF_TOKEN_PATH", str(tmp_path / "no-token"))
    cancel = threading.Event()
    source = locate("test/target", cancel)
    hub.refusal = status, {"X-Error-Message": reason} if reason else {}

    def ask():
        if when == "look-up":
            locate("test/target", cancel)
        else:
            Downloader([source], lambda _: None, cancel).fetch([source], weights=True)

    with pytest.raises(SpecvizError, match=message) as raised:
        ask()
    assert "spelling" not in str(raised.value)
    assert TOKEN not in str(raised.value)


def test_a_listed_file_that_is_not_served_is_named(hub):
    cancel = threading.Event()
    source = locate("test/target", cancel)
    hub.refusal = 404, {}
    with pytest.raises(SpecvizError, match=r"lists model.safetensors of “test/target”, but does not serve"):
        Downloader([source], lambda _: None, cancel).fetch([source], weights=True)
