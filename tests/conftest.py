import models
import pytest
from harness import Server

import tileplan


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """No test may reach the real Hugging Face Hub."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.fixture(scope="session")
def server():
    """Has no GPU, and so no default device."""
    with Server() as running:
        yield running


@pytest.fixture
def client(server, monkeypatch):
    """The default client, of the live server, planning for an MI300X."""
    monkeypatch.setenv("TILEPLAN_SERVER", server.address)
    monkeypatch.setenv("TILEPLAN_DEVICE", "mi300x")
    return tileplan.default_client()


@pytest.fixture
def no_server(tmp_path):
    """The default client, of an address where nothing listens."""
    tileplan.set_default_client(tileplan.Client(f"unix:{tmp_path}/s", retry_s=0))
    yield tileplan.default_client()
    tileplan.set_default_client(None)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A Hugging Face cache that holds two models."""
    for name, model in [
        ("deepseek-ai--DeepSeek-V3", "deepseek-v3"),
        ("Qwen--Qwen3-235B-A22B-FP8", "qwen3-235b-fp8"),
    ]:
        repository = tmp_path / f"hub/models--{name}"
        for folder in ("refs", "snapshots/older"):
            (repository / folder).mkdir(parents=True)
        (repository / "refs/main").write_text("e815299")
        (repository / "snapshots/e815299").symlink_to(models.FOLDER / model)
    monkeypatch.setenv("HF_HUB_CACHE", str(repository.parent))
