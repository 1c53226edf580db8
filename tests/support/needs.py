"""What some tests need from outside the project. Missing parts skip a test, except in CI."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
CORPUS = SHARED / "corpus"
REST_SAMPLES = SHARED / "rest-samples"


def require(present, what):
    if present:
        return
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing, and CI must run this test")
    pytest.skip(f"needs {what}")


def corpus_files():
    """Every workbook and data source of the corpus. Empty where it is absent."""
    return sorted(p for p in CORPUS.rglob("*") if p.suffix in {".twb", ".twbx", ".tds", ".tdsx"})


def corpus_file(name):
    require(CORPUS.is_dir(), "../shared/corpus")
    return next(path for path in corpus_files() if path.name == name)
