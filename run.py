"""Sets up .venv if it needs it, then starts the app or runs the tests.

python run.py             start the web app
python run.py test        run the tests; further arguments go to pytest
python run.py COMMAND     any other rag-chat command
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = str(VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
PIP = [PYTHON, "-m", "pip", "--disable-pip-version-check"]
TORCH_CPU_WHEELS = "https://download.pytorch.org/whl/cpu"


def install(part: str, *arguments: str) -> None:
    """Skipped when nothing has changed since the last time, so that later starts need no network."""
    wanted = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml")))
    marker = VENV / f"installed-{part}"
    if marker.exists() and marker.read_text() == wanted.hexdigest():
        return
    print(f"Installing the {part} into {VENV}. This takes a few minutes, once.", file=sys.stderr)
    if not Path(PYTHON).exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    if part == "app":
        prefer_cpu_torch()
    command = [*PIP, "install", "--quiet", "--no-compile", "-r", "requirements.txt", *arguments]
    if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
        sys.exit("The packages could not be installed. Check the connection and the free disk space, then try again.")
    # Compiling is half of the work, and pip would do it on one core.
    subprocess.run([PYTHON, "-m", "compileall", "-qq", "-j0", str(VENV), str(ROOT / "rag_chat")], capture_output=True)
    marker.write_text(wanted.hexdigest())


def prefer_cpu_torch() -> None:
    """PyPI's torch for Linux brings several GB of CUDA. If this fails, or pip has its own sources, that one is used."""
    sources = subprocess.run([*PIP, "config", "list"], capture_output=True, text=True).stdout
    if sys.platform != "linux" or shutil.which("nvidia-smi") or "index-url" in sources or "find-links" in sources:
        return
    torch = next(line for line in (ROOT / "requirements.txt").read_text().splitlines() if line.startswith("torch=="))
    options = ["--no-deps", "--retries", "0", "--index-url", TORCH_CPU_WHEELS]
    subprocess.run([*PIP, "install", *options, torch], capture_output=True)


def install_browser() -> None:
    if shutil.which("chromium"):
        return
    if shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.call(["apt-get", "update", "-qq"])
        subprocess.call(["apt-get", "install", "-y", "-qq", "chromium"], stdout=subprocess.DEVNULL)
    if not shutil.which("chromium"):
        subprocess.check_call([PYTHON, "-m", "playwright", "install", "chromium"])


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is what an older Python meets first
        sys.exit("RAG Chat needs Python 3.11 or newer.")
    install("app")
    if arguments[:1] != ["test"]:
        return subprocess.call([PYTHON, "-m", "rag_chat", *arguments])
    install("tests", "-e", ".[dev]")
    install_browser()
    return subprocess.call([PYTHON, "-m", "pytest", *(arguments[1:] or ["-n2"])], cwd=ROOT)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
