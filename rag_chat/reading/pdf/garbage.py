"""Telling a text layer that spells nothing, because its fonts do not say which letters they draw."""

import re

SAMPLE = 1500  # characters from the middle of the page
MOST_ODD = 0.3  # the share of a page's words; formulae and part numbers stay below it

_UNMAPPED = re.compile("[\ue000-\uf8ff\ufffd\U000f0000-\U0010ffff]")
_WORDS = re.compile(r"\S{4,}")
_ODD = re.compile(
    r"^[B-DF-HJ-NP-TV-XZ]{4}|^[b-df-hj-np-tv-xz]{5}"  # no vowel, as in "7KH TXLFN" for "The quick"
    r"|[A-Z][a-z]?[A-Z][a-z][A-Z]|[A-Za-z][!#$%*+<>?@\\^`|~][A-Za-z]|[!#$%&*+<=>?@\\^`|~]\W*[!\"#$%&'()*+<=>?@\\^`|~]\W*[!#$%&*+]"
    "|[\xa1-\xbf\xd7\xf7].*[\xa1-\xbf\xd7\xf7]|[\xc0-\xff]{4}|[\u0180-\u036f].*[\u0180-\u036f]|[\u03d0-\u03ff]"
    "|[A-Za-z\u0100-\u024f][\u0370-\u052f]{2}"
)


def is_garbage(text: str) -> bool:
    start = max((len(text) - SAMPLE) // 2, 0)
    sample = text[start : start + SAMPLE]
    if len(_UNMAPPED.findall(sample)) > MOST_ODD * len(sample):
        return True
    words = _WORDS.findall(sample)
    odd = sum(map(len, filter(_ODD.search, words)))
    return odd > MOST_ODD * max(sum(map(len, words)), 60)
