"""The int8 models against sentence-transformers and transformers in float32."""

import gc
import json
import platform
from pathlib import Path

import ctranslate2
import numpy as np
import pytest
import torch
import transformers
from ctranslate2.converters import TransformersConverter
from sentence_transformers import CrossEncoder, SentenceTransformer

from rag_chat.core.settings import Settings
from rag_chat.models import catalog
from rag_chat.models.choice import ModelChoice
from rag_chat.models.conversion import Converter, convert
from rag_chat.models.download import MODEL_FILES, download
from rag_chat.models.reader import find_prompt
from rag_chat.models.smoothing import smooth
from rag_chat.models.suite import Models
from tests.models.outputs import ASKED, INSTRUCTION, JUDGED, NOTES, QUERY, QUESTIONS, TEXTS, outputs
from tests.models.support import TINY_CHAT, python

# CTranslate2's variable does not reach its matrix libraries: MKL on Intel, and oneDNN elsewhere.
AVX2 = {"CT2_FORCE_CPU_ISA": "AVX2", "ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
VERBOSE = {"CT2_VERBOSE": 1, "ONEDNN_VERBOSE": 1, "MKL_VERBOSE": 1}


def source(model):
    return str(download(model.name, MODEL_FILES, model.revision))


def in_float32(kind, folder):
    return kind.from_pretrained(folder, dtype=torch.float32), transformers.AutoTokenizer.from_pretrained(folder)


@pytest.fixture(scope="module", params=["native", "avx2"])
def fast(request):
    if request.param == "native":
        return outputs(Models(Settings(), ModelChoice()))
    if platform.machine().lower() not in ("x86_64", "amd64"):
        pytest.skip("only x86 has AVX2")
    root = Path(__file__).parents[2]
    result = python("-m", "tests.models.outputs", PYTHONPATH=root, CUDA_VISIBLE_DEVICES=-1, **AVX2, **VERBOSE)
    assert result.returncode == 0, result.stderr
    assert "Selected ISA: AVX2" in result.stderr
    kernels = [line for line in result.stdout.splitlines() if ",isa:" in line or "MKL_VERBOSE oneMKL" in line]
    assert kernels and not any(unit in line for line in kernels for unit in ("512", "DL Boost", "Deep Learning"))
    return json.JSONDecoder().raw_decode(result.stdout, result.stdout.index('{"vectors"'))[0]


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


@pytest.fixture
def frugal():
    """As in the store's own conversions, which more threads and long garbage collections slow down."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    gc.freeze()
    yield
    gc.unfreeze()
    torch.set_num_threads(threads)


@torch.no_grad()
def test_smoothing_changes_no_result_and_is_what_makes_int8_usable(tmp_path, frugal):
    """A small model's outliers are mild, so it is given ones as large as the 1.7B model's, which change no result."""
    model, tokenizer = in_float32(transformers.AutoModelForCausalLM, download(TINY_CHAT, MODEL_FILES))
    ids = chat_ids(tokenizer, ASKED[0])
    expected, folder = logits_of(model, ids), tmp_path / "float"
    for layer in model.model.layers:
        layer.mlp.up_proj.weight[0] *= 4096
        layer.mlp.down_proj.weight[:, 0] /= 4096
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)

    smooth(model, tokenizer)
    assert torch.allclose(logits_of(model, ids), expected, atol=1e-3)

    def divergence(converted):
        logits = ctranslate2.Generator(str(converted), compute_type="int8_float32").forward_batch([ids])
        actual = torch.tensor(np.array(logits)[0]).log_softmax(1)
        return (expected.softmax(1) * (expected.log_softmax(1) - actual)).sum(1).mean()

    convert("chat", folder, tmp_path / "smoothed")
    TransformersConverter(str(folder)).convert(str(tmp_path / "plain"), quantization="int8")
    smoothed, plain = divergence(tmp_path / "smoothed"), divergence(tmp_path / "plain")
    assert smoothed < 0.3 and plain > 2


def test_the_readers_conversion_saves_memory_without_changing_the_weights(frugal):
    folder = download("google/flan-t5-small", MODEL_FILES)
    halved = Converter("read", folder)._load()
    plain = TransformersConverter(str(folder))._load()
    for spec in (halved, plain):
        spec.validate()
    assert halved.decoder.projection.weight.dtype == "float16"
    for spec in (halved, plain):
        spec.optimize("int8")
    for (name, actual), (_, expected) in zip(
        halved.variables(ordered=True), plain.variables(ordered=True), strict=True
    ):
        if not isinstance(expected, str):
            assert np.isclose(actual.numpy(), expected.numpy(), rtol=1e-3).mean() > 0.9999, name  # but for exact ties
