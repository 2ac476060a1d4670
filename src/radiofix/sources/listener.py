"""Taking the posts of HTTP sources with no server running, at the address that the server would have."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from radiofix.core.errors import InputError
from radiofix.sources.config import HttpSource
from radiofix.sources.payloads import MAX_MESSAGE_BYTES, decoder_for
from radiofix.sources.recording import Recording

PATH = "/api/v1/sources/{name}"


class _Server(uvicorn.Server):
    capture_signals = contextlib.nullcontext  # type: ignore[assignment]  # Ctrl-C is the recording's


@dataclass(frozen=True)
class Listener:
    """`admits` judges a request's Authorization header."""

    host: str
    port: int
    admits: Callable[[str], bool]
    tls_cert: Path | None = None
    tls_key: Path | None = None

    @contextlib.asynccontextmanager
    async def feeding(self, recording: Recording) -> AsyncIterator[None]:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            bound = socket.create_server((self.host, self.port), family=family)
        except OSError as error:
            raise InputError(
                f"Cannot listen on {self.host}:{self.port}: {error.strerror}. "
                "Stop the server if it is running, or give --listen HOST:PORT."
            ) from None
        settings = uvicorn.Config(
            self._app(recording),
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=1,
            ssl_certfile=self.tls_cert,
            ssl_keyfile=self.tls_key,
        )
        server = _Server(settings)
        serving = asyncio.create_task(server.serve([bound]))
        try:
            yield
        finally:
            server.should_exit = True
            await serving

    def _app(self, recording: Recording) -> Starlette:
        decoders = {
            each.name: decoder_for(each) for each in recording.sources if isinstance(each, HttpSource)
        }

        async def post(request: Request) -> Response:
            name = request.path_params["name"]
            if not self.admits(request.headers.get("authorization", "")):
                return Response(status_code=401, headers={"WWW-Authenticate": 'Basic realm="radiofix"'})
            if name not in decoders:
                return Response(status_code=404)
            body = bytearray()
            async for data in request.stream():
                body += data
                if len(body) > MAX_MESSAGE_BYTES:
                    return Response(status_code=413)
            decoded = decoders[name](bytes(body), request.path_params.get("path", ""), "")
            recording.states[name].count(decoded)
            if len(decoded.batch):
                recording.take(name, decoded.batch)
            errors = [decoded.error] if decoded.error else []
            return JSONResponse(
                {"accepted": len(decoded.batch), "rejected": decoded.malformed, "errors": errors}
            )

        return Starlette(
            routes=[Route(path, post, methods=["POST"]) for path in (PATH, PATH + "/{path:path}")],
            exception_handlers={ClientDisconnect: lambda *_: Response(status_code=400)},
        )
