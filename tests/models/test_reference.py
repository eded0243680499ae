"""The int8 models, and the code for a GPU, against sentence-transformers and transformers in float32."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import CrossEncoder, SentenceTransformer

from rag_chat.core.settings import Settings
from rag_chat.models import catalog, gpu, suite
from rag_chat.models.choice import ModelChoice
from rag_chat.models.conversion import convert
from rag_chat.models.download import MODEL_FILES, download
from rag_chat.models.local_chat import Memory
from rag_chat.models.reader import find_prompt
from rag_chat.models.runtime import load_graph
from rag_chat.models.suite import Models
from tests.models.kernels import products
from tests.models.outputs import ASKED, INSTRUCTION, JUDGED, NOTES, QUERY, QUESTIONS, TEXTS, outputs
from tests.models.support import TINY_CHAT


def source(model):
    return str(download(model.name, MODEL_FILES, model.revision))


def in_float32(kind, folder):
    return kind.from_pretrained(folder, dtype=torch.float32), transformers.AutoTokenizer.from_pretrained(folder)


@pytest.fixture(scope="module", params=["int8", "as on a GPU"])
def fast(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param != "int8":
            patch.setattr(suite, "_loaded", {})
            patch.setattr(suite, "LocalChatModel", type("MustNotBeBuilt", (), {}))
            patch.setattr(gpu.logger, "warning", lambda message, error: pytest.fail(message % error))
        patch.setattr(gpu, "device", lambda: None if request.param == "int8" else "cpu")
        return outputs(Models(Settings(), ModelChoice()))


@pytest.fixture(scope="module")
def vectors():
    return SentenceTransformer(source(catalog.EMBEDDER), device="cpu").encode(TEXTS)


@pytest.fixture(scope="module")
def scores():
    model = CrossEncoder(source(catalog.RERANKER), device="cpu", max_length=384)
    return model.predict([(QUERY, text) for text in TEXTS], activation_fn=torch.nn.Identity())


@pytest.fixture(scope="module")
def readings():
    """Each question's answer with the chance that it has one, and each judged prompt's shares of its options."""
    model, tokenizer = in_float32(transformers.AutoModelForSeq2SeqLM, source(catalog.READER))

    def run(prompt, length):
        inputs = tokenizer(prompt, return_tensors="pt")
        result = model.generate(**inputs, max_new_tokens=length, output_logits=True, return_dict_in_generate=True)
        return tokenizer.decode(result.sequences[0], skip_special_tokens=True), result.logits[0][0]

    def first(word):
        return tokenizer.encode(word)[0]

    found = [run(find_prompt(question, NOTES), 14) for question in QUESTIONS]
    findings = [(answer, 1 - logits.softmax(0)[first("unanswerable")].item()) for answer, logits in found]
    return findings, [run(prompt, 1)[1][[*map(first, ("Yes", "No", "It"))]].softmax(0).tolist() for prompt in JUDGED]


@pytest.fixture(scope="module")
def quick():
    return in_float32(transformers.AutoModelForCausalLM, source(catalog.QUICK))


def chat_ids(tokenizer, asked):
    turns = [{"role": "system", "content": INSTRUCTION}, {"role": "user", "content": asked}]
    return tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_dict=False)


@torch.no_grad()
def logits_of(model, ids):
    return model(torch.tensor([ids])).logits[0]


def test_embedder(fast, vectors):
    assert (np.array(fast["vectors"]) * vectors).sum(axis=1).min() > 0.98


def test_reranker(fast, scores):
    assert fast["scores"] == pytest.approx(scores, abs=0.5)
    assert np.argsort(fast["scores"])[-2:].tolist() == np.argsort(scores)[-2:].tolist() == [3, 0]


def test_reader_finds(fast, readings):
    assert [answer == "unanswerable" for answer, _ in readings[0]] == [False, False, True]
    for (answer, log_odds), (expected, chance) in zip(fast["findings"], readings[0], strict=True):
        assert answer == expected.replace("unanswerable", "")
        assert 1 / (1 + np.exp(-log_odds)) == pytest.approx(chance, abs=0.08)


def test_reader_judges(fast, readings):
    assert np.array(fast["verdicts"]) == pytest.approx(np.array(readings[1]), abs=0.08)
    assert np.argmax(fast["verdicts"], axis=1).tolist() == [0, 1, 0]


def test_chat_model(fast, quick):
    """Rounding may tip a near tie, so each token need only be close to the reference's own choice."""
    model, tokenizer = quick
    for asked, reply, fact in zip(ASKED, fast["replies"], ("18.50", "storms"), strict=True):
        prompt, written = chat_ids(tokenizer, asked), tokenizer.encode(reply + tokenizer.eos_token)
        logits = logits_of(model, prompt + written)[len(prompt) - 1 : -1]
        assert fact in reply
        assert (logits.amax(dim=1) - logits[range(len(written)), written]).max() < 1.0


def test_a_gpu_that_fails_gives_way_to_the_cpu(monkeypatch, caplog):
    monkeypatch.setattr(suite, "_loaded", {})
    monkeypatch.setattr(gpu, "device", lambda: "no such device")
    first, second = Models(Settings(), ModelChoice()).reranker.score(QUERY, TEXTS[:2])
    assert first > second and "The GPU cannot be used" in caplog.text


@torch.no_grad()
def test_outlying_channels_do_not_turn_a_chat_model_to_garbage(tmp_path):
    """A small model's outliers are mild, so it is given ones as large as the 1.7B model's, which change no result."""
    model, tokenizer = in_float32(transformers.AutoModelForCausalLM, download(TINY_CHAT, MODEL_FILES))
    ids = chat_ids(tokenizer, ASKED[0])
    expected, folder = logits_of(model, ids).log_softmax(1), tmp_path / "float"
    for layer in model.model.layers:
        layer.mlp.up_proj.weight[0] *= 4096
        layer.mlp.down_proj.weight[:, 0] /= 4096
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    shutil.copy(Path(model.name_or_path) / "config.json", folder)

    convert("chat", folder, tmp_path / "int8")
    actual = torch.tensor(Memory(load_graph(tmp_path / "int8")).logits(ids, len(ids))).log_softmax(1)
    assert (expected.exp() * (expected - actual)).sum(1).mean() < 1.0  # one scale for each token gives over 2


@pytest.mark.parametrize("cpu", ["native", "Haswell"])
def test_products_do_not_overflow_with_or_without_avx512(tmp_path, cpu):
    """The runtime has no switch for its instruction set, so an older CPU is emulated."""
    if cpu == "native":
        errors = products(tmp_path)
    elif emulator := shutil.which("qemu-x86_64"):
        command = [emulator, "-cpu", cpu, sys.executable, "-m", "tests.models.kernels", str(tmp_path)]
        errors = json.loads(subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True).stdout)
    else:
        pytest.skip("needs qemu-user")
    assert len(errors) == 12 and max(errors) < 0.03
