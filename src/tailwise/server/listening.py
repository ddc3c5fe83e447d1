"""Run an app under uvicorn, with limits on its connections and no user's text in its log."""

from __future__ import annotations

import asyncio
import gc
import logging
import socket
import sys
import traceback
from typing import Any, cast

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

from tailwise.errors import TailwiseError

MAX_CONNECTIONS = 500
#: The time to send a request and be answered, and the time for that once the server is stopped.
REQUEST_SECONDS, SHUTDOWN_SECONDS = 60, 5


class _Connection(H11Protocol):
    """A connection with a time limit, which closes the stalest one if there are too many.

    By itself, uvicorn would wait for ever for any number of slow clients. This builds on its h11
    parser, which limits the size of a request's head, as its httptools parser does not.
    """

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._timer = self.loop.call_later(REQUEST_SECONDS, transport.abort)
        if len(self.connections) > MAX_CONNECTIONS:
            connections = cast(set[_Connection], self.connections)
            stalest = min(connections, key=lambda each: each._timer.when())
            connections.remove(stalest)
            stalest.transport.abort()

    def on_response_complete(self) -> None:
        self._timer.cancel()
        self._timer = self.loop.call_later(REQUEST_SECONDS, self.transport.abort)
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0].rstrip(".")
        raise TailwiseError(f"Cannot listen on port {port} of {host}: {cause}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    # A request releases the GIL in each kernel, and by default may wait 5 ms to get it back.
    sys.setswitchinterval(0.0002)
    gc.freeze()  # Otherwise each full collection would scan the models and pause all requests.
    config = uvicorn.Config(
        app,
        loop="asyncio",
        http=_Connection,
        ws="none",
        lifespan="off",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        limit_concurrency=2 * MAX_CONNECTIONS,  # This counts requests whose clients have left, too.
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    logging.getLogger("uvicorn.error").addFilter(_without_users_text)
    uvicorn.Server(config).run([listener])


def _without_users_text(record: logging.LogRecord) -> bool:
    """Log an exception's place and type, but not its message, which may quote a request."""
    kind, _, frames = record.exc_info or (None, None, None)
    if kind:
        record.exc_text = "".join([*traceback.format_tb(frames), kind.__name__])
        record.exc_info = None
    return kind is not asyncio.CancelledError  # A request that was cut off by the shutdown.
