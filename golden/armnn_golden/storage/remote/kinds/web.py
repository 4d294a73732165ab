"""A remote that any web server serves. It can only be read."""

import base64
import errno
import posixpath
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

import aiohttp
from fsspec.implementations.http import HTTPFileSystem
from yarl import URL

from armnn_golden.storage.remote.kinds.address import Address
from armnn_golden.storage.remote.kinds.backend import Advance, Backend, fsspec_callback
from armnn_golden.storage.remote.kinds.retry import may_pass, retrying

# No limit on the whole, which a large file on a slow line would reach.
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=30, sock_read=60)


class _Web:
    def __init__(self, address: Address) -> None:
        self._address, self._root = address, str(address)
        self._files = HTTPFileSystem(
            skip_instance_cache=True,
            simple_links=False,
            # The environment gives the proxy, and ~/.netrc a login if the URL has none.
            client_kwargs={"timeout": _TIMEOUT, "trust_env": True, "middlewares": [self._log_in]},
            params=parse_qsl(address.query, keep_blank_values=True),
        )

    async def _log_in(self, request: Any, send: Any) -> Any:
        """The login stays out of URLs, which libraries log, and does not follow a redirect elsewhere."""
        user, password = self._address.user, self._address.password
        if (user or password) and request.url.origin() == URL(self._root).origin():
            login = base64.b64encode(f"{user}:{password}".encode()).decode()
            request.headers["Authorization"] = f"Basic {login}"
        return await send(request)

    def sizes(self, folder: str) -> dict[str, int | None]:
        """From the links of the folder's page, if the server makes one."""
        url = f"{self._root}/{folder}/"
        try:
            links = retrying(lambda: self._files.ls(url, detail=False), url)
        except aiohttp.ClientResponseError as error:
            if may_pass(error):
                raise
            # Servers refuse a listing with all kinds of status. A bad login shows at the first file.
            return {}
        return {unquote(posixpath.basename(link)): None for link in links}

    def get(self, name: str, destination: Path, advance: Advance) -> None:
        url = f"{self._root}/{quote(name)}"

        def download() -> None:
            with destination.open("wb") as file:
                self._files.get_file(url, file, callback=fsspec_callback(advance))

        retrying(download, url)

    def put(self, source: Path, name: str, advance: Advance, *, replace: bool) -> None:
        raise OSError(errno.EROFS, name)

    def delete(self, name: str) -> None:
        raise OSError(errno.EROFS, name)

    def close(self) -> None:
        """fsspec ends its session when it is collected."""


def connect(address: Address) -> Backend:
    return _Web(address)
