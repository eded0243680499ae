"""Trains the encoder of questions and a generator together, from questions and answers alone (Lewis et al., 2020).

p(answer | question) is the sum, over the top passages, of p(passage | question) p(answer | question, passage). The
passages' vectors stay fixed. The encoder learns which passages let the generator give the answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from rag_chat.core.errors import InputError
from rag_chat.core.records import Passage, as_read
from rag_chat.learning import gate, networks
from rag_chat.learning.evaluation import gives, overlap
from rag_chat.learning.examples import Example, folds
from rag_chat.learning.gate import Outcome, means, search_figures
from rag_chat.learning.workshop import Workshop, order
from rag_chat.models import catalog, hub_chat
from rag_chat.models.choice import ModelChoice
from rag_chat.retrieval.fusion import WEIGHTS
from rag_chat.retrieval.learned import GENERATOR, QUESTIONS, load_tuning
from rag_chat.retrieval.tuning import Tuning

TOGETHER, ALONE = "both together", "the generator alone"
PASSAGES = 4
INPUT_TOKENS, ANSWER_TOKENS = 256, 32
HELD_BACK = 3  # one conversation in so many
MAX_QUESTIONS = 400


def joint_loss(retrieval_logits: Any, token_logits: Any, labels: Any) -> Any:
    """The generator may have read only the first passages, and the sum is then over those."""
    of_tokens = token_logits.log_softmax(-1).gather(-1, labels.expand(len(token_logits), -1)[..., None])
    return -(retrieval_logits.log_softmax(0)[: len(token_logits)] + of_tokens.sum((1, 2))).logsumexp(0)


@dataclass(frozen=True)
class Pair:
    encoder: Any
    generator: Any
    tokenizer: Any
    workshop: Workshop

    def loss(self, example: Example, read: int) -> Any:
        """Passages are found anew at each step, as the encoder changes."""
        workshop, question = self.workshop, networks.encode(self.encoder, [example.query])
        passages = workshop.retriever.searches.nearest(
            workshop.space, question.detach().cpu().numpy(), example.scope, PASSAGES
        )
        vectors = torch.from_numpy(workshop.retriever.survey.vectors(workshop.space, passages)).to(question.device)
        labels = self.tokenizer(
            text_target=example.answers[0], truncation=True, max_length=ANSWER_TOKENS, return_tensors="pt"
        ).input_ids.to(self.generator.device)
        inputs = self._inputs(example.query, passages[:read])
        logits = self.generator(**inputs, labels=labels.repeat(len(passages[:read]), 1)).logits
        return joint_loss((networks.SHARPNESS * vectors @ question[0]).to(logits.device), logits, labels)

    def train(self, examples: Sequence[Example], read: int, way: str) -> None:
        groups = [networks.parameters(self.generator, 2e-4)]
        if way == TOGETHER:
            groups.append(networks.parameters(self.encoder, 2e-5))
        else:
            self.encoder.requires_grad_(False)
        batches = networks.batches_of(examples, 1, 1)
        networks.descend(groups, batches, lambda batch: self.loss(batch[0], read), f"Training {way}", self.workshop, 4)

    @torch.no_grad()
    def figures(self, examples: Sequence[Example], tuning: Tuning, work: str) -> list[dict[str, float]]:
        """Search runs as in a chat, and the generator answers from the best passage."""
        rows, found = [], self.workshop.search(examples, tuning, f"Searching with {work}")
        for place, (example, candidates) in enumerate(zip(examples, found, strict=True)):
            self.workshop.step(f"Answering with {work}", place, len(examples))
            ids, passages = order(candidates, tuning.weights), {c.passage.id: c.passage for c in candidates}
            inputs = self._inputs(example.query, [passages[ids[0]]])
            written = self.generator.generate(**inputs, max_new_tokens=ANSWER_TOKENS, do_sample=False, num_beams=1)
            said = self.tokenizer.decode(written[0], skip_special_tokens=True)
            row = {
                "f1": max(overlap(said, answer) for answer in example.answers),
                "correct": any(gives(said, answer) for answer in example.answers),
            }
            rows.append(row | (search_figures(example, ids) if example.wanted else {}))
        return rows

    def _inputs(self, question: str, passages: Sequence[Passage]) -> Any:
        notes, asked = [f"Notes:\n{as_read(passage)}" for passage in passages], f"Question: {question}\nReply:"
        texts = self.tokenizer.batch_decode(
            self.tokenizer(notes, truncation=True, max_length=INPUT_TOKENS).input_ids, skip_special_tokens=True
        )
        inputs = self.tokenizer([f"{text}\n\n{asked}" for text in texts], padding=True, return_tensors="pt")
        return inputs.to(self.generator.device)


def new_pair(generator: str, workshop: Workshop) -> Pair:
    model: Any = hub_chat.load(ModelChoice(generator), workshop.models.store.fetch).model
    if not model.network.config.is_encoder_decoder:
        raise InputError(f"{generator} is not a sequence-to-sequence model. Choose one like T5 or BART.")
    return Pair(networks.question_encoder(workshop), model.network.float(), model.tokenizer, workshop)


def learn_jointly(examples: Sequence[Example], generator: str, top_only: bool, workshop: Workshop) -> Outcome:
    if not workshop.has_built_in_embedder or workshop.retriever.survey.is_empty():
        raise InputError("Joint training needs a collection with documents, and the built-in embedder.")
    examples = [example for example in examples if example.answers][:MAX_QUESTIONS]
    if message := gate.shortfall(examples, "an answer"):
        return Outcome(None, message, {})
    parts = list(zip(examples, folds(examples, HELD_BACK), strict=True))
    seen, unseen = [example for example, part in parts if part], [example for example, part in parts if not part]
    current, read = workshop.retriever.learned.tuning(workshop.space.embedder), 1 if top_only else PASSAGES

    pair = new_pair(generator, workshop)
    rows = {"before": pair.figures(unseen, current, "the models as they are")}
    pair.train(seen, read, ALONE)
    rows[ALONE] = pair.figures(unseen, Tuning(), ALONE)
    pair = new_pair(generator, workshop)
    pair.train(seen, read, TOGETHER)
    networks.export(pair.encoder[0].auto_model, catalog.EMBEDDER, workshop.folder / QUESTIONS, workshop)
    rows[TOGETHER] = pair.figures(unseen, load_tuning(WEIGHTS, workshop.folder), TOGETHER)

    figures = {way: means(own) for way, own in rows.items()}
    before, after = figures["before"], figures[TOGETHER]
    old, new = ([row["f1"] for row in rows[way]] for way in ("before", TOGETHER))
    if not gate.wins(unseen, old, new) or after.get("recall@5", 0) < before.get("recall@5", 0):
        message = "Nothing was changed: the pair did not answer better by more than noise while finding as much."
        return Outcome(None, message, figures)
    for part in (pair.generator, pair.tokenizer):
        part.save_pretrained(workshop.folder / GENERATOR)
    summary = (
        f"Trained the embedder with {generator} on {len(seen)} questions. On {len(unseen)} others, "
        f"f1 went from {before['f1']:.2f} to {after['f1']:.2f}."
    )
    workshop.keep(summary, WEIGHTS, workshop.folder / QUESTIONS, workshop.folder / GENERATOR)
    return Outcome(TOGETHER, summary, figures)
