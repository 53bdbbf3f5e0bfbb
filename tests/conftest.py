import pytest
from harness import Server


@pytest.fixture(scope="session")
def server():
    """Has no GPU, and so no default device."""
    with Server() as running:
        yield running
