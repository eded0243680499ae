"""Chat with your own documents, and check each sentence against the page it came from."""

import os
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rag_chat.core.errors import RagChatError
    from rag_chat.library import Library
    from rag_chat.models.choice import ModelChoice

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or ONNX Runtime sends usage reports. It reads this when it is imported

__all__ = ["Library", "ModelChoice", "RagChatError"]

_MODULES = {"Library": "library", "ModelChoice": "models.choice", "RagChatError": "core.errors"}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `rag-chat --help` and the readers' process start at once."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{__name__}.{_MODULES[name]}:{name}")
