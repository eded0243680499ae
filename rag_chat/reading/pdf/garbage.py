"""Telling a text layer that spells nothing, because its fonts do not say which letters they draw."""

import re

SAMPLE = 600  # characters from the middle of the page
MOST_ODD = 0.3  # of the text; formulae and part numbers stay below it
FEWEST_UNMAPPED = 5  # fewer in a run are bullets or symbols
FEWEST_JUDGED = 60  # characters; a few odd words prove nothing

_UNMAPPED = re.compile("[\x00-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd\U000f0000-\U0010ffff]")
_ODD = re.compile(
    r"""
    [B-DF-HJ-NP-TV-XZ]{4} | [b-df-hj-np-tv-xz]{6}        # no vowels: "WKH TXLFN" for "the quick"
    | [A-Z][a-z]?[A-Z][a-z][A-Z]                         # capitals at random
    | [A-Za-z][!#$%*+<>?@\\^`|~][A-Za-z]                 # symbols among letters
    | (?:[!#$%&*+<=>?@\\^`|~]\S{0,2}){3}                 # little but symbols
    | [\xa1-\xbf\xd7\xf7].*[\xa1-\xbf\xd7\xf7] | [\xc0-\xff]{4}  # another code page
    | [\u0180-\u02ff].*[\u0180-\u02ff] | [\u03d0-\u03ff] | [A-Za-z\u0100-\u024f][\u0370-\u052f]{2}  # glyph numbers
    """,
    re.VERBOSE,
)


def is_unmapped(run: str) -> bool:
    """Whether these are control codes and private characters, rather than letters."""
    return not run.isprintable() and len(_UNMAPPED.findall(run)) >= max(FEWEST_UNMAPPED, MOST_ODD * len(run))


def is_garbage(page: str) -> bool:
    """Whether these are letters, but the wrong ones. It is a suspicion, for OCR to confirm."""
    start = max((len(page) - SAMPLE) // 2, 0)
    words = [word for word in page[start : start + SAMPLE].split() if len(word) > 3]
    return sum(map(len, filter(_ODD.search, words))) > MOST_ODD * max(sum(map(len, words)), FEWEST_JUDGED)
