"""What FFmpeg may open, and which stream of it is the video."""

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from oddwatch.errors import SourceError

# FFmpeg goes by content, and its playlist formats open whatever they name. These hold their own pictures.
SELF_CONTAINED_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,live_flv,asf,ogg,mxf,nut,ivf,dv,rm,wtv,gif,apng,yuv4mpegpipe,"
    "h264,hevc,vvc,av1,obu,m4v,mpegvideo,h263,mjpeg,mpjpeg,jpeg_pipe,"
    "dhav,ifv,hxvs,mxg,"  # Security recorders' own.
    "mp3,aac,wav,flac"  # Only to tell the user that these are sound.
)


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The largest moving picture. Cover art and thumbnails are video streams too."""
    stills = Disposition.attached_pic | Disposition.timed_thumbnails
    streams = [stream for stream in container.streams.video if not stream.disposition & stills]
    if not streams:
        raise SourceError(f"{name}: no video stream in it, only sound or data")
    decodable = [stream for stream in streams if stream.codec_context is not None]
    if not decodable:
        raise SourceError(f"{name}: its video codec is unknown; export it as H.264 or H.265")
    return max(decodable, key=lambda stream: stream.codec_context.width * stream.codec_context.height)


def has_timestamps(container: InputContainer) -> bool:
    """If not, FFmpeg makes some up, at 25 frames/s."""
    bare = container.format.flags & Flags.no_timestamps.value
    return not bare and container.format.name not in ("mpjpeg", "jpeg_pipe")
