"""How many supported sentences the check keeps, and how many unsupported ones it stops.

python benchmarks/checker.py
"""

import tempfile
from collections import defaultdict
from pathlib import Path

from rag_chat import Library
from rag_chat.conversation.check import check
from rag_chat.conversation.select import lines_of
from rag_chat.core.records import Passage, Source

KINDS = {"+": "supported", "n": "number", "w": "name", "!": "negation", "r": "roles", "x": "other fact"}


def main() -> None:
    _, *groups = Path(__file__).with_name("claims.txt").read_text(encoding="utf-8").strip().split("\n\n")
    right: dict[str, list[bool]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as home, Library(home) as library:
        for group in groups:
            text, *claims = group.splitlines()
            passage = Passage(text.replace("\\n", "\n"), id=1, position=0, document_id="", document="", version=1)
            for claim in claims:
                kept = check(claim[2:], lines_of(1, Source(passage)), library.models.reader) is not None
                right[claim[0]].append(kept == (claim[0] == "+"))
                if not right[claim[0]][-1]:
                    print("missed:", claim)
    for mark, kind in KINDS.items():
        print(f"{kind}: {'kept' if mark == '+' else 'stopped'} {sum(right[mark])} of {len(right[mark])}")


if __name__ == "__main__":
    main()
