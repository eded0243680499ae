"""Whether one marked passage is found again for the same question in other words, and what that does to others.

python benchmarks/feedback.py HOME QUESTIONS     HOME holds the documents of these other, labelled questions

Each question of rewordings.txt is given a random passage, which search has no reason to find. The marks are undone.
"""

import random
import sys
from pathlib import Path

from rag_chat import Library
from rag_chat.core.questions import read_questions
from rag_chat.core.records import Answer, Source
from rag_chat.learning.evaluation import evaluate

LINES = Path(__file__).with_name("rewordings.txt").read_text("utf-8").splitlines()
PAIRS = [line.split(" | ") for line in LINES if not line.startswith("#")]

with Library(sys.argv[1]) as library:
    collection, chance = library.collection(), random.Random(0)
    others = chance.sample([line for line in read_questions(Path(sys.argv[2])) if line.gold], 100)

    def of_others():
        replies = [(line, collection.ask(line.question, search_only=True)) for line in others]
        return evaluate(replies, lambda _: [], search_only=True).figures

    before, documents = of_others(), collection.documents()
    chosen = [chance.choice(collection.passages(chance.choice(documents).id)) for _ in PAIRS]
    marks = [collection.learning.mark(q, Answer(q), Source(p), True) for (q, _), p in zip(PAIRS, chosen, strict=True)]
    try:
        tops = ([source.passage for source in collection.search(reworded)[:3]] for _, reworded in PAIRS)
        hits = [passage in top for passage, top in zip(chosen, tops, strict=True)]
        print(f"in the top three: {sum(hits)} of {len(hits)}, and {sum(hits[-20:])} of the last 20")
        print(f"other questions: {before} before, and {of_others()} after")
    finally:
        collection.learning.undo(*marks)
