"""The built-in models. Revisions are pinned, because thresholds and stored vectors depend on the exact weights."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class BuiltIn:
    purpose: str
    name: str
    revision: str
    task: Literal["embed", "classify", "extract", "chat"]
    megabytes: int  # to download


EMBEDDER = BuiltIn(
    "Search by meaning", "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41", "embed", 92
)
RERANKER = BuiltIn(
    "Ranking passages", "cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a", "classify", 92
)
READER = BuiltIn(
    "Finding the answer", "deepset/roberta-base-squad2", "adc3b06f79f797d1c575d5479d6f5efe54a9e3b4", "extract", 498
)
CHECKER = BuiltIn(
    "Checking sentences", "cross-encoder/nli-MiniLM2-L6-H768", "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d", "classify", 331
)
QUICK = BuiltIn(
    "Writing (Quick)", "HuggingFaceTB/SmolLM2-360M-Instruct", "a10cc1512eabd3dde888204e902eca88bddb4951", "chat", 727
)
BETTER = BuiltIn(
    "Writing (Better)", "HuggingFaceTB/SmolLM2-1.7B-Instruct", "31b70e2e869a7173562077fd711b654946d38674", "chat", 3426
)
CHAT_MODELS = {"quick": QUICK, "better": BETTER}
