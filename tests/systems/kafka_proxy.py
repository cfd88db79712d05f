"""Stands between weir and the test's broker, so that a test can act at an exact step of the protocol."""

import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from typing import BinaryIO


class Request(IntEnum):
    PRODUCE = 0
    FETCH = 1
    METADATA = 3
    FIND_COORDINATOR = 10
    INIT_PRODUCER_ID = 22
    ADD_PARTITIONS_TO_TXN = 24
    ADD_OFFSETS_TO_TXN = 25
    END_TXN = 26
    TXN_OFFSET_COMMIT = 28


def _frame(stream: BinaryIO) -> bytes:
    head = stream.read(4)
    if len(head) < 4:
        raise ConnectionError
    return head + stream.read(int.from_bytes(head, "big"))


def _endpoint(port: int) -> bytes:
    return b"127.0.0.1" + struct.pack(">i", port)


class Proxy:
    """`before` sees each request, and `after` also the broker's answer, which it may replace.

    Either may block, or raise ConnectionError to cut the connection.
    """

    def __init__(self, broker_address: str) -> None:
        self.before: Callable[[int, bytes], None] = lambda kind, request: None
        self.after: Callable[[int, bytes, bytes], bytes] = lambda kind, request, answer: answer
        self._broker_port = int(broker_address.split(":")[1])
        self._door = socket.create_server(("127.0.0.1", 0))
        self._port = self._door.getsockname()[1]
        self.address = f"127.0.0.1:{self._port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while True:
            threading.Thread(target=self._serve, args=(self._door.accept()[0],), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        """A broker takes one request of a connection at a time, so this need not do more."""
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self._broker_port)) as broker:
            for each in client, broker:
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with client.makefile("rb") as requests, broker.makefile("rb") as answers:
                while True:
                    request = _frame(requests)
                    kind = int.from_bytes(request[4:6], "big")
                    self.before(kind, request)
                    broker.sendall(request)
                    answer = _frame(answers)
                    if kind in (Request.METADATA, Request.FIND_COORDINATOR):
                        answer = answer.replace(_endpoint(self._broker_port), _endpoint(self._port))
                    client.sendall(self.after(kind, request, answer))


class Trap:
    """Holds up one request that mentions `word`, before the broker gets it or after it has answered."""

    def __init__(self, proxy: Proxy, kind: Request, word: str, answered: bool = False, skip: int = 0) -> None:
        self.sprung = threading.Event()
        self._released = threading.Event()
        self._kind, self._word, self._skip = kind, word.encode(), skip
        self._cuts = False
        proxy.before = (lambda kind, request: None) if answered else self._look
        proxy.after = self._look_after if answered else (lambda kind, request, answer: answer)

    def release(self, cut: bool = False) -> None:
        self._cuts = cut
        self._released.set()

    def _look(self, kind: int, request: bytes) -> None:
        if kind != self._kind or self._word not in request:
            return
        self._skip -= 1
        if self._skip == -1:
            self.sprung.set()
            self._released.wait()
            if self._cuts:
                raise ConnectionError

    def _look_after(self, kind: int, request: bytes, answer: bytes) -> bytes:
        self._look(kind, request)
        return answer
