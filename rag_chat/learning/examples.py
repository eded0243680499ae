"""Questions with the passages that answer them, from feedback or from a labelled file."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rag_chat.core.questions import QuestionLine
from rag_chat.core.records import Feedback, Message, Passage
from rag_chat.learning.evaluation import is_gold


@dataclass(frozen=True, slots=True)
class Example:
    query: str
    as_typed: str
    history: tuple[Message, ...]
    wanted: tuple[frozenset[int], ...] = ()  # for each thing to be found, the passages that hold it
    answers: tuple[str, ...] = ()
    scope: tuple[str, ...] | None = None

    @property
    def positives(self) -> frozenset[int]:
        return frozenset().union(*self.wanted)

    @property
    def conversation(self) -> str:
        return self.history[0].content if self.history else self.as_typed


def from_feedback(feedback: Sequence[Feedback]) -> list[Example]:
    """A good answer vouches for the passage that it cited, unless that passage was marked as wrong."""
    by_query: dict[str, list[Feedback]] = defaultdict(list)
    for given in feedback:
        by_query[given.query].append(given)
    examples = []
    for query, said in by_query.items():
        right, wrong = ({g.passage_id for g in said if g.kind in kinds} for kinds in (("right", "good"), ("wrong",)))
        passages = frozenset(filter(None, right - wrong))
        answers = tuple(given.text for given in said if given.kind == "correction")
        examples.append(Example(query, said[0].question, said[0].history, (passages,) if passages else (), answers))
    return examples


def from_line(
    line: QuestionLine,
    passages_of: Callable[[str], Sequence[Passage]],
    rewrite: Callable[[str, Sequence[Message]], str],
    scope: Sequence[str] | None,
) -> Example:
    history = tuple(Message(said.role, said.content) for said in line.history or ())
    each = (frozenset(p.id for p in passages_of(gold.document) if is_gold(gold, p)) for gold in line.gold)
    wanted = tuple(filter(None, each))
    wanted = (frozenset().union(*wanted),) if line.any_gold and wanted else wanted
    answers = tuple(filter(None, line.answers or [line.reference or ""])) if line.answerable else ()
    query = rewrite(line.question, history)
    return Example(query, line.question, history, wanted, answers, None if scope is None else tuple(scope))


def folds(examples: Sequence[Example], count: int) -> list[int]:
    """The part that each example is in. A conversation is never split, or its other turns would give it away."""
    ordered = sorted({example.conversation for example in examples}, key=lambda text: zlib.crc32(text[::-1].encode()))
    parts = {conversation: place % count for place, conversation in enumerate(ordered)}
    return [parts[example.conversation] for example in examples]
