import logging
import traceback
import zipfile
from contextlib import closing

import pytest

from rag_chat.core.errors import ModelError
from rag_chat.library import Library
from rag_chat.models import providers
from rag_chat.models.choice import PROVIDERS
from tests.models.servers import KEY, MODEL, REFUSALS, Ollama, OpenAI, dead_address
from tests.models.support import HELLO, REASON, WHY, failure, rag_chat

TRUE, INVENTED = "Vinegar damages the rubber seals of the machine.", "Vinegar also makes the boiler explode."
MESSAGES = {
    "key": "refused the key",
    "rate": "is over its rate limit",
    "model": "is not known to the server",
    "memory": "ran out of memory",
    "busy": "is busy or still loading",
    "fault": "answered with an error (HTTP 500)",
    "overflow": "reads fewer tokens than it was sent",
    "silence": "took too long",
    "stall": "took too long",
    "dropped": "broke off",
    "unfinished": "broke off",
    "error event": "broke off",
    "length": "wrote on without finishing",
    "runaway": "wrote on without finishing",
    "endless thinking": "wrote on without finishing",
}


def only(*kinds):
    return pytest.mark.parametrize("provider", kinds, indirect=True)


def connect(provider, timeout=60, **changes):
    return providers.connect(provider.choice(**changes), timeout)


def test_streams_a_reply_and_sends_the_key(provider):
    assert "".join(connect(provider).stream(HELLO)) == "Hello there. "
    assert (provider.chats[-1]["model"], provider.last_prompt) == (MODEL, "Hello")
    assert all(KEY in headers for headers in provider.headers)


@pytest.mark.parametrize("fault", MESSAGES)
def test_each_failure_has_its_plain_message(provider, fault):
    writer = connect(provider, timeout=1.5 if fault in ("silence", "stall") else 60)
    provider.fault = fault
    with pytest.raises(ModelError) as caught:
        list(writer.stream(HELLO))
    assert str(caught.value).startswith(f"{provider.name}:{MODEL} {MESSAGES[fault]}")
    assert KEY not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("fault", REFUSALS)
def test_a_refusal_shows_on_connecting(provider, fault):
    provider.fault = fault
    assert MESSAGES[fault] in failure(lambda: connect(provider))


def test_a_server_that_is_down(provider):
    with dead_address() as url:
        assert "could not be reached" in failure(lambda: connect(provider, url=url))


def test_slips_in_the_name_and_key_are_caught_before_any_request(provider):
    assert "Give the model's name" in failure(lambda: connect(provider, name=f"{provider.name}:"))
    assert "Copy it again" in failure(lambda: connect(provider, key="sk-abc…xyz"))
    assert not provider.headers


def test_a_missing_package_is_named(provider, monkeypatch):
    monkeypatch.setattr(providers, "find_spec", lambda name: None)
    assert f"pip install langchain-{provider.name}" in failure(lambda: connect(provider))


def test_closing_a_stream_hangs_up(provider):
    writer = connect(provider)
    assert provider.hung_up.wait(60)
    provider.hung_up.clear()
    provider.fault = "runaway"
    with closing(writer.stream(HELLO)) as pieces:
        next(pieces)
    assert provider.hung_up.wait(60)


@only(Ollama)
@pytest.mark.parametrize(("limit", "chosen", "sent"), [(131072, None, 8192), (2048, 9000, 2048), (None, 9000, 9000)])
def test_ollama_is_told_its_context_size(provider, limit, chosen, sent):
    provider.context = limit
    assert connect(provider, context=chosen).context == provider.chats[-1]["options"]["num_ctx"] == sent


@only(OpenAI)
def test_context_size_comes_from_the_user_then_the_server(provider):
    assert (connect(provider, context=2000).context, connect(provider).context) == (2000, 32768)
    provider.fault = "no list"
    assert connect(provider).context == 4096


def test_an_environment_key_goes_only_to_its_own_address(provider, monkeypatch):
    address, key, _ = PROVIDERS[provider.name]
    monkeypatch.setenv(key, "key-for-elsewhere")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "key-for-elsewhere")
    connect(provider, key=None)
    assert provider.headers and "key-for-elsewhere" not in "".join(provider.headers)

    monkeypatch.setenv(address, provider.choice().url)
    connect(provider, key=None, url=None)
    assert "key-for-elsewhere" in provider.headers[-1]


def test_text_for_this_computer_passes_through_no_proxy(provider, monkeypatch):
    with dead_address() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        for name in ("http_proxy", "OPENAI_PROXY", "ANTHROPIC_PROXY"):
            monkeypatch.setenv(name, proxy)
        assert "".join(connect(provider).stream(HELLO)) == "Hello there. "


def test_the_chosen_model_writes_and_its_inventions_are_dropped(provider, manual_home):
    with Library(model=provider.choice()) as library:
        provider.reply = f"{TRUE} {INVENTED}"
        answer = library.collection().ask(WHY)
        assert [(sentence.text, sentence.kind) for sentence in answer.sentences] == [(TRUE, "supported")]
        assert REASON in provider.last_prompt

        provider.reply = INVENTED
        answer = library.collection().ask(WHY)
        assert [sentence.kind for sentence in answer.sentences] == ["quoted"]
        assert REASON in answer.text and "explode" not in answer.text


@only(OpenAI)
def test_a_larger_context_gets_more_evidence_and_history(provider, manual_home):
    history = []
    for topic in ("tank", "boiler", "filter", "warranty"):
        history += [
            {"role": "user", "content": f"What does the manual say on the {topic}?"},
            {"role": "assistant", "content": f"The {topic} has a section of its own in the manual. " * 4},
        ]
    sent = []
    for context in (800, 32768):
        with Library(model=provider.choice(context=context)) as library:
            library.collection().ask("How long does it last?", history, search_only=True)
            turns = provider.last_prompt.count("Question:")
            library.collection().ask(WHY)
        assert REASON in provider.last_prompt
        sent.append((turns, "every three months" in provider.last_prompt and "fresh water" in provider.last_prompt))
    assert sent == [(1, False), (4, True)]


def test_a_failed_turn_can_be_asked_again_and_the_key_is_kept_nowhere(provider, manual_home, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    with Library() as library:
        library.choose_model(provider.choice())
        chats = library.chats
        chat = chats.start(library.collection(), WHY)
        provider.fault = "key"
        turn_id = chats.ask(chat.id, WHY)
        chats.wait()
        (turn,) = chats.turns(chat.id)
        assert (turn.state, turn.question) == ("failed", WHY)
        assert "refused the key" in turn.note

        library.backup(tmp_path / "backup.zip")
        writer = library.models.writer
        shown = [turn, library.models.choice, writer, writer.model, chats.export(chat.id)]
        files = [path for path in manual_home.glob("*.*") if path.is_file() and path.suffix not in (".key", ".lock")]
        with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
            stored = b"".join([*map(backup.read, backup.namelist()), *(path.read_bytes() for path in files)])
        assert KEY not in repr(shown) + caplog.text
        assert b"refused the key" in stored and KEY.encode() not in stored

        provider.fault, provider.reply = None, TRUE
        chats.ask(chat.id, WHY, replacing=turn_id)
        chats.wait()
        (turn,) = chats.turns(chat.id)
        assert (turn.state, turn.answer.text) == ("done", f"{TRUE} [1]")


def test_the_command_line(provider, manual_home):
    choice = provider.choice()
    variables = {"RAG_CHAT_MODEL": choice.name, "RAG_CHAT_MODEL_URL": choice.url, "RAG_CHAT_MODEL_KEY": KEY}
    provider.reply = f"{TRUE} {INVENTED}"
    result = rag_chat("ask", WHY, **variables)
    assert (result.returncode, result.stdout.splitlines()[0], result.stderr.strip()) == (0, f"{TRUE} [1]", "")


@only(Ollama)
def test_the_command_line_reports_a_failure_whatever_the_question(provider):
    provider.fault = "key"
    result = rag_chat("ask", "hello", RAG_CHAT_MODEL=provider.choice().name, RAG_CHAT_MODEL_URL=provider.url)
    assert (result.returncode, result.stdout) == (1, "")
    assert (
        result.stderr.strip() == "ollama:scribe refused the key. Check the key in Settings, or in RAG_CHAT_MODEL_KEY."
    )
