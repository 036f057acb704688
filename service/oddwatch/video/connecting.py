"""Opening a camera, and saying in plain words why that failed."""

import errno
import socket
import ssl
import time
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from oddwatch.errors import SourceError
from oddwatch.video.containers import SELF_CONTAINED_FORMATS
from oddwatch.video.urls import redact, skips_certificate_check, spellings

_NETWORK_OPTIONS = {
    # Neither a redirect nor a playlist can then lead to a local file.
    "protocol_whitelist": "http,https,httpproxy,rtmp,rtmps,rtp,tcp,tls",
    "format_whitelist": f"rtsp,{SELF_CONTAINED_FORMATS}",
    # By default FFmpeg studies a stream for 5 s, then hands over all those frames at once.
    "analyzeduration": "500000",
    "fpsprobesize": "0",
}
# RTSP describes its streams itself, so the first packet is all that there is to wait for.
_RTSP_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video", "probesize": "32"}

_NO_ANSWER = "no answer from the camera; check its address, its power and the network"
WENT_SILENT = "the camera stopped sending pictures; check its power and the network"
_CAUSES: dict[type[Exception], str] = {
    av.HTTPUnauthorizedError: "the camera refused the password; check its URL's user name and password",
    av.HTTPForbiddenError: "the camera does not let this user watch; check the password and their rights",
    av.HTTPNotFoundError: "the camera has no such path; check the part of the URL after its address",
    av.HTTPClientError: "the camera rejected the request; check the part of the URL after its address",
    av.HTTPServerError: "the camera reports a fault of its own, or has too many viewers",
    ConnectionRefusedError: "connection refused; check the port, and that streaming is switched on",
    ConnectionError: "the camera closed the connection",
    EOFError: "the camera closed the connection",
    TimeoutError: _NO_ANSWER,
    ValueError: "the reply is not video, but perhaps a web page or playlist; check the port and path",
}


def connect(url: str, timeout_s: float) -> InputContainer:
    for spelling in spellings(url):
        options = _options(urlsplit(spelling).scheme, verify=not skips_certificate_check(url))
        # FFmpeg's timeout runs on the real clock, and shows as any of several errors, or as none.
        deadline_s = time.monotonic() + timeout_s
        try:
            container = av.open(spelling, container_options=options, timeout=timeout_s)
        except av.FFmpegError as error:
            cause = _NO_ANSWER if time.monotonic() >= deadline_s else _cause(error, spelling, options)
            if not isinstance(error, av.HTTPUnauthorizedError):
                break
        else:
            if time.monotonic() < deadline_s:
                return container
            container.close()
            cause = WENT_SILENT
            break
    # Raised out here, so that FFmpeg's error, which holds the password, is not even its context.
    raise SourceError(f"{redact(url)}: {cause}")


def _options(scheme: str, *, verify: bool) -> dict[str, str]:
    options = _NETWORK_OPTIONS | (_RTSP_OPTIONS if scheme.startswith("rtsp") else {})
    if scheme.endswith("s"):
        options["tls_verify"] = str(int(verify))
        # PyAV's FFmpeg looks for certificates where the machine that built it kept them.
        if trusted := ssl.get_default_verify_paths().cafile:
            options["ca_file"] = trusted
    return options


def _cause(error: av.FFmpegError, url: str, options: dict[str, str]) -> str:
    for kind, cause in _CAUSES.items():
        if isinstance(error, kind):
            return cause
    if error.errno in (errno.EHOSTUNREACH, errno.ENETUNREACH):
        return _NO_ANSWER
    try:  # FFmpeg reports a name that does not resolve as a bare I/O error.
        socket.getaddrinfo((urlsplit(url).hostname or "").encode(), None)
    except socket.gaierror:
        return "unknown host; check its spelling, or use the camera's IP address"
    if options.get("tls_verify") == "1":
        return (
            "no secure connection could be made; if the camera signs its own certificate, "
            "start the URL with rtspx:// or httpx:// to accept it"
        )
    return f"the connection failed ({error.strerror}); check the URL's scheme, port and path"


def open_webcam(path: str) -> InputContainer:
    try:
        return av.open(path, format="v4l2")
    except (av.FFmpegError, ValueError) as error:
        reason = getattr(error, "strerror", "webcams need Linux")
    raise SourceError(f"{redact(path)}: it can't be opened as a webcam ({reason})")
