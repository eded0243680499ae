"""The model that finds an answer in a passage, and judges whether a passage supports a sentence.

Its prompts are in the forms that it was tuned on. What it writes is never shown: only its probabilities are used, and
the place in the passage that its answer points to.
"""

import math
from pathlib import Path
from typing import Any, NamedTuple

import ctranslate2
import numpy as np

from rag_chat.models.encoder import Floats
from rag_chat.models.runtime import load_engine, load_tokenizer, to_numpy

MAX_ANSWER_TOKENS = 14  # enough to tell which sentence it means
UNANSWERABLE = ("▁un", "ans")  # how that word starts, in tokens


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
    def __init__(self, folder: Path) -> None:
        self._tokenizer = load_tokenizer(folder)
        self._engine = load_engine(
            ctranslate2.Translator, folder, lambda engine: engine.translate_batch([["</s>"]], max_decoding_length=1)
        )

    def find(self, question: str, text: str) -> Finding:
        def is_declining(step: Any) -> bool:
            return bool(step.step == 1 and step.token == UNANSWERABLE[1])

        tokens, steps = self._generate(find_prompt(question, text), MAX_ANSWER_TOKENS, is_declining)
        none = self._probability(steps[0], UNANSWERABLE[0])
        if tokens[:1] == [UNANSWERABLE[0]] and steps[1:]:  # "unpaid leave" starts in the same way
            none *= self._probability(steps[1], UNANSWERABLE[1])
        declined = tuple(tokens[:2]) == UNANSWERABLE
        answer = "" if declined else "".join(tokens).replace("<unk>", " ").replace("▁", " ")
        return Finding(answer.strip(), log_odds(1 - none))

    def judge(self, prompt: str) -> Verdict:
        _, steps = self._generate(prompt, 1, None)
        shares = [self._probability(steps[0], token) for token in ("▁Yes", "▁No", "▁It")]
        return Verdict(*(share / max(sum(shares), 1e-9) for share in shares))

    def _generate(self, prompt: str, length: int, stop: Any) -> tuple[list[str], list[Floats]]:
        tokens = self._tokenizer.encode(prompt).tokens
        (result,) = self._engine.translate_batch(
            [tokens], beam_size=1, max_decoding_length=length, return_logits_vocab=True, callback=stop
        )
        return result.hypotheses[0], [to_numpy(logits).ravel() for logits in result.logits[0][:2]]

    def _probability(self, logits: Floats, token: str) -> float:
        odds = np.exp(logits - logits.max())
        return float(odds[self._tokenizer.token_to_id(token)] / odds.sum())


def log_odds(probability: float) -> float:
    return math.log(max(probability, 1e-6) / max(1 - probability, 1e-6))
