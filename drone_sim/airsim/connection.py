"""One connection to AirSim, on which every failure is an InfrastructureError with its cause."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Self

import cosysairsim
from msgpackrpc import error as rpc
from tornado.ioloop import IOLoop

from drone_core.errors import InfrastructureError
from drone_core.settings.airsim import AirSimSettings
from drone_sim.airsim.protocol import Dialect
from drone_sim.airsim.settings_file import SettingsFile, parse_settings_file

MICROSOFT_VERSION = 1


class Connection:
    """The stock client on an event loop of its own. Use it from one thread at a time."""

    def __init__(self, settings: AirSimSettings, timeout_s: int | None = None) -> None:
        self.name = f"AirSim at {settings.address}"
        self._timeout_s = timeout_s or settings.call_timeout_s
        self._unanswered: list[tuple[str, Any]] = []
        self._lost = ""
        self._loop = asyncio.new_event_loop()
        # The client's tasks fail along with the call, and would log what we already raise.
        self._loop.set_exception_handler(lambda loop, context: None)
        with self._own_loop():
            self._client = cosysairsim.MultirotorClient(
                settings.host, settings.port, self._timeout_s
            )
        try:
            with self._calling("connect"):  # the client would hide a bad name as a timeout
                socket.getaddrinfo(settings.host, settings.port)
            self.version: int = self.call("getServerVersion")
        except BaseException:
            self.close()
            raise
        self.dialect = Dialect.MICROSOFT if self.version == MICROSOFT_VERSION else Dialect.COSYS

    def call(self, method: str, *arguments: Any) -> Any:
        """Calls a method of the stock client, and waits for the answer."""
        with self._calling(method):
            return getattr(self._client, method)(*arguments)

    def call_camera(self, method: str, *arguments: Any) -> Any:
        """The calls that the dialects disagree on. The answer is as it came, in plain maps."""
        external = [False] if self.dialect is Dialect.MICROSOFT else []
        with self._calling(method):
            return self._client.client.call(method, *arguments, "", *external)

    def send(self, method: str, *arguments: Any) -> None:
        """Starts a motion call without waiting. If it fails, a later `send` raises."""
        earlier, self._unanswered = self._unanswered, []
        for name, reply in earlier:
            if reply.error is not None:
                raise InfrastructureError(self._explain(name, reply.error))
            if reply.result is None:
                self._unanswered.append((name, reply))
        self._unanswered.append((method, self.call(f"{method}Async", *arguments)))
        with self._calling(method):
            self._turn_loop()  # the client only queues the request

    @cached_property
    def settings_file(self) -> SettingsFile:
        text = self.call("getSettingsString")
        return parse_settings_file(text, f"the settings.json of {self.name}")

    def close(self) -> None:
        if self._loop.is_closed():
            return
        # First, since the client takes the end of its reader as a cue to connect again.
        for task in asyncio.all_tasks(self._loop):
            task.cancel()
        with self._own_loop():
            self._client.client.close()
            self._turn_loop()
            IOLoop.current().close(all_fds=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _own_loop(self) -> Iterator[None]:
        asyncio.set_event_loop(self._loop)
        try:
            yield
        finally:
            asyncio.set_event_loop(None)

    @contextmanager
    def _calling(self, method: str) -> Iterator[None]:
        if self._lost:  # each call that hangs would hold one more of the server's five threads
            raise InfrastructureError(self._lost)
        try:
            with self._own_loop():
                yield
        except (rpc.RPCError, OSError, UnicodeError) as error:
            cause = self._explain(method, error)
            if isinstance(error, rpc.TimeoutError | rpc.TransportError):
                self._lost = cause
            raise InfrastructureError(cause) from error

    def _turn_loop(self) -> None:
        self._loop.call_soon(self._loop.stop)
        self._loop.run_forever()

    def _explain(self, method: str, error: object) -> str:
        if isinstance(error, rpc.TimeoutError):
            return f"{self.name} did not answer {method} within {self._timeout_s} s"
        if isinstance(error, rpc.TransportError):
            if method == "getServerVersion":
                return f"cannot reach {self.name}: the connection was refused"
            return f"{self.name} closed the connection during {method}; did Unreal stop?"
        if isinstance(error, OSError | UnicodeError):
            return f"cannot reach {self.name}: {error}"
        if "invalid number of arguments" in str(error):  # whose two numbers are swapped
            return (
                f"{self.name} wants other arguments for {method}; "
                "dronelab speaks Cosys-AirSim 3 and Microsoft AirSim 1.8"
            )
        return f"{self.name} refused {method}: {' '.join(str(error).split())}"
