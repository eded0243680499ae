"""Greedy decoding, with drafts copied from the prompt.

Answers mostly repeat their source, and a model checks eight tokens in the time that it takes to write two. A draft is
kept only as far as the model would have written the same.
"""

from collections.abc import Callable, Iterator, Sequence

from rag_chat.models.encoder import Floats

DRAFT_TOKENS = (7, 7, 3)  # after a match of three tokens, of two, and of one

# Takes all that has been written, and gives the logits of the last so many places.
Step = Callable[[list[int], int], Floats]


def decode(step: Step, source: Sequence[int], end: int, limit: int) -> Iterator[tuple[int, Floats]]:
    """Each token with the logits that it was chosen from, the end token included."""
    written: list[int] = []
    while len(written) < limit:
        guesses = draft(written, source)[: limit - len(written) - 1]
        for logits, guess in zip(step(written + guesses, len(guesses) + 1), [*guesses, None], strict=True):
            written.append(token := int(logits.argmax()))
            yield token, logits
            if token == end:
                return
            if token != guess:
                break


def draft(written: Sequence[int], source: Sequence[int]) -> list[int]:
    """What follows the last few tokens in the source."""
    ends = [end for end, token in enumerate(source, 1) if written and token == written[-1]]
    for matched, length in zip(range(len(DRAFT_TOKENS), 0, -1), DRAFT_TOKENS, strict=True):
        for end in ends:
            if matched <= min(len(written), end) and source[end - matched : end] == written[-matched:]:
                return list(source[end : end + length])
    return []
