"""Accepting connections, with limits on their number and on how long they may stay silent."""

import asyncio
import socket
import sys
from collections import Counter
from contextlib import suppress
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

from wildpoint.errors import WildpointError

IDLE_S = 60  # a busy client can take many seconds to make its next request
_MAX_CONNECTIONS = 1000  # each takes a quarter of a megabyte


class Listener(socket.socket):
    """A listening socket. When it is full, the address with most connections loses its oldest.

    A limit per address would instead shut out a study that is behind one proxy or gateway.
    """

    def __init__(self, bound: socket.socket, most: int) -> None:
        super().__init__(fileno=bound.detach())
        self._most = most
        self._hosts: dict[socket.socket, str] = {}

    def accept(self) -> tuple[socket.socket, Any]:
        self._hosts = {one: host for one, host in self._hosts.items() if one.fileno() != -1}
        if len(self._hosts) >= self._most:
            [(greediest, _)] = Counter(self._hosts.values()).most_common(1)
            oldest = next(one for one, host in self._hosts.items() if host == greediest)
            with suppress(OSError):
                oldest.shutdown(socket.SHUT_RDWR)
            raise BlockingIOError  # the loop closes that one, and asks again
        connection, address = super().accept()
        self._hosts[connection] = address[0]
        return connection, address


class Impatient(H11Protocol):
    """Uvicorn's HTTP protocol, but it drops a connection whose request never finishes."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # asyncio leaves this out for a socket made by `create_server`, at 40 ms an answer.
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._await_request()

    def on_response_complete(self) -> None:
        self._deadline.cancel()
        if not self.transport.is_closing():
            self._await_request()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        super().connection_lost(exc)

    def _await_request(self) -> None:
        self._deadline = self.loop.call_later(IDLE_S, self._drop_if_still_at, self.cycle)

    def _drop_if_still_at(self, cycle: object) -> None:
        if self.cycle is cycle:
            self.transport.abort()


def listen(host: str, port: int) -> Listener:
    """Open the server's port. An empty host means every address, IPv6 included."""
    both = not host and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both or ":" in host else socket.AF_INET
    try:
        bound = socket.create_server((host, port), family=family, backlog=2048, dualstack_ipv6=both)
    except (OSError, OverflowError) as error:
        why = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise WildpointError(
            f"Cannot listen on port {port}: {why}. Choose another --port or --host."
        ) from None
    return Listener(bound, _allowed_files(2 * _MAX_CONNECTIONS) // 2)  # the rest are the store's


def _allowed_files(wanted: int) -> int:
    """Raise the limit on open files towards `wanted`, and return how many are allowed."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if hard != resource.RLIM_INFINITY:
            wanted = min(wanted, hard)
        if soft != resource.RLIM_INFINITY and soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return wanted
