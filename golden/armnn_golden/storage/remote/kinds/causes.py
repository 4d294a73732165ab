"""Says why a transfer failed, from an error's codes alone.

The text of a library's error is never shown: it repeats URLs, headers and keys, in spellings that no filter
could foresee.
"""

import os
import socket
import ssl
from collections.abc import Iterator
from http.client import responses

_LOGIN = "check your credentials"
_BY_CLASS = {
    "NoCredentialsError": "no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE",
    "PartialCredentialsError": "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    "ProfileNotFound": "your AWS configuration lacks the profile that AWS_PROFILE names",
    "ParamValidationError": "the name of the bucket is not valid",
    **dict.fromkeys(("TimeoutError", "FSTimeoutError"), "the server does not answer"),
    **dict.fromkeys(
        ("ClientPayloadError", "ServerDisconnectedError", "SSHException", "SFTPError", "EOFError"),
        "the connection broke off; run this again",
    ),
}


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def http_status(error: BaseException) -> int | None:
    """As aiohttp or botocore holds it."""
    for each in _chain(error):
        status, response = getattr(each, "status", None), getattr(each, "response", None)
        if isinstance(response, dict):
            status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        if isinstance(status, int) and status >= 400:
            return status
    return None


def cause(error: BaseException) -> str:
    if status := http_status(error):
        answer = f"the server answered {status} {responses.get(status, '')}".strip()
        remedy = {401: _LOGIN, 403: _LOGIN, 404: "check that the bucket exists"}.get(status)
        return f"{answer}; {remedy}" if remedy else answer
    for each in _chain(error):
        if isinstance(each, ssl.SSLCertVerificationError):
            return "the server's certificate is not trusted; SSL_CERT_FILE can name your own authority's"
        if isinstance(each, ssl.SSLError):
            return "TLS failed; check that the server speaks https"
        if isinstance(each, socket.gaierror):
            return "the host's name is not known"
    for each in _chain(error):
        if known := next((_BY_CLASS[k.__name__] for k in type(each).__mro__ if k.__name__ in _BY_CLASS), ""):
            return known
        if isinstance(each, OSError) and each.errno:
            return os.strerror(each.errno)
    return "the server refused, and may be full" if type(error) is OSError else type(error).__name__
