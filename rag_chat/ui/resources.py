"""Finds the files that lie at the top of a checkout, and inside the package in a wheel."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent

PAGES = ROOT / "pages"
DATA = ROOT / "data"
CONFIG = ROOT / ".streamlit" / "config.toml"
ASSETS = PACKAGE / "ui" / "assets"
