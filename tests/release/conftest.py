import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from handrail.cli.main import handrail
from handrail.release import build as building
from handrail.release.runtime import build_runtime
from handrail.release.store import Runtime, Store
from handrail.testing import Home
from support.installing import AWKWARD_NAME, move_in


@pytest.fixture(scope="session")
def runtime(tmp_path_factory):
    return build_runtime(Store(tmp_path_factory.mktemp("store")))


@pytest.fixture
def home(tmp_path, runtime, monkeypatch):
    """A home with an awkward name. It shares one runtime, which no build hashes again."""

    def shared_runtime(store):
        if not (store.path / "runtimes").exists():
            (store.path / "runtimes").symlink_to(runtime.path.parent)
        return Runtime(store.path / "runtimes" / runtime.path.name)

    monkeypatch.setattr(building, "build_runtime", shared_runtime)
    monkeypatch.setattr(Runtime, "damage", lambda _: [])
    with Home(tmp_path / AWKWARD_NAME) as throwaway:
        monkeypatch.setenv("HOME", str(throwaway.path))
        monkeypatch.chdir(throwaway.project)
        yield throwaway


@pytest.fixture
def fast(monkeypatch):
    """Without the steps that start an interpreter or wait for the disk. Other tests cover them."""
    monkeypatch.setattr(building, "_self_test", lambda *_: None)
    monkeypatch.setattr("handrail.cli.setup._prove_refusal", lambda *_: None)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr("handrail.release.trees.flush", lambda *_, **__: None)


@pytest.fixture
def lived_in(home):
    return move_in(home)


@pytest.fixture
def run(home):
    """Runs a command in this process, checks its exit code, and returns what it printed."""

    def run(*arguments, code=0, stdin=None):
        result = CliRunner().invoke(
            handrail, list(map(str, arguments)), input=stdin, catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return result.output

    return run


@pytest.fixture
def source(home):
    """Writes a file of the source tree."""
    return lambda name, text: home.put(home.places.source / name, text)


@pytest.fixture
def current(home):
    return Path(home.places.data, "current")
