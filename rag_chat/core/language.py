"""Whether a text is English, which is all that the quick models read."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from rag_chat.core.text import STOP_WORDS, is_latin, words

SAMPLE_CHARS = 400
ENGLISH_SHARE = 0.15  # of function words: English prose has about 0.4, and other languages under 0.1
SAMPLE_TEXTS = 9
MIN_WORDS = 4  # fewer tell too little
UNLIKELY = 0.002  # names and keywords leave English a chance of 0.01 or more, and foreign sentences far less

_ALSO_FOREIGN = "a also am an as d do has he her i in is m me my of on or our s so t to was we will"
_ONLY_ENGLISH = STOP_WORDS.difference(_ALSO_FOREIGN.split())


def is_english(text: str) -> bool:
    """Names, figures and tables count as English."""
    text = text[:SAMPLE_CHARS]
    if not is_latin(text):
        return False
    found = words(text)
    plain = [word for word in found if word.isalpha()]
    if len(plain) < max(MIN_WORDS, 0.7 * len(found)):
        return True
    if sum(word in _ONLY_ENGLISH for word in plain) >= ENGLISH_SHARE * len(plain):
        return True
    ranking = _identifier().rank(text)
    return bool(dict(ranking)["en"] > UNLIKELY or ranking[0][1] < 0.5 or ranking[0][0] == "la")


def is_mostly_foreign(texts: Sequence[str]) -> bool:
    sample = texts[:: max(1, len(texts) // SAMPLE_TEXTS)]
    return bool(sample) and 2 * sum(map(is_english, sample)) <= len(sample)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # takes half a second, which English never pays

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
