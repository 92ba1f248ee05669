"""The HTTPS server. Its loop only admits requests and reads bodies; one thread does the writing."""

import asyncio
import logging
import math
import socket
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse
from starlette.routing import Route

from wildpoint.errors import WildpointError
from wildpoint.recordings.store.database import Store
from wildpoint.study import protocol
from wildpoint.study.protocol import Refusal
from wildpoint.study.server import actions, enrolment, erasing, listening
from wildpoint.study.server.rates import Gate

_BODY_S = 120.0
_TEND_S = 1.0
_SITE_FILES = ("index.html", "style.css", "settings.js", "age.js", "task.js")
_T = TypeVar("_T")
_log = logging.getLogger("uvicorn.error")


class _Collector:
    def __init__(self, reader: Store) -> None:
        self._reader, self._gate = reader, Gate()
        self._thread = ThreadPoolExecutor(1)

    async def _in_thread(self, work: Callable[[], _T]) -> _T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    @asynccontextmanager
    async def lifespan(self, app: Starlette) -> AsyncIterator[None]:
        self._writer = await self._in_thread(partial(enrolment.open_study, self._reader.path))
        self._scrubber = erasing.Scrubber(self._writer)
        tending = asyncio.create_task(self._keep_tending())
        yield
        tending.cancel()
        await self._tend(stopping=True)
        await self._in_thread(self._writer.close)
        self._thread.shutdown()

    async def _keep_tending(self) -> None:
        while True:
            await asyncio.sleep(_TEND_S)
            await self._tend(stopping=False)

    async def _tend(self, stopping: bool) -> None:
        try:
            await self._in_thread(partial(self._scrubber.tend, stopping=stopping))
        except (WildpointError, OSError) as error:
            _log.error("Deleted data is not yet scrubbed from the file. %s", error)

    async def respond(self, request: Request) -> JSONResponse:
        try:
            return JSONResponse(await self._answer(request))
        except Refusal as error:
            refusal = error
        except (WildpointError, OSError) as error:
            _log.error("%s", error)
            refusal = Refusal(503, "The server cannot store anything just now. Try again later.")
        headers = {"Retry-After": str(math.ceil(refusal.retry_s))} if refusal.retry_s else None
        answer = {
            "refusal": str(refusal),
            "retry_s": refusal.retry_s,
            "error_code": refusal.error_code,
        }
        return JSONResponse(answer, refusal.status, headers)

    async def _answer(self, request: Request) -> dict[str, Any]:
        """Answer a request. Its body is read only for a known caller, within their limits."""
        action = request.path_params["action"]
        if action not in (*actions.ACTIONS, *actions.BY_INVITATION):
            raise Refusal(404, "The server does not know this request. Upgrade wildpoint on both.")
        secret = request.headers.get("authorization", "").removeprefix("Bearer ")
        try:
            member = actions.caller(self._reader, action, secret)
        except Refusal:
            self._gate.count_stranger(request.client.host if request.client else "")
            raise
        n_bytes = int(request.headers.get("content-length", protocol.MAX_BODY_BYTES))
        too_large = protocol.too_large(f"{protocol.MAX_BODY_BYTES >> 20} MiB")
        if n_bytes > protocol.MAX_BODY_BYTES:
            raise too_large
        stores = action in ("upload", "parcel")
        with self._gate.admitting((member.id, secret), n_bytes, stores=stores):
            body = bytearray()
            try:
                async with asyncio.timeout(_BODY_S):
                    async for part in request.stream():
                        body += part
                        if len(body) > n_bytes:
                            raise too_large
            except (TimeoutError, ClientDisconnect):
                raise Refusal(408, "The request did not arrive in time. Try again.") from None
            return await self._in_thread(
                partial(actions.perform, self._writer, action, secret, bytes(body))
            )


def site_files(folder: Path) -> dict[str, Path]:
    """Return the task site's files by their path in a URL. Nothing else in the folder is served."""
    if not all((folder / name).is_file() for name in _SITE_FILES):
        raise WildpointError(f"{folder}: holds no task site. Write it with `wildpoint web task`.")
    return {f"/{name}": folder / name for name in _SITE_FILES} | {"/": folder / _SITE_FILES[0]}


def serve_https(
    store: Store,
    listener: socket.socket,
    certificate: Path,
    key: Path | None,
    site: dict[str, Path],
) -> None:
    """Serve until SIGINT or SIGTERM. `site` holds the task site's files by their path."""

    async def page(request: Request) -> FileResponse:
        return FileResponse(
            site[request.scope["route"].path], headers={"Cache-Control": "no-cache"}
        )

    collector = _Collector(store)
    routes = [Route("/v1/{action}", collector.respond, methods=["POST"])]
    routes += [Route(path, page) for path in site]
    # A site on any host may call: a request is known by its secret, and never by a cookie.
    any_site = Middleware(
        CORSMiddleware, allow_origins=["*"], allow_methods=["POST"], allow_headers=["Authorization"]
    )
    config = uvicorn.Config(
        Starlette(routes=routes, middleware=[any_site], lifespan=collector.lifespan),
        ssl_certfile=certificate,
        ssl_keyfile=key,
        loop="asyncio",  # uvloop would not call the listener's `accept`
        http=listening.Impatient,
        timeout_keep_alive=listening.IDLE_S,
        ws="none",
        log_level="error",
        access_log=False,  # nothing keeps participants' addresses
        server_header=False,
        timeout_graceful_shutdown=10,
    )
    uvicorn.Server(config).run([listener])
