import gc
import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_collection_finish():
    """Or every full collection of garbage would visit all the tests and libraries."""
    gc.freeze()


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and reference values beside the checkout. CI must have it."""
    if not (SHARED / "data").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("../shared/data is absent")
    return SHARED


@pytest.fixture(scope="session")
def data(shared):
    return shared / "data"


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
