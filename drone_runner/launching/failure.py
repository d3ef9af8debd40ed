"""Makes `ros2 launch` exit non-zero, which a process that fails does not."""

from collections.abc import Callable
from typing import Any

from launch.actions import Shutdown

from drone_core.errors import DronelabError


def failing_launch(step: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that launch calls, with its context last. Our errors then end the launch."""

    def guarded(*arguments: Any) -> Any:
        try:
            return step(*arguments)
        except DronelabError as error:
            # Launch's handler sets the exit code. Raising would read as a bug, and skip handlers.
            arguments[-1].asyncio_loop.call_exception_handler({"message": f"dronelab: {error}"})
            return [Shutdown(reason=str(error))]

    return guarded
