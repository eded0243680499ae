"""The model that finds an answer in a passage, and judges whether a passage supports a sentence.

Its prompts are in the forms that it was tuned on. What it writes is never shown: only its probabilities are used, and
the place in the passage that its answer points to.
"""

import math
from collections.abc import Callable
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rag_chat.models.decoding import Step, decode
from rag_chat.models.encoder import Floats
from rag_chat.models.runtime import load_graph, load_tokenizer

MAX_ANSWER_TOKENS = 40  # a list that was cut short would pass for the whole
HOPELESS = -1.0  # log odds
UNANSWERABLE = ("▁un", "ans")  # how that word starts, in tokens
START, END = 0, 1

Network = Callable[[list[int]], Step]  # reads a prompt


def find_prompt(question: str, text: str) -> str:
    task = 'Read this and answer the question. If the question is unanswerable, say "unanswerable".'
    return f"{task}\n\n{text}\n\n{question}"


def claim_prompt(text: str, claim: str) -> str:
    options = "OPTIONS:\n- Yes\n- It's impossible to say\n- No"
    return f'{text}\n\nBased on the paragraph above can we conclude that "{claim}"?\n\n{options}'


def yes_no_prompt(question: str, text: str) -> str:
    return f"{text}\n\nBased on the paragraph above, {question}\n\nOPTIONS:\n- Yes\n- It's impossible to say\n- No"


class Finding(NamedTuple):
    answer: str
    confidence: float  # the log odds that the text answers the question


class Verdict(NamedTuple):
    yes: float
    no: float
    unknown: float


class Reader:
    def __init__(self, folder: Path, network: Network | None = None) -> None:
        self._tokenizer = load_tokenizer(folder)
        self._network = network or _in_int8(folder)

    def find(self, question: str, text: str) -> Finding:
        """Where it leans only a little to "unanswerable", it gives its best other answer, for the caller to weigh."""
        question = question[:1].upper() + question[1:].rstrip("?. ") + "?"  # as the questions that it was tuned on
        ids = self._tokenizer.encode(find_prompt(question, text)).ids
        step = self._network(ids)
        tokens = decode(step, ids, END, MAX_ANSWER_TOKENS)
        start = list(islice(tokens, 1))
        none = self._probability(start[0][1], UNANSWERABLE[0])
        if start[0][0] == (declining := self._tokenizer.token_to_id(UNANSWERABLE[0])):
            start.append(next(tokens))
            none *= self._probability(start[1][1], UNANSWERABLE[1])  # "unpaid leave" starts in the same way
            if start[1][0] == self._tokenizer.token_to_id(UNANSWERABLE[1]):
                if log_odds(1 - none) < HOPELESS:
                    return Finding("", log_odds(1 - none))
                start[0][1][declining] = -np.inf
                given = start[0][1][None]
                tokens = decode(lambda said, count: step(said, count) if said else given, ids, END, MAX_ANSWER_TOKENS)
                start = []
        pieces = (self._tokenizer.id_to_token(token) or "" for token, _ in chain(start, tokens) if token != END)
        return Finding("".join(pieces).replace("<unk>", " ").replace("▁", " ").strip(), log_odds(1 - none))

    def judge(self, prompt: str) -> Verdict:
        (logits,) = self._network(self._tokenizer.encode(prompt).ids)([], 1)
        shares = [self._probability(logits, token) for token in ("▁Yes", "▁No", "▁It")]
        return Verdict(*(share / max(sum(shares), 1e-9) for share in shares))

    def _probability(self, logits: Floats, token: str) -> float:
        odds = np.exp(logits - logits.max())
        return float(odds[self._tokenizer.token_to_id(token)] / odds.sum())


def _in_int8(folder: Path) -> Network:
    encoder, decoder = load_graph(folder, "encoder"), load_graph(folder, "decoder")
    names = [output.name for output in encoder.get_outputs()]

    def read(ids: list[int]) -> Step:
        crossing = dict(zip(names, encoder.run(None, {"ids": np.array([ids], np.int64)}), strict=True))

        def step(written: list[int], count: int) -> Floats:
            inputs = {"ids": np.array([[START, *written]], np.int64), "first_scored": np.array([-count], np.int64)}
            logits: Floats = decoder.run(None, crossing | inputs)[0][0]
            return logits

        return step

    return read


def log_odds(probability: float) -> float:
    return math.log(max(probability, 1e-6) / max(1 - probability, 1e-6))
