"""Ligatures that the file gives as some other character: "di!cult" for "difficult"."""

import re
from collections.abc import Sequence

from rag_chat.reading.pdf.page import Page

FEWEST_WORDS = 2  # different ones that a ligature mends, before a document's punctuation is doubted

_STAND_IN = '[!"#$%\ufffd\ue000-\uf8ffƟƩŌ]'
_CALIBRI = {"Ɵ": "ti", "Ʃ": "tt", "Ō": "ft"}  # the letters that have the numbers of its ligatures
_INSIDE = re.compile(f"{_STAND_IN}(?<=[a-z].)[a-z]")
_WORD = re.compile(f"(?<![\\w/.@=])([A-Za-z]*)({_STAND_IN})([a-z]*)(?![\\w/@=])")
# The English stems in which each is found.
_STEMS = {
    "ffi": "diffic|effic|suffi[cx]|offic|traffic|affi[lnrdx]",
    "ffl": "offl[io]|shuffl",
    "ff": "diff[eu]|eff[eo]|off(?:e|s|$)|aff(?:[ea]|or)|suffe|staff|stuff|buff|tariff",
    "fi": "ifi[cea]|[dr]efin|efi[ctx]|profi|confi[drgn]|sfie|fitt|^fi(?:r|g|l|e|n|x|ve|t|ft|s)",
    "fl": "^fl(?:o|u|e|a|i[gp]|y)|(?:in|re|con)fl|flow",
    "ti": "ti(?:on|ve|ng|es|me|cal|al|ty|cl|cu|l$)",
}


def mend_ligatures(pages: Sequence[Page]) -> None:
    """Only in a document that has such characters in the middle of words, where punctuation never is."""
    suspects = (run.text for page in pages for run in page.runs if _INSIDE.search(run.text))
    inside = [word for text in suspects for word in _WORD.finditer(text) if word[1] and word[3]]
    mended = {word[0]: word[2] for word in inside if _mended(word) != word[0]}
    stand_ins = {mark for mark in mended.values() if len(mended) >= FEWEST_WORDS or not mark.isascii()}
    if not stand_ins:
        return
    for page in pages:
        page.runs = [
            run._replace(text=_WORD.sub(lambda word: _mended(word) if word[2] in stand_ins else word[0], run.text))
            for run in page.runs
        ]


def _mended(word: re.Match[str]) -> str:
    head, mark, tail = word.groups()
    if mark in _CALIBRI:
        return f"{head}{_CALIBRI[mark]}{tail}"
    for letters, stems in _STEMS.items():
        for stem in re.finditer(stems, (head + letters + tail).lower()):
            if (head or tail) and stem.start() <= len(head) <= stem.end() - len(letters):
                return f"{head}{letters}{tail}"
    return word[0]
