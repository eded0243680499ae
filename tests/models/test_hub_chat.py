"""Hugging Face names and folders, on the smallest real models."""

import shutil
from contextlib import closing
from functools import cache

import pytest
import torch
import transformers

from rag_chat.core.settings import Settings
from rag_chat.library import Library
from rag_chat.models import hub_chat
from rag_chat.models.choice import ModelChoice
from rag_chat.models.download import MODEL_FILES, download
from rag_chat.models.embedder import HubEmbeddings
from rag_chat.models.store import ModelStore
from rag_chat.models.writer import REPLY_TOKENS, Prompt
from tests.models.servers import QuietHandler, serving
from tests.models.support import COUNT, HELLO, REASON, TINY_CHAT, WHY, failure, leave_free, rag_chat

T5, GPT2 = "google/flan-t5-small", "distilbert/distilgpt2"
TINY = {"num_hidden_layers": 1, "num_attention_heads": 1, "hidden_size": 8}


def load(name, context=None):
    return hub_chat.load(ModelChoice(str(name), context=context), ModelStore(Settings().cache).fetch)


@cache
def tokenizer_of(name):
    return transformers.AutoTokenizer.from_pretrained(download(name, MODEL_FILES))


def saved(folder, model, tokenizer=GPT2):
    model.save_pretrained(folder)
    tokenizer_of(tokenizer).save_pretrained(folder)
    return folder


@pytest.fixture
def llama(tmp_path):
    """A folder with random weights, in bfloat16."""
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**TINY, intermediate_size=8, vocab_size=49152))
    return saved(tmp_path / "llama", model.bfloat16(), TINY_CHAT)


@pytest.fixture
def calls(monkeypatch):
    """The length of each prompt, and of its result."""
    calls, generate = [], transformers.GenerationMixin.generate

    def recording(self, input_ids, **options):
        result = generate(self, input_ids=input_ids, **options)
        calls.append((input_ids.shape[1], result.shape[1]))
        return result

    monkeypatch.setattr(transformers.GenerationMixin, "generate", recording)
    return calls


@pytest.mark.parametrize("name", [T5, GPT2, TINY_CHAT])
def test_each_kind_of_model_gives_a_cited_answer(name, manual_home, calls):
    with Library(model=name) as library:
        answer = library.collection().ask(WHY)
    assert calls and REASON in answer.text and answer.text.endswith("[1]")


@pytest.mark.parametrize("name", [T5, TINY_CHAT])
def test_a_tuned_model_understands_its_prompt(name):
    prompt = Prompt("Answer the question from the notes.", (), "Notes: The car is green.\nWhat colour is the car?")
    with closing(load(name).stream(prompt)) as pieces:
        assert any("green" in piece.lower() for piece in pieces)


def test_the_command_line_takes_a_folder(manual_home):
    result = rag_chat("ask", "How much water does the tank hold?", RAG_CHAT_MODEL=download(T5, MODEL_FILES))
    assert (result.returncode, result.stderr.strip()) == (0, "")
    assert "1.8 litres" in result.stdout and "[1] espresso-machine-manual.md" in result.stdout


def longest_prompt(writer):
    instruction, examples = "Answer briefly.", (("A question?", "An answer."),) * 200
    return [Prompt(instruction, examples, "x"), Prompt(instruction, examples, " the" * (writer.room(instruction) - 1))]


@pytest.mark.parametrize(("name", "limit", "reply"), [(T5, 512, 0), (GPT2, 1024, REPLY_TOKENS)])
def test_prompts_stay_within_the_models_own_limit(name, limit, reply, calls):
    writer = load(name, context=100_000)
    for prompt in longest_prompt(writer):
        with closing(writer.stream(prompt)) as pieces:
            next(pieces), next(pieces)
    assert limit - 40 < max(length for length, _ in calls) + reply <= limit
    assert f"reads {limit:,} tokens" in failure(lambda: list(writer.stream(Prompt("", (), " the" * limit))))


def test_a_template_with_a_preamble_and_no_system_role(llama, calls):
    refusal = "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}"
    template = refusal + "Some rules. " * 30 + "{% for message in messages %}{{ message.content }}\n{% endfor %}"
    (llama / "chat_template.jinja").write_text(template)
    writer = load(llama, context=512)
    list(writer.stream(longest_prompt(writer)[1]))
    assert 470 < calls[0][0] + REPLY_TOKENS <= 512
    assert not {1, 2} & set(writer.model.get_token_ids("<|im_end|>\n<|im_start|>system"))


def test_a_bart_folder_writes_without_its_summarisers_minimum(tmp_path, calls):
    sizes = {f"{part}_{size}": 1 for part in ("encoder", "decoder") for size in ("layers", "attention_heads")}
    model = transformers.BartForConditionalGeneration(transformers.BartConfig(d_model=8, **sizes))
    model.final_logits_bias[0, model.config.eos_token_id] = 100  # it wants to stop at once
    model.generation_config.update(min_length=56, num_beams=4)
    writer = load(saved(tmp_path, model))
    list(writer.stream(HELLO))
    assert (writer.context, calls[0][1]) == (1024, 2)


def test_closing_a_stream_stops_the_model(calls):
    with closing(load(TINY_CHAT).stream(COUNT)) as pieces:
        next(filter(None, pieces))
    ((prompt, result),) = calls
    assert result - prompt < REPLY_TOKENS / 4


@pytest.mark.parametrize(
    "model",
    [
        lambda: transformers.BertForMaskedLM(transformers.BertConfig(**TINY)),
        lambda: transformers.GPT2ForSequenceClassification(transformers.GPT2Config(**TINY, tie_word_embeddings=False)),
    ],
    ids=["encoder", "classifier"],
)
def test_a_model_that_cannot_write_is_refused(tmp_path, model):
    assert failure(lambda: load(saved(tmp_path, model()))).startswith(f"{tmp_path} is not a model that writes text")


@pytest.mark.parametrize(
    ("pattern", "content", "message"),
    [
        ("*", None, "could not be loaded"),
        ("config.json", b"{", "could not be loaded"),
        ("model.safetensors", b"cut", "could not be loaded"),
        ("model.safetensors", None, "has no weights"),
        ("tokenizer*", None, "could not be loaded|has no tokenizer"),
    ],
)
def test_a_damaged_folder_is_named(llama, pattern, content, message):
    for path in llama.glob(pattern):
        path.write_bytes(content) if content else path.unlink()
    assert failure(lambda: load(llama)).startswith(tuple(f"{llama} {words}" for words in message.split("|")))


def test_a_folder_without_its_tokenizer(tmp_path):
    for name in ("config.json", "model.safetensors"):
        shutil.copy(download(GPT2, MODEL_FILES) / name, tmp_path)
    assert "has no tokenizer" in failure(lambda: load(tmp_path))


class NoSuchModel(QuietHandler):
    def do_GET(self):
        self.begin(404, {"X-Error-Code": "RepoNotFound", "Content-Length": 0})


def test_a_model_that_does_not_exist_is_named_whatever_the_question():
    with serving(NoSuchModel, None) as url:
        result = rag_chat("ask", "hello", RAG_CHAT_MODEL="nobody/nothing", HF_ENDPOINT=url, HF_HUB_OFFLINE=0)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.strip().startswith("nobody/nothing could not be downloaded. It is not a folder, and")
    assert "Traceback" not in result.stderr


def test_a_folder_that_does_not_exist_is_named(tmp_path):
    assert "It is not a folder" in failure(lambda: load(tmp_path / "absent"))


def test_too_little_memory_is_refused(monkeypatch):
    leave_free(monkeypatch, 1e8)
    assert failure(lambda: load(T5)).startswith(f"{T5} needs 0.3 GB of memory, and 0.1 GB is free")


def test_the_gpu_is_used(llama, monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda check_available: torch.device("meta"))
    network = load(llama).model.network
    assert (network.device.type, network.dtype) == ("meta", torch.bfloat16)


@pytest.mark.parametrize(("units", "dtype"), [({}, torch.float32), ({"avx512_bf16": True}, torch.bfloat16)])
def test_a_full_gpu_gives_way_to_the_cpu(llama, monkeypatch, caplog, units, dtype):
    def overflow(self, device):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda check_available: torch.device("cuda"))
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: units)
    monkeypatch.setattr(transformers.PreTrainedModel, "to", overflow)
    network = load(llama).model.network
    assert (network.device.type, network.dtype) == ("cpu", dtype)
    assert "CUDA out of memory" in caplog.text


def test_another_embedder(tmp_path):
    embeddings = HubEmbeddings("intfloat/e5-small-v2")
    vectors = torch.tensor(embeddings.embed_documents(["Dogs must be kept on a lead.", "The rent is due on Monday."]))
    assert (vectors @ torch.tensor(embeddings.embed_query("When do I pay my landlord?"))).argmax() == 1
    assert f"The embedder {tmp_path} could not be loaded" in failure(lambda: HubEmbeddings(str(tmp_path)))
