import pytest

from tests.text.support import use_stand_in


def pytest_collection_modifyitems(items):
    """Start with the files that run workflows, so that no worker ends alone on a slow one."""
    slow = {item.path for item in items if item.get_closest_marker("workflow")}
    items.sort(key=lambda item: item.path not in slow)


@pytest.fixture
def stand_in(monkeypatch):
    """Encoders are loaded by the stand-in for sentence-transformers."""
    return use_stand_in(monkeypatch)
