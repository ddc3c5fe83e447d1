"""Read request bodies within a memory limit, and answer them on worker threads."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from functools import partial

from fastapi import HTTPException, Request, Response

#: The size in bytes above which a body is large, and how many large ones are read at once.
LARGE_BODY, LARGE_AT_ONCE = 16_000, 16


class Workers:
    """Gives each URL path one thread for small bodies and one for large ones.

    A request therefore waits only for requests like itself, and not for a slower model or
    operation.
    """

    def __init__(self, max_body: int) -> None:
        self._max_body = max_body
        self._large = asyncio.Semaphore(LARGE_AT_ONCE)
        self._threads: dict[tuple[str, bool], ThreadPoolExecutor]
        self._threads = defaultdict(partial(ThreadPoolExecutor, 1))

    async def run(
        self, request: Request, media_type: str, answer: Callable[[bytes], Response]
    ) -> Response:
        """Read the request's body, which must have this media type, and pass it to `answer`."""
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != media_type:
            raise HTTPException(415, f"The Content-Type must be {media_type}.")
        self._check_size(int(request.headers.get("content-length", 0)))
        async with AsyncExitStack() as stack:
            body, is_large = bytearray(), False
            async for chunk in request.stream():
                body += chunk
                self._check_size(len(body))
                if len(body) > LARGE_BODY and not is_large:
                    is_large = True
                    await stack.enter_async_context(self._large)
            thread = self._threads[request.scope["path"], is_large]
            return await asyncio.wrap_future(thread.submit(lambda: answer(bytes(body))))

    def _check_size(self, n_bytes: int) -> None:
        if n_bytes > self._max_body:
            raise HTTPException(413, f"The body may have at most {self._max_body:,} bytes.")
