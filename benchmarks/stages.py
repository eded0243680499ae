"""What each stage adds and costs: the same labelled questions, with one stage taken out at a time.

python benchmarks/stages.py HOME QUESTIONS [--answers] [--sample N]     HOME holds the questions' documents
"""

import argparse
import random
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from rag_chat import Library
from rag_chat.conversation.decide import Decision
from rag_chat.conversation.select import lines_of, ranked
from rag_chat.core.questions import read_questions
from rag_chat.core.records import Message, Sentence
from rag_chat.learning.evaluation import evaluate
from rag_chat.retrieval.fusion import probes_for


def best_sentence(decider, question, intent, sources):
    lines = lines_of(*sources[0])
    line = ranked(question, lines, decider.models.reranker)[0]
    return Decision(line.text, 9.0, line, lines, located=True)


def unchecked(claim, evidence, reader, anchors=()):
    return Sentence(claim, "supported", tuple(line.citation for line in anchors or evidence[:1]))


SEARCH = {
    "keywords": ("storage.search.SearchIndex._by_terms", lambda *_: {}),
    "vectors": ("retrieval.searches.Searches._meanings", lambda *_: ({}, {})),
    "history": ("retrieval.retriever.probes_for", lambda query, typed, *_: probes_for(query, typed)),
    "rewrite": ("conversation.understand.standalone", lambda question, *_: question),
    "reranker": ("retrieval.retriever.Retriever._rerank", lambda _, __, found, mixed: {p.id: 0.0 for p in found}),
}
ANSWERS = {
    "decide": ("conversation.decide.Decider.decide", best_sentence),
    "check": ("conversation.compose.check", unchecked),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home")
    parser.add_argument("questions", type=Path)
    parser.add_argument("--answers", action="store_true", help="the stages that answer, in place of those that search")
    parser.add_argument("--sample", type=int, default=150)
    options = parser.parse_args()
    lines = [line for line in read_questions(options.questions) if line.gold or options.answers]
    lines = random.Random(0).sample(lines, min(options.sample, len(lines)))
    with Library(options.home) as library:
        collection = library.collection()
        collection.load_models(answers=options.answers)
        for stage, stand_in in {"nothing": None, **(ANSWERS if options.answers else SEARCH)}.items():
            replies = []
            with patch(f"rag_chat.{stand_in[0]}", stand_in[1]) if stand_in else nullcontext():
                for line in lines:
                    history = [Message(said.role, said.content) for said in line.history or ()]
                    replies.append((line, collection.ask(line.question, history, search_only=not options.answers)))
            report = evaluate(replies, lambda _: [], not options.answers)
            mean = sum(answer.seconds.total for _, answer in replies) / len(replies)
            print(f"without {stage}: {report.figures}, {mean:.3f} s a turn", flush=True)


if __name__ == "__main__":
    main()
