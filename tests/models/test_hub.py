import threading
from pathlib import Path

import pytest

import specviz
from specviz.errors import Cancelled, SpecvizError
from specviz.models.folders import cached_models
from specviz.models.hub import Downloader, locate
from support.tiny import WORDS, save, tiny_model, word_tokenizer


def decode(target="test/target", draft="test/draft", **options):
    settings = specviz.Settings(target=target, draft=draft, prompt="w5", max_new_tokens=3)
    return list(specviz.decode(settings, **options))


def test_the_size_is_known_before_a_download_and_progress_reaches_it(hub, pair):
    source, news = locate("test/target", threading.Event()), []
    size = sum(file.stat().st_size for file in Path(pair.target).iterdir())
    assert (source.download_bytes, hub.downloads) == (size, [])
    downloader = Downloader([source, source], news.append, threading.Event())
    downloader.fetch([source, source], weights=False)
    assert cached_models() == []
    downloader.fetch([source, source], weights=True)
    assert (news[-1].done, news[-1].total) == (size, size)
    assert cached_models() == ["test/target"]


def test_cached_models_run_without_the_network(hub, tmp_path):
    first = decode(out=tmp_path / "run.specviz")
    hub.close()
    assert decode()[-1].text == first[-1].text
    target = specviz.read_trace(tmp_path / "run.specviz").header.target
    assert (target.name, target.revision) == ("test/target", "a" * 40)


def test_a_stalled_download_can_be_cancelled_and_tried_again(hub):
    cancel = threading.Event()
    hub.weights_allowed.clear()
    threading.Thread(target=lambda: hub.weights_requested.wait(60) and cancel.set()).start()
    with pytest.raises(Cancelled):
        decode(cancel=cancel)
    assert cached_models() == []
    hub.weights_allowed.set()
    assert decode()[-1].reason == "length"


def test_a_mismatched_pair_is_refused_before_weights_download(hub, tmp_path):
    hub.models["test/other"] = save(tmp_path / "other", tiny_model(), word_tokenizer(WORDS[::-1]))
    with pytest.raises(SpecvizError, match="tokenizers differ"):
        decode(draft="test/other")
    assert not hub.weights_requested.is_set()


def test_an_unknown_model_is_named(hub):
    with pytest.raises(SpecvizError, match=r"“test/tagret” was not found.*spelling"):
        decode("test/tagret")


def test_no_network_says_so(hub):
    hub.close()
    with pytest.raises(SpecvizError, match=r"Cannot reach.*Check the network"):
        decode()


@pytest.mark.parametrize("name", ["./no/such/folder", "two words", "a\0b", "x" * 5000])
def test_a_name_that_cannot_be_a_model_is_refused(hub, name):
    with pytest.raises(SpecvizError, match="neither a folder nor a hub name"):
        decode(name)
