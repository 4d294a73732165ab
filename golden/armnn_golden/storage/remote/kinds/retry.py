"""Repeats a request to a web server after a failure that may pass."""

import asyncio
import errno
import random
import time
from collections.abc import Callable
from datetime import timezone
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import TypeVar

import aiohttp

from armnn_golden.messages import say
from armnn_golden.storage.remote.kinds.causes import http_status

Answer = TypeVar("Answer")

_PAUSE_SECONDS = (1, 2, 4, 8)
_LONGEST_PAUSE_SECONDS = 60
_BUSY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_BROKEN_OFF = (aiohttp.ClientPayloadError, aiohttp.ServerDisconnectedError, asyncio.TimeoutError)
_RESET = (errno.ECONNRESET, errno.ECONNABORTED, errno.EPIPE)


def retrying(request: Callable[[], Answer], where: str) -> Answer:
    """`request` includes reading the body, since a connection can break at any byte."""
    for pause in _PAUSE_SECONDS:
        try:
            return request()
        except Exception as error:
            if not may_pass(error):
                raise
            asked = _retry_after(error)
            if asked > _LONGEST_PAUSE_SECONDS:
                say(f"{where}: the server asks for a pause of {asked:,.0f} s; run this again after that")
                raise
            # At random, so that the jobs of one pipeline do not all come back together.
            seconds = max(asked, random.uniform(pause / 2, pause))
            say(f"{where}: {http_status(error) or 'no whole answer'}; trying again in {seconds:.1f} s")
        time.sleep(seconds)
    return request()


def may_pass(error: Exception) -> bool:
    if status := http_status(error):
        return status in _BUSY or (status >= 500 and status != HTTPStatus.NOT_IMPLEMENTED)
    if isinstance(error, aiohttp.ClientConnectorError):
        # asyncio gives no errno for a connection that is closed during the TLS handshake.
        return isinstance(error.os_error, ConnectionResetError)
    return isinstance(error, _BROKEN_OFF) or (isinstance(error, OSError) and error.errno in _RESET)


def _retry_after(error: Exception) -> float:
    """In seconds, of which the header gives the number or the end. 0 if it is absent or unreadable."""
    headers = getattr(error, "headers", None) or {}
    value = headers.get("Retry-After", "").strip()
    if value.isdecimal():
        return float(value)
    try:
        end = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return 0
    return end.replace(tzinfo=end.tzinfo or timezone.utc).timestamp() - time.time()
