from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest

from wildpoint.cli.main import main
from wildpoint.recordings.times import DAY_MS


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(autouse=True, scope="session")
def _own_data_folder(tmp_path_factory):
    """A command with no --db must not find the developer's own recording, or add a login entry."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        yield
    for ledger in tmp_path_factory.getbasetemp().rglob("study.json"):
        ledger.unlink()  # which ends any process that still has a request for a test's server


@pytest.fixture
def cli(capsys):
    """Run a command as a user would type it. An unexpected exception fails the test."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Outcome(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def days():
    """Makes a simulated recording for each day: attentive, so that few movements suffice."""
    # Here, since the tests under Wine have no pandas.
    from wildpoint.simulation.people import FIRST_MORNING_MS, Person, simulate_use

    def make(numbers, name="p", widths_px=(14, 18, 24, 32, 48), **traits):
        person = replace(Person(name, deliberate_share=0.8), **traits)
        return [
            simulate_use(
                person,
                np.random.default_rng(day),
                per_hour=45,
                widths_px=widths_px,
                start_ms=FIRST_MORNING_MS + day * DAY_MS,
            ).recording
            for day in numbers
        ]

    return make
