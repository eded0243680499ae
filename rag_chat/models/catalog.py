"""The built-in models. Revisions are pinned, because thresholds and stored vectors depend on the exact weights."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class BuiltIn:
    purpose: str
    name: str
    revision: str
    task: Literal["embed", "rank", "read", "chat"]
    megabytes: int  # to download
    app_gigabytes: float = 0.0  # the app's memory with this as its chat model


EMBEDDER = BuiltIn(
    "Searching", "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41", "embed", 92
)
RERANKER = BuiltIn(
    "Ranking", "cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a", "rank", 92
)
READER = BuiltIn(
    "Reading and checking", "google/flan-t5-large", "0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a", "read", 3135
)
QUICK = BuiltIn(
    "Writing", "HuggingFaceTB/SmolLM2-360M-Instruct", "a10cc1512eabd3dde888204e902eca88bddb4951", "chat", 727, 3
)
BETTER = BuiltIn(
    "Writing", "HuggingFaceTB/SmolLM2-1.7B-Instruct", "31b70e2e869a7173562077fd711b654946d38674", "chat", 3426, 5
)
ANY_LANGUAGE_EMBEDDER = BuiltIn(
    "Searching other languages",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "embed",
    485,
)
ANY_LANGUAGE_RERANKER = BuiltIn(
    "Ranking other languages",
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
    "1427fd652930e4ba29e8149678df786c240d8825",
    "rank",
    493,
)
ANY_LANGUAGE = "any language"  # names that embedder's vectors, apart from those of a user who chooses the same model
CHAT_MODELS = {"quick": QUICK, "better": BETTER}
