"""Downloads and converts the built-in models once. After that, nothing here touches the network."""

import errno
import io
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from rag_chat.core.errors import ModelError
from rag_chat.models.catalog import BuiltIn

CONVERSION_FORMAT = 1  # raise it when conversion.py writes something different
MODEL_FILES = ["*.json", "*.txt", "model.safetensors"]


@dataclass(frozen=True, slots=True)
class Download:
    model: BuiltIn
    state: Literal["waiting", "downloading", "converting", "ready"]
    megabytes: float = 0.0

    def describe(self) -> str:
        size = f"{self.model.megabytes:,} MB"
        return {
            "waiting": f"{size}, waiting",
            "downloading": f"{self.megabytes:,.0f} of {size}",
            "converting": f"{size}, preparing for this computer",
            "ready": f"{size}, ready",
        }[self.state]


class ModelStore:
    def __init__(self, cache: Path) -> None:
        self._folder = cache / f"models-{CONVERSION_FORMAT}"
        self._active: dict[BuiltIn, Download] = {}

    def status(self, model: BuiltIn) -> Download:
        if self._path(model).exists():
            return Download(model, "ready", model.megabytes)
        return self._active.get(model, Download(model, "waiting"))

    def active(self) -> list[Download]:
        return list(self._active.values())

    def ensure(self, model: BuiltIn) -> Path:
        """The folder of the converted model. It appears in one step, so a half-made model is never used."""
        path = self._path(model)
        if path.exists():
            return path
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{path}.lock"):
                if not path.exists():
                    self._convert(model, self._download(model), path)
        except OSError as error:
            raise ModelError(f"{model.name} could not be saved in {self._folder}: {error.strerror}.") from error
        finally:
            self._active.pop(model, None)
        return path

    def _path(self, model: BuiltIn) -> Path:
        return self._folder / f"{model.name.replace('/', '--')}-{model.revision[:8]}"

    def _download(self, model: BuiltIn) -> str:
        def report(done: float) -> None:
            self._active[model] = Download(model, "downloading", min(done / 1e6, model.megabytes))

        report(0)
        try:
            return _fetch(model, report)
        except Exception as error:  # the hub client lets through the errors of several HTTP libraries
            full = isinstance(error, OSError) and error.errno == errno.ENOSPC
            cause = "The disk is full: free some space" if full else "Check the connection to huggingface.co"
            raise ModelError(
                f"{model.name} ({model.megabytes} MB) could not be downloaded. {cause}, then try again. "
                "Models that have finished are kept."
            ) from error

    def _convert(self, model: BuiltIn, source: str, path: Path) -> None:
        self._active[model] = Download(model, "converting", model.megabytes)
        partial = Path(f"{path}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        command = [sys.executable, "-P", "-m", "rag_chat.models.conversion", model.task, source, str(partial)]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode:
            cause = result.stderr.strip().rpartition("\n")[2] if result.returncode == 1 else "the system stopped it"
            raise ModelError(
                f"{model.name} could not be prepared ({cause}). Free some memory and disk space, then try again."
            )
        partial.rename(path)


def _fetch(model: BuiltIn, report: Callable[[float], None]) -> str:
    from huggingface_hub import snapshot_download
    from tqdm import tqdm

    class Progress(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            kwargs.pop("name", None)
            super().__init__(*args, **kwargs | {"file": io.StringIO(), "disable": False})

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            if self.unit == "B":
                report(self.n)

    return snapshot_download(model.name, revision=model.revision, allow_patterns=MODEL_FILES, tqdm_class=Progress)
