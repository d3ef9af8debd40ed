"""A msgpack-RPC server that behaves as AirSim's rpclib does, its errors included."""

import inspect
import queue
import socket
import socketserver
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, get_type_hints

import msgpack
from pydantic import ConfigDict, TypeAdapter, ValidationError

from drone_sim.airsim.server.console import say_once

RESPONSE = 1
WORKERS = 5  # one for each vehicle, and four more
MAX_UNANSWERED = 16  # calls of one client; it is not read again until it takes a reply
MAX_REQUEST_BYTES = 8 << 20
STRICT = ConfigDict(strict=True, allow_inf_nan=False)


class CallError(Exception):
    """What the simulator would throw."""


class Double(float):
    """AirSim's numbers have single precision, but for its latitudes and longitudes."""


class Procedure:
    """A function whose annotations say what it takes. Counts are exact, and nothing is coerced."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        hints = get_type_hints(function, include_extras=True)
        self.kinds = [hints[name] for name in inspect.signature(function).parameters]
        self._adapter: TypeAdapter[tuple[Any, ...]] = TypeAdapter(
            tuple[*self.kinds],  # type: ignore[name-defined]
            config=STRICT,
        )

    def __call__(self, arguments: list[Any]) -> Any:
        try:
            cast = self._adapter.validate_python(tuple(arguments))
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"]))
            raise CallError(f"std::bad_cast (argument {place}: {fault['msg']})") from error
        return self.function(*cast)


def dispatch(procedures: Mapping[str, Procedure], name: str, arguments: list[Any]) -> list[Any]:
    """A call's error and result. Errors are logged, since a client's join() hides them."""
    error, result = _attempt(procedures, name, arguments)
    if error:
        say_once(error if name in procedures else f"{name} is not served, so it did nothing")
    return [error, result]


def _attempt(procedures: Mapping[str, Procedure], name: str, arguments: list[Any]) -> list[Any]:
    count = len(arguments)
    if name not in procedures:
        return [
            f"rpclib: server could not find function '{name}' with argument count {count}.",
            None,
        ]
    expected = len(procedures[name].kinds)
    if count != expected:
        # rpclib has these two numbers the wrong way round.
        return [
            f"rpclib: client error C0002: Function '{name}' was called with an invalid number "
            f"of arguments. Expected: {count}, got: {expected}",
            None,
        ]
    try:
        return [None, procedures[name](arguments)]
    except Exception as error:  # whatever one call does, the server goes on
        return [
            f"rpclib: function '{name}' (called with {count} arg(s)) threw an exception. "
            f"The exception contained this information: {error}.",
            None,
        ]


class RpcServer(socketserver.ThreadingTCPServer):
    """Calls share a few workers, so replies come in any order and slow calls starve the rest."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, host: str, port: int, procedures: Mapping[str, Procedure]) -> None:
        super().__init__((host, port), _Client)
        self.procedures = procedures
        self.waiting: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        for _ in range(WORKERS):
            threading.Thread(target=self._work, daemon=True).start()

    @property
    def port(self) -> int:
        return self.server_address[1]

    def _work(self) -> None:
        while True:
            self.waiting.get()()


class _Client(socketserver.BaseRequestHandler):
    """It sends from a thread of its own, so that a client that does not read holds no worker."""

    server: RpcServer

    def handle(self) -> None:
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._turns = threading.Semaphore(MAX_UNANSWERED)
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(target=self._send_replies, daemon=True).start()
        unpacker = msgpack.Unpacker(max_buffer_size=MAX_REQUEST_BYTES)
        with suppress(OSError, ValueError, msgpack.UnpackException):  # each ends the connection
            while data := self.request.recv(1 << 16):
                unpacker.feed(data)
                for message in unpacker:
                    self._turns.acquire()
                    self.server.waiting.put(self._job(message))

    def finish(self) -> None:
        self._replies.put(None)

    def _job(self, message: Any) -> Callable[[], None]:
        match message:
            case [0, int(number), str(name), list(arguments)]:
                return partial(self._answer, number, name, arguments)
            case [2, str(name), list(arguments)]:
                return partial(self._obey, name, arguments)
        raise ValueError("not a msgpack-RPC request")

    def _answer(self, number: int, name: str, arguments: list[Any]) -> None:
        error, result = dispatch(self.server.procedures, name, arguments)
        reply = [RESPONSE, number, error, result]
        self._replies.put(msgpack.packb(reply, use_single_float=not _holds_double(result)))

    def _obey(self, name: str, arguments: list[Any]) -> None:
        """A notification, which gets no answer."""
        dispatch(self.server.procedures, name, arguments)
        self._turns.release()

    def _send_replies(self) -> None:
        while reply := self._replies.get():
            with suppress(OSError):  # the client may be gone
                self.request.sendall(reply)
            self._turns.release()


def _holds_double(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_double, value.values()))
    return isinstance(value, Double)
