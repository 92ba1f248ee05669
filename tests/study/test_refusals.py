"""Each refusal says why, and stores nothing."""

import base64
import http.client
import ipaddress
import math
import ssl
import textwrap
import zlib
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import wildpoint
from tests.study.conftest import T0, Person, strokes
from wildpoint.errors import WildpointError
from wildpoint.recordings.store import chunks
from wildpoint.study import invitation, protocol
from wildpoint.study.client.connection import Connection
from wildpoint.study.pieces import Piece, write_piece
from wildpoint.study.protocol import Cursor, Refusal
from wildpoint.study.server import rates

EVENTS = strokes(1).events


def message(code, **changes):
    session, events, notes = strokes(1, participant=code)
    session = session._replace(has_calendar=True)
    piece = write_piece(Piece("a" * 32, session, events, notes, Cursor(), (1, "0f")))
    return {"pieces": [piece | changes]}


def packed(**columns):
    with np.errstate(all="ignore"):
        return {"events": base64.b64encode(chunks.pack(replace(EVENTS, **columns))).decode()}


def test_an_invitation_survives_e_mail_and_a_damaged_one_says_so():
    sent = invitation.Invitation("https://study.example.org:8443/a", "ab" * 32, True, "cd" * 16)
    word = invitation.encode(sent)
    wrapped = "\r\n> ".join(textwrap.wrap(word, 30))
    for pasted in (f' "{word}". ', f"Run wildpoint join {wrapped}. Thanks", word.upper()):
        assert invitation.decode(pasted) == sent
    for length in range(3, len(word)):
        with pytest.raises(WildpointError, match="cut short"):
            invitation.decode(word[:length])
    with pytest.raises(WildpointError, match="damaged"):
        invitation.decode(word[:20] + "ab"[word[20] == "a"] + word[21:])
    with pytest.raises(WildpointError, match="not an invitation"):
        invitation.decode("P01")


def test_wrong_reused_and_revoked_invitations(person, server, tmp_path, cli):
    word, unused = server.invite(person.code), server.invite(person.code)
    wrong = invitation.encode(replace(invitation.decode(word), secret="0" * 32))
    assert "does not know this invitation" in cli("join", wrong, "--yes", "--db", person.db).err
    assert cli("join", word, "--yes", "--db", person.db).code == 0
    assert "already been used" in cli("join", word, "--yes", "--db", tmp_path / "b.db").err
    assert "already in" in cli("join", server.invite("Q"), "--yes", "--db", person.db).err
    assert "Revoked 2 " in cli("revoke", person.code, "--db", server.db).err
    assert "revoked" in cli("join", unused, "--yes", "--db", tmp_path / "b.db").err
    assert "revoked" in cli("upload", "--db", person.db).err
    assert "revoked" in cli("invitations", "--db", server.db).out
    assert wildpoint.membership(tmp_path / "b.db") is None


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["invite", "=P1", "--url", "https://127.0.0.1"], "A code is"),
        (["invite", "P1", "--url", "http://127.0.0.1"], "https://"),
        (["invite", "P1", "--url", "https://127.0.0.1:port"], "https://"),
        (["members"], "no such database"),
        (["terms", "--task-every", "-1"], "reminder"),
        (["serve", "--key", "key.pem"], "--cert"),
        (["leave"], "no study"),
    ],
)
def test_bad_commands_leave_no_file(cli, tmp_path, arguments, said):
    outcome = cli(*arguments, "--db", tmp_path / "study.db")
    assert outcome.code == 1 and said in outcome.err and list(tmp_path.iterdir()) == []


def test_nobody_writes_reads_or_erases_another_persons_data(person, tmp_path):
    other = Person(person.server, tmp_path / "other.db").join(include_past=False)
    token, own_token = other.link().token, person.join().link().token
    with other.connect() as server:
        server.call("upload", own_token, message(person.code))
        with pytest.raises(Refusal, match="does not continue"):  # the same request again
            server.call("upload", own_token, message(person.code))
        with pytest.raises(Refusal, match="another person's code"):
            server.call("upload", token, message(person.code))
        with pytest.raises(Refusal, match="before the consent"):
            server.call("upload", token, message(other.code))
        assert server.call("cursors", token, {"uids": ["a" * 32]}) == {"cursors": {}}
        server.call("forget", token, {"holes": [["a" * 32, 0, 2e12]]})
    assert person.on_server()["1"][0] == EVENTS and other.on_server() == {}


def test_malformed_and_oversized_bodies(person):
    def note(kind, **body):
        return {"notes": [[T0, T0, kind, body]]}

    malformed = [
        *(packed(t_ms=t) for t in (EVENTS.t_ms[::-1], EVENTS.t_ms * math.nan, EVENTS.t_ms - T0)),
        *(packed(x=EVENTS.x * factor) for factor in (math.inf, math.nan, 1e9)),
        packed(button_names=("", "left", "right", "middle", "=1")),
        {"events": base64.b64encode(zlib.compress(bytes(3 << 20))).decode()},
        *({"n": n} for n in (-1, 1.5, len(EVENTS) - 1, len(EVENTS) + 1)),
        *({"label": label} for label in ("=1+1", "<b>", "\x1b[2J", "\ud800", "", "x" * 201, 1)),
        *({"context": "lab"}, {"uid": "1"}, {"has_calendar": 1}, {"after": [0]}, {"events": "!"}),
        note("attribute", attribute="group", value="a"),
        note("annotation", label="dose", value="1"),
        *(note("target", box=box) for box in ([1], [0, 0, "a", 1], [0, 0, -1, 1], [0, 0, 1e30, 1])),
        *(note("setup", utc_offset_min=offset) for offset in (1e9, "1", None)),
        *(note("setup", simulated="yes"), note("trial"), note("task"), note("gap", reason=[])),
        *({"notes": [[a, b, "gap", {}]]} for a, b in ((T0, 0), (0, 1e300), ("0", 1))),
    ]
    good = protocol.pack_message(message(person.code))
    texts = (b"[]", b"{}", b"[" * 100_000, b'{"pieces": [null]}', b"\xff", b'{"pieces": NaN}')
    bodies = [protocol.pack_message(message(person.code, **changes)) for changes in malformed]
    bodies += [b"", b"text", good[:-5], good + b"x", *map(zlib.compress, texts)]
    oversized = [
        bytes(protocol.MAX_BODY_BYTES + 1),
        zlib.compress(b" " * (50 << 20)),
        protocol.pack_message(message(person.code, n=10**9)),
        protocol.pack_message(message(person.code, notes=[[T0, T0, "gap", {}]] * 2001)),
    ]
    token = person.join().link().token
    with person.connect() as server:
        for cases, why in (bodies, "malformed"), (oversized, "too large"):
            for body in cases:
                with pytest.raises(Refusal, match=why):
                    server.post("upload", token, body)
        assert person.on_server() == {}
        server.post("upload", token, good)
    assert person.on_server()["1"][0] == EVENTS


def test_a_flood_is_refused_and_others_at_that_address_go_on(own_server, tmp_path):
    flooder, other = (Person(own_server, tmp_path / f"{n}.db") for n in "ab")
    token = flooder.join().link().token
    with flooder.connect() as server:
        for action, secret in ("cursors", token), ("terms", "wrong"):
            for _ in range(2000):
                with pytest.raises(Refusal) as refused:
                    server.post(action, secret, b"")
                if refused.value.status == 429:
                    break
            assert "Too many" in str(refused.value)
    assert other.record(strokes(1)).join().upload().n_events == len(EVENTS)


def test_bodies_in_memory_and_bytes_in_a_day_are_bounded():
    gate = rates.Gate()
    with gate.admitting("a", 60 << 20, stores=True), pytest.raises(Refusal, match="busy"):
        gate.admitting("b", 60 << 20, stores=True).__enter__()
    with pytest.raises(Refusal, match="one day"):
        for _ in range(4):
            with gate.admitting("a", 60 << 20, stores=True):
                pass


def certificate(path, key, issuer=None):
    """For 127.0.0.1, with its key; or, given no issuer, an authority's."""
    ca, host = (x509.Name.from_rfc4514_string(f"CN={name}") for name in ("authority", "host"))
    now, pem = datetime.now(UTC), serialization.Encoding.PEM
    span = now - timedelta(1), now + timedelta(1)
    made = x509.CertificateBuilder(
        ca, host if issuer else ca, key.public_key(), x509.random_serial_number(), *span
    )
    signer, uses = issuer or key, [True, *[False] * 4, not issuer, *[False] * 3]
    for extension, critical in (
        (x509.BasicConstraints(not issuer, None), True),
        (x509.KeyUsage(*uses), True),
        (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
        (x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False),
        (x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False),
    ):
        made = made.add_extension(extension, critical)
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(made.sign(signer, hashes.SHA256()).public_bytes(pem) + private)
    return path


def test_a_changed_certificate_is_refused_and_a_renewed_one_is_not(
    own_server, tmp_path, monkeypatch
):
    authority, key, new_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(3))
    person = Person(own_server, tmp_path / "own.db").record(strokes(1)).join()
    own_server.kill()
    own_server.start("--cert", certificate(tmp_path / "served.pem", key, authority))
    assert "1 invitations pin another certificate" in own_server.said
    with monkeypatch.context() as patch, pytest.raises(WildpointError, match="not the one in"):
        patch.setattr(http.client.HTTPConnection, "send", lambda *_: pytest.fail("it was sent to"))
        person.upload()
    assert person.join().upload().n_events == len(EVENTS)

    same_key, other_key = (
        own_server.invite("R", cert=certificate(tmp_path / "before.pem", before, authority))
        for before in (key, new_key)
    )
    assert wildpoint.study_terms(same_key).code == "R"
    for word in other_key, own_server.invite("R", public_ca=True):
        with pytest.raises(WildpointError, match="not trusted"):
            wildpoint.study_terms(word)
        with monkeypatch.context() as patch:
            trusted = certificate(tmp_path / "authority.pem", authority)
            patch.setenv(ssl.get_default_verify_paths().openssl_cafile_env, str(trusted))
            assert wildpoint.study_terms(word).code == "R"


def test_an_unknown_request_and_a_second_server(server, cli):
    known = invitation.decode(server.invite("S"))
    with (
        closing(Connection(known)) as connection,
        pytest.raises(Refusal, match="not know this req"),
    ):
        connection.call("download", known.secret, {})
    assert "served already" in cli("serve", "--db", server.db, "--host", "127.0.0.1").err
