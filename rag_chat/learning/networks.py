"""Fine-tunes the encoder of questions and the reranker, through sentence-transformers."""

import random
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
import transformers
from sentence_transformers import CrossEncoder, SentenceTransformer

from rag_chat.core.records import as_read
from rag_chat.learning.examples import Example
from rag_chat.learning.weights import TEMPERATURE
from rag_chat.learning.workshop import Workshop
from rag_chat.models import catalog
from rag_chat.models.conversion import convert
from rag_chat.retrieval.fusion import WEIGHTS, Candidate, probes_for

T = TypeVar("T")

SHARPNESS = 20.0  # turns cosines into logits
OTHER_PASSAGES = 20_000  # negatives from all over the collection, beside the hard ones
NEGATIVES = 3  # for the reranker, which must read each
RERANKER_TOKENS = 224
BATCH, PASSES, MIN_QUESTION_STEPS = 16, 3, 50
MAX_QUESTION_STEPS, MAX_RERANKER_QUESTIONS = 200, 400  # bound the time, however many questions there are

transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]


def descend(
    groups: list[dict[str, Any]],
    batches: Sequence[Sequence[T]],
    loss: Callable[[Sequence[T]], Any],
    work: str,
    workshop: Workshop,
    together: int = 1,
) -> None:
    """AdamW, with a rate that rises and then falls. The gradients of `together` batches make one step."""
    optimizer = torch.optim.AdamW(groups)
    steps = -(-len(batches) // together)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps)  # type: ignore[no-untyped-call]
    for place, batch in enumerate(batches, 1):
        workshop.step(work, place - 1, len(batches))
        loss(batch).backward()
        if place % together == 0 or place == len(batches):
            for group in groups:
                torch.nn.utils.clip_grad_norm_(group["params"], 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()


def batches_of(items: Sequence[T], size: int, passes: int) -> list[list[T]]:
    shuffler = random.Random(0)
    torch.manual_seed(0)
    mixed = [item for _ in range(passes) for item in shuffler.sample(items, len(items))]
    return [mixed[start : start + size] for start in range(0, len(mixed), size)]


def question_encoder(workshop: Workshop) -> Any:
    return _trainable(SentenceTransformer(str(workshop.models.store.original(catalog.EMBEDDER))))


def encode(encoder: Any, texts: list[str]) -> Any:
    features = {name: _to(value, encoder.device) for name, value in encoder.preprocess(texts).items()}
    return torch.nn.functional.normalize(encoder(features)["sentence_embedding"], dim=1)


def train_questions(
    examples: Sequence[Example], candidates: Sequence[Sequence[Candidate]], target: Path, work: str, workshop: Workshop
) -> None:
    """Passages keep their stored vectors, so all of them serve as negatives and none is embedded again."""
    encoder = question_encoder(workshop)
    hard = {c.passage.id for found in candidates for c in found}.union(*(e.positives for e in examples))
    ids, stored = workshop.retriever.survey.stored(workshop.space, hard, OTHER_PASSAGES)
    vectors, places = torch.from_numpy(stored).to(encoder.device), {id_: place for place, id_ in enumerate(ids)}
    pairs = [
        (text, right)
        for example in examples
        if (right := [places[id_] for id_ in example.positives if id_ in places])
        for text in probes_for(example.query, example.as_typed, example.history).embedded
    ]

    def loss(batch: Sequence[tuple[str, list[int]]]) -> Any:
        shares = (SHARPNESS * encode(encoder, [text for text, _ in batch]) @ vectors.T).log_softmax(1)
        return -torch.stack([row[right].logsumexp(0) for row, (_, right) in zip(shares, batch, strict=True)]).mean()

    passes = max(PASSES, MIN_QUESTION_STEPS * BATCH // max(len(pairs), 1))
    descend([parameters(encoder, 5e-5)], batches_of(pairs, BATCH, passes)[:MAX_QUESTION_STEPS], loss, work, workshop)
    export(encoder[0].auto_model, catalog.EMBEDDER, target, workshop)


def train_reranker(
    examples: Sequence[Example], candidates: Sequence[Sequence[Candidate]], target: Path, work: str, workshop: Workshop
) -> None:
    """It learns against the fused score, so it need only supply what the other signals miss."""
    source = workshop.models.store.original(catalog.RERANKER)
    reranker = _trainable(CrossEncoder(str(source), max_length=RERANKER_TOKENS))
    lists = []
    for example, found in zip(examples, candidates, strict=True):
        best = sorted(found, key=lambda candidate: -candidate.row @ WEIGHTS)
        right, wrong = ([c for c in best if (c.passage.id in example.positives) == side] for side in (True, False))
        if right and wrong:
            lists.append((example.query, [right[0], *wrong[:NEGATIVES]]))

    def loss(batch: Sequence[tuple[str, list[Candidate]]]) -> Any:
        ((query, found),) = batch
        features = reranker.preprocess([(query, as_read(candidate.passage)) for candidate in found])
        logits = reranker({name: _to(value, reranker.device) for name, value in features.items()})["scores"].flatten()
        others = logits.new_tensor([c.row[:-1] @ WEIGHTS[:-1] + c.bonus for c in found])
        return -((others + WEIGHTS[-1] * logits) / TEMPERATURE).log_softmax(0)[0]

    descend([parameters(reranker, 3e-5)], batches_of(lists, 1, 1)[:MAX_RERANKER_QUESTIONS], loss, work, workshop, 4)
    export(reranker.model, catalog.RERANKER, target, workshop)


def parameters(model: Any, rate: float) -> dict[str, Any]:
    return {"params": [parameter for parameter in model.parameters() if parameter.requires_grad], "lr": rate}


def export(network: Any, like: catalog.BuiltIn, target: Path, workshop: Workshop) -> None:
    """Into the form in which the built-in models run."""
    saved = target.with_suffix(".float")
    network.save_pretrained(saved)
    shutil.copyfile(workshop.models.store.original(like) / "tokenizer.json", saved / "tokenizer.json")
    convert(like.task, saved, target)
    shutil.rmtree(saved)


def _trainable(model: Any) -> Any:
    """The word vectors are half of the weights, and a few hundred questions would move too few of them to help."""
    for module in model.modules():
        if isinstance(module, torch.nn.Embedding):
            module.requires_grad_(False)
    return model.eval()  # dropout would add more noise than so short a training can average out


def _to(value: Any, device: Any) -> Any:
    return value.to(device) if isinstance(value, torch.Tensor) else value
