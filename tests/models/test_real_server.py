import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from rag_chat.library import Library
from rag_chat.models import providers
from rag_chat.models.choice import ModelChoice
from rag_chat.models.download import MODEL_FILES, download
from rag_chat.models.writer import Prompt
from tests.models.servers import KEY
from tests.models.support import TINY_CHAT, WHY, failure


def test_llama_cpp(manual_home, tmp_path):
    script = Path(__file__).with_name("llama_server.py")
    command = [sys.executable, script, download(TINY_CHAT, MODEL_FILES), tmp_path / "model.gguf", KEY]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            choice = ModelChoice("openai:smollm2", f"{address}/v1", KEY)
            assert "refused the key" in failure(lambda: providers.connect(replace(choice, key="wrong"), 120))

            with Library(model=choice) as library:
                writer = library.models.writer
                answer = library.collection().ask(WHY)
            assert writer.context == 2048
            assert "Paris" in "".join(writer.stream(Prompt("Be brief.", (), "What is the capital of France?")))
            assert not answer.abstained and answer.text.endswith("[1]")

            too_long = Prompt("", (), "a b " * 2000)
            assert "reads fewer tokens" in failure(lambda: list(replace(writer, context=10**6).stream(too_long)))
        finally:
            server.kill()
