"""A remote in an S3 bucket. The keys and the endpoint come from the user's AWS set-up."""

import posixpath
from http import HTTPStatus
from pathlib import Path

from s3fs import S3FileSystem

from armnn_golden.storage.remote.kinds.address import Address
from armnn_golden.storage.remote.kinds.backend import Advance, Backend, fsspec_callback
from armnn_golden.storage.remote.kinds.causes import http_status

_NAME_IS_TAKEN = (HTTPStatus.PRECONDITION_FAILED, HTTPStatus.CONFLICT)
_PART_BYTES = 16 << 20


class _S3:
    def __init__(self, address: Address) -> None:
        self._root = f"{address.host}{address.path}"
        # One part at a time, so that memory does not grow with the file.
        self._files = S3FileSystem(skip_instance_cache=True, use_listings_cache=False, max_concurrency=1)

    def sizes(self, folder: str) -> dict[str, int | None]:
        found = self._files.ls(f"{self._root}/{folder}", detail=True)
        return {posixpath.basename(each["name"]): each["size"] for each in found}

    def get(self, name: str, destination: Path, advance: Advance) -> None:
        self._files.get_file(f"{self._root}/{name}", str(destination), callback=fsspec_callback(advance))

    def put(self, source: Path, name: str, advance: Advance, *, replace: bool) -> None:
        """S3 has no rename, and needs none: an object appears when its upload is complete."""
        try:
            self._files.put_file(
                str(source),
                f"{self._root}/{name}",
                callback=fsspec_callback(advance),
                chunksize=_PART_BYTES,
                # That is If-None-Match: *.
                mode="overwrite" if replace else "create",
            )
        except OSError as error:
            if not replace and http_status(error) in _NAME_IS_TAKEN:
                raise FileExistsError(name) from None
            raise

    def delete(self, name: str) -> None:
        self._files.rm_file(f"{self._root}/{name}")

    def close(self) -> None:
        """s3fs ends its session when it is collected."""


def connect(address: Address) -> Backend:
    return _S3(address)
