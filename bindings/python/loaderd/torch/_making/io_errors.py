"""Tells trouble with storage or the network, which may pass, from a bad sample."""

import errno
import socket
import time
import urllib.error
from collections.abc import Callable
from typing import TypeVar

from loaderd._errors import DataError, Error, StorageError

T = TypeVar("T")

PAUSES_SECONDS = (0.05, 0.25, 1.0)
# They say something of the file, and would say it again.
_LASTING = {
    errno.ENOENT,
    errno.ENOTDIR,
    errno.EISDIR,
    errno.EINVAL,
    errno.ENAMETOOLONG,
    errno.ELOOP,
}
# Of requests, urllib3, httpx, aiohttp and botocore, which share no base class.
_NETWORK_WORDS = ("Connect", "Timeout", "IncompleteRead", "ProtocolError", "ChunkedEncoding")
_TOO_MANY_REQUESTS = 429
_SERVER_ERROR = 500


def retrying(work: Callable[..., T], *arguments: object) -> T:
    for pause in PAUSES_SECONDS:
        try:
            return work(*arguments)
        except Exception as error:
            if not _may_pass(error):
                raise
        time.sleep(pause)
    return work(*arguments)


def is_bad_sample(error: Exception) -> bool:
    """Whether it would recur on every run. Nothing else may change the stream."""
    if isinstance(error, Error):
        return isinstance(error, DataError) and not isinstance(error, StorageError)
    return not isinstance(error, MemoryError | PermissionError) and not _may_pass(error)


def _may_pass(error: BaseException) -> bool:
    chain = [error]
    for each in chain:  # it may have been wrapped
        inner = each.__cause__ or each.__context__
        chain += [inner] if inner is not None and inner not in chain else []
    return any(map(_is_transient, chain))


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, StorageError):
        return True
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, urllib.error.HTTPError):
        status = error.code
    if isinstance(status, int):
        return status == _TOO_MANY_REQUESTS or status >= _SERVER_ERROR
    if isinstance(error, urllib.error.URLError | socket.gaierror):
        return True
    if isinstance(error, OSError) and error.errno is not None:
        return error.errno not in _LASTING and not isinstance(error, PermissionError)
    return any(word in kind.__name__ for kind in type(error).__mro__ for word in _NETWORK_WORDS)
