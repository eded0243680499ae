"""Fetches a model's files from Hugging Face."""

import errno
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rag_chat.core.errors import ModelError

CONNECT_S = 30
SETTINGS_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
MODEL_FILES = [*SETTINGS_FILES, "model*.safetensors"]  # no pickled weights, which can run code


def download(
    name: str, files: list[str], revision: str | None = None, report: Callable[[float, float], None] | None = None
) -> Path:
    """The folder that holds them. `report` is told how many bytes have arrived, and of how many so far as is known."""
    from huggingface_hub import snapshot_download
    from tqdm.auto import tqdm

    class Progress(tqdm):  # type: ignore[type-arg]
        furthest = 0.0  # the hub keeps one bar for the bytes received, and one for those written

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            kwargs.update(file=io.StringIO(), disable=False)  # a disabled bar does not count
            super().__init__(*args, **kwargs)

        def update(self, n: float | None = 1) -> None:
            super().update(n or 0)
            if report and self.unit == "B" and self.n > Progress.furthest:
                Progress.furthest = self.n
                report(self.n, self.total or 0)

    try:
        options: dict[str, Any] = {"revision": revision, "allow_patterns": files, "tqdm_class": Progress}
        return Path(snapshot_download(name, local_files_only=not _hub_answers(), **options))
    except Exception as error:  # the hub client lets through the errors of several HTTP libraries
        raise ModelError(f"{name} could not be downloaded. {_remedy(error)}, then try again.") from error


def downloaded(name: str, revision: str | None = None) -> Path | None:
    """The folder of a model that is here in full. It makes no request."""
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=MODEL_FILES, local_files_only=True))
    except (OSError, ValueError):
        return None
    return folder if weight_bytes(folder) else None


def weight_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.glob(MODEL_FILES[-1]))


def _hub_answers() -> bool:
    """The client's own first request is retried for 25 seconds, which someone who is offline should not wait for."""
    from huggingface_hub import constants, get_session

    try:
        return get_session().head(constants.ENDPOINT, timeout=CONNECT_S).status_code not in (502, 503, 504)
    except Exception:  # noqa: BLE001 - the client raises the errors of several HTTP libraries
        return False


def _remedy(error: BaseException) -> str:
    from huggingface_hub.errors import GatedRepoError, HFValidationError

    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    if isinstance(error, GatedRepoError):
        return "Accept its licence on huggingface.co and sign in with `hf auth login`"
    if isinstance(error, HFValidationError) or getattr(response, "status_code", None) in (401, 403, 404):
        return "It is not a folder, and huggingface.co offers no model of that name. Check the name"
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "The disk is full: free some space"
    if isinstance(error, PermissionError):
        return f"There is no permission to write {error.filename}: set HF_HOME to a folder of your own"
    return "Check the connection to huggingface.co"
