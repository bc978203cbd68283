"""One HTTP request, on a thread of its own, so that a dead connection cannot hold up a cancel."""

import queue
import socket
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from time import monotonic

from specviz.errors import first_line

_CONNECT_SECONDS = 20.0
_BLOCK_BYTES = 2**16
_MOST_WAITING = 512
"""This many blocks may wait for their reader. A server that sends more is made to wait."""


@dataclass(frozen=True)
class BodyPart:
    """A part of the answer's body. An empty one is its end."""

    data: bytes
    arrived: float


@dataclass(frozen=True)
class RequestFailure:
    status: int | None
    """None if no answer began."""
    said: bytes


class Exchange:
    def __init__(self, scheme: str, host: str) -> None:
        kind = HTTPSConnection if scheme == "https" else HTTPConnection
        self._http = kind(host, timeout=_CONNECT_SECONDS)
        self._socket: socket.socket | None = None
        self._over = False
        self.arrivals = queue.Queue[BodyPart | RequestFailure](_MOST_WAITING)

    def run(self, path: str, data: bytes | None, headers: dict[str, str]) -> None:
        status = None
        try:
            with closing(self._http) as http:
                http.connect()
                self._socket = http.sock
                if self._over:
                    return
                http.sock.settimeout(None)
                http.request("GET" if data is None else "POST", path, data, headers)
                with http.getresponse() as response:
                    status = response.status
                    if status != 200:
                        self._hand_over(RequestFailure(status, response.read(_BLOCK_BYTES)))
                        return
                    while not self._over and (block := response.read1(_BLOCK_BYTES)):
                        self._hand_over(BodyPart(block, monotonic()))
            self._hand_over(BodyPart(b"", monotonic()))
        except (OSError, HTTPException, ValueError) as error:
            reason = first_line(error) if isinstance(error, OSError) else "the answer was cut off or not HTTP"
            self._hand_over(RequestFailure(status, reason.encode()))

    def hang_up(self) -> None:
        """This is also how a server learns to stop."""
        self._over = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _hand_over(self, item: BodyPart | RequestFailure) -> None:
        while not self._over:
            with suppress(queue.Full):
                self.arrivals.put(item, timeout=0.05)
                return
