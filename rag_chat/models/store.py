"""Downloads and converts the built-in models once. After that, nothing here touches the network."""

import math
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock

from rag_chat.core.errors import ModelError
from rag_chat.models.catalog import BuiltIn
from rag_chat.models.download import MODEL_FILES, download, downloaded

CONVERSION_FORMAT = 2  # raise it when the graphs change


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
        self._active: dict[str, Download] = {}

    def status(self, model: BuiltIn) -> Download:
        if self._path(model).exists():
            return Download(model, "ready", model.megabytes)
        return self._active.get(model.name, Download(model, "waiting"))

    def active(self) -> list[Download]:
        return list(self._active.values())

    def ensure(self, model: BuiltIn) -> Path:
        """The folder of the converted model. It appears in one step, so a half-made model is never used."""
        path = self._path(model)
        if path.exists():
            return path
        self._active.setdefault(model.name, Download(model, "waiting"))  # another process may be fetching it
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{path}.lock"):
                if not path.exists():
                    self._convert(model, self._download(model), path)
        except OSError as error:
            raise ModelError(f"{model.name} could not be saved in {self._folder}: {error.strerror}.") from error
        finally:
            self._active.pop(model.name, None)
        return path

    def original(self, model: BuiltIn) -> Path:
        """The folder of its weights as they were published, for a GPU and for training."""
        return downloaded(model.name, model.revision) or download(model.name, MODEL_FILES, model.revision)

    def fetch(self, name: str) -> Path:
        """Any chat model from the hub, which is used as it is."""

        def report(done: float, total: float) -> None:
            model = BuiltIn("Writing", name, "main", "chat", math.ceil(max(done, total) / 1e6))
            self._active[name] = Download(model, "downloading", done / 1e6)

        try:
            return download(name, MODEL_FILES, report=report)
        finally:
            self._active.pop(name, None)

    def _path(self, model: BuiltIn) -> Path:
        return self._folder / f"{model.name.replace('/', '--')}-{model.revision[:8]}"

    def _download(self, model: BuiltIn) -> Path:
        def report(done: float, total: float) -> None:
            self._active[model.name] = Download(model, "downloading", min(done / 1e6, model.megabytes))

        report(0, 0)
        return download(model.name, MODEL_FILES, model.revision, report)

    def _convert(self, model: BuiltIn, source: Path, path: Path) -> None:
        self._active[model.name] = Download(model, "converting", model.megabytes)
        partial = Path(f"{path}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        command = [sys.executable, "-P", "-m", "rag_chat.models.conversion", model.task, str(source), str(partial)]
        with FileLock(self._folder / "converting.lock"):  # one at a time, to bound the memory
            result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode:
            shutil.rmtree(partial, ignore_errors=True)
            cause = result.stderr.strip().rpartition("\n")[2] if result.returncode == 1 else "the system stopped it"
            raise ModelError(
                f"{model.name} could not be prepared ({cause}). Free some memory and disk space, then try again. "
                f"If that does not help, delete {source.parents[1]}, and it will be downloaded again."
            )
        partial.rename(path)
