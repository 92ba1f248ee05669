import secrets
from contextlib import closing

import pytest

from tests.builders import Script, stored
from tests.study.killing import contents
from tests.study.serving import Server
from wildpoint.agent import membership
from wildpoint.agent.files import AgentFiles
from wildpoint.recordings.store.database import Store
from wildpoint.study import invitation
from wildpoint.study.client.connection import Connection
from wildpoint.study.client.ledger import Ledger

T0 = 1.7e12


def strokes(n, start_ms=T0, participant="me", label="1"):
    """A stroke and a click on a target every two seconds."""
    script = Script(start_ms)
    for i in range(n):
        script.stroke(400 * (-1) ** i).click(20).wait(1420)
    return script.recording(participant, label)


class Person:
    """One computer of a participant, with a code that no other test has."""

    def __init__(self, server, db, code=None):
        self.server, self.db, self.code = server, db, code or f"P{secrets.token_hex(4)}"

    def record(self, *recordings):
        stored(self.db, *recordings)
        return self

    def note(self, *notes, session=1):
        with Store(self.db) as store:
            store.add_notes(session, notes)

    def join(self, include_past=True, **options):
        self.joined = self.server.join(self.code, self.db, include_past=include_past, **options)
        return self

    def upload(self):
        return membership.upload(self.db)

    def own(self):
        return contents(self.db)

    def on_server(self):
        return contents(self.server.db, self.code)

    def times_on_server(self):
        return sorted(t for events, _ in self.on_server().values() for t in events.t_ms)

    def link(self):
        return Ledger(AgentFiles(self.db).folder).links()[-1]

    def connect(self):
        return closing(Connection(invitation.decode(self.link().invitation)))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared: tests must leave it running, with its terms as they are."""
    with Server(tmp_path_factory.mktemp("server") / "study.db") as running:
        yield running


@pytest.fixture
def own_server(tmp_path):
    with Server(tmp_path / "study.db") as running:
        yield running


@pytest.fixture
def person(server, tmp_path):
    return Person(server, tmp_path / "own.db")
