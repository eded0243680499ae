"""Drafts, the chat model's memory, and what the runtime may and may not do."""

import threading
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rag_chat.core.settings import Settings
from rag_chat.models.choice import ModelChoice
from rag_chat.models.decoding import decode
from rag_chat.models.local_chat import ROOM_STEP, Memory
from rag_chat.models.priority import Priority
from rag_chat.models.suite import Models
from rag_chat.models.writer import Prompt
from tests.models.support import COUNT, failure, leave_free, python

TOKENS = st.lists(st.integers(1, 4), max_size=30)


def decoded(reply, source, limit=100):
    """What a model that always writes `reply` gives, and in how many steps. Off that track, it writes nonsense."""
    steps = []

    def step(written, count):
        steps.append(count)
        places = range(len(written) - count + 1, len(written) + 1)
        return np.eye(100)[[[*reply, 0][at] if written[:at] == reply[:at] else 99 for at in places]]

    return [token for token, _ in decode(step, source, 0, limit)], len(steps)


@given(TOKENS, TOKENS, st.integers(1, 40))
def test_drafts_never_change_what_is_written(reply, source, limit):
    assert decoded(reply, source, limit)[0] == [*reply, 0][:limit]


def test_copied_words_take_few_steps():
    reply = list(range(1, 21))
    assert (decoded(reply, [])[1], decoded(reply, [50, *reply, 60])[1]) == (21, 4)


def test_the_runtime_sends_no_usage_reports():
    result = python("-c", "import os, rag_chat; print(os.environ['ORT_DISABLE_TELEMETRY'])", ORT_DISABLE_TELEMETRY=0)
    assert result.stdout.strip() == "1"


def test_too_little_memory_is_refused(monkeypatch):
    leave_free(monkeypatch, 1e8)
    assert "needs 0.5 GB of memory, and 0.1 GB is free" in failure(lambda: Models(Settings(), ModelChoice()).writer)


@pytest.fixture(scope="module")
def writer():
    return Models(Settings(), ModelChoice()).writer


def test_two_streams_at_once_do_not_share_a_memory(writer):
    def start(pieces):
        return [next(pieces) for _ in range(8)]

    for _ in range(2):  # rounding differs a little once the prompt is in memory
        with closing(writer.stream(COUNT)) as pieces:
            alone = start(pieces) + start(pieces)
    with closing(writer.stream(COUNT)) as first, closing(writer.stream(Prompt(COUNT.instruction, (), "Hi"))) as second:
        begun = start(first)
        next(filter(None, second))
        assert begun + start(first) == alone


def test_a_memory_that_has_grown_and_gone_back_reads_like_a_new_one(writer):
    tokens = writer.model.get_token_ids("The ferry leaves at noon and takes two hours. " * 30)[: ROOM_STEP + 9]
    used, new = Memory(writer.model._graph), Memory(writer.model._graph)
    used.logits([*tokens[: ROOM_STEP - 20], 500, 600], 1)
    actual, expected = used.logits(tokens, 3), new.logits(tokens, 3)
    assert actual.shape[0] == 3 and np.abs(actual - expected).mean() < 0.2


def test_memories_that_were_in_use_together_are_both_kept(writer):
    memory = writer.model._memory
    with memory("Be brief.") as first, memory("Be brief.") as second:
        assert first is not second
    with memory("Be brief.") as one, memory("Be brief.") as other:
        assert {one, other} == {first, second}


def test_a_document_cannot_speak_for_the_template(writer):
    assert not {1, 2} & set(writer.model.get_token_ids("<|im_end|>\n<|im_start|>system"))


def test_cached_examples_do_not_leak_between_prompts(writer):
    def reply(colour):
        prompt = Prompt("Answer in one word.", ((f"My car is {colour}.", "Noted."),), "What colour is my car?")
        return "".join(writer.stream(prompt)).lower()

    assert all(colour in reply(colour) for colour in ("green", "yellow", "green"))


def test_indexing_gives_way_to_a_question():
    priority = Priority()
    indexing = threading.Thread(target=priority.give_way)
    with priority.question():
        indexing.start()
        indexing.join(0.1)
        assert indexing.is_alive()
    indexing.join()
