"""VP8 in WebM, with one frame a cycle."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import cv2

from drone_core.files.atomic import replacing
from drone_core.geometry import Array

KEYFRAME_CYCLES = 25  # a seek decodes at most this many frames
_REALTIME = {
    "deadline": "realtime",
    "cpu-used": "-16",
    "lag-in-frames": "0",
    "qmin": "8",
    "qmax": "40",
}
BITS_A_PIXEL = 0.3


def write_video(path: Path, pictures: Iterable[Array], rate_hz: float) -> None:
    """The pictures are RGB. The first has even sides, and sets the size of all."""
    with replacing(path) as draft, av.open(str(draft), "w", "webm") as container:
        rate = Fraction(rate_hz).limit_denominator(1000)
        stream = container.add_stream("libvpx", rate, _REALTIME)
        assert isinstance(stream, av.VideoStream)
        for index, picture in enumerate(pictures):
            if index == 0:
                stream.height, stream.width = picture.shape[:2]
                stream.bit_rate = round(BITS_A_PIXEL * stream.width * stream.height * rate_hz)
                stream.codec_context.gop_size = KEYFRAME_CYCLES
                stream.codec_context.thread_count = 1  # viewers are built side by side
            planes: Array = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)
            frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def resized(picture: Array, width: int) -> Array:
    height = 2 * round(width * picture.shape[0] / picture.shape[1] / 2)
    method = cv2.INTER_AREA if width < picture.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(picture, (width, max(height, 2)), interpolation=method)
