import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from rag_chat.core.errors import ModelError
from rag_chat.models.writer import Prompt

TINY_CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
HELLO = Prompt("Be brief.", (), "Hello")
COUNT = Prompt("Do as you are asked.", (), "Write a long story about a lighthouse keeper.")
WHY = "Why should I not descale with vinegar?"
REASON = "damages the rubber seals"


def python(*arguments, **environment):
    """Runs Python in a process of its own, with more variables set."""
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=variables, capture_output=True, encoding="utf-8", timeout=600)


def rag_chat(*arguments, **environment):
    return python("-m", "rag_chat", *arguments, **environment)


def failure(action):
    """The message of the ModelError that it raises."""
    with pytest.raises(ModelError) as caught:
        action()
    return str(caught.value)


def leave_free(monkeypatch, size):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=size))
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(free=0))
