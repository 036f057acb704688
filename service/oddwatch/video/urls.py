"""Camera URLs as people type them: with any character in the password."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from oddwatch.errors import SourceError

# Encrypted, but taking the camera's certificate on trust, since most cameras sign their own.
TRUSTING_SCHEMES = {"rtspx": "rtsps", "httpx": "https"}
SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", *TRUSTING_SCHEMES)
HIDDEN = "***"

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_ADDRESS = re.compile(r"(?P<host>\[[0-9a-f:.]+\]|[\w.-]+)(:(?P<port>\d{1,5}))?(?=[/?]|\Z)", re.IGNORECASE)
_PARAMETER = re.compile(r"[^@]*[/?&]\w+=")
# Some recorders take their sign-in from the path: /user=admin_password=secret_channel=1.
_SECRETS = re.compile(r"(\?|(?:pass|pwd|token|key|auth|secret)\w*=).*", re.IGNORECASE | re.DOTALL)
_URL_PUNCTUATION = "%/?&=:;,@+$!*'()[]"


class _Parts(NamedTuple):
    scheme: str
    sign_in: str
    address: re.Match[str]
    tail: str


def is_stream_url(text: str) -> bool:
    """Whether the text names a network stream of a kind that can be read."""
    return text.strip().lower().startswith(tuple(f"{scheme}://" for scheme in SCHEMES))


def looks_like_url(text: str) -> bool:
    return _SCHEME.match(text.strip()) is not None


def check_url(url: str) -> None:
    """Raise `SourceError` unless this is a well-formed URL of a network stream."""
    _checked_parts(url)


def skips_certificate_check(url: str) -> bool:
    return _checked_parts(url).scheme in TRUSTING_SCHEMES


def redact(url: str) -> str:
    """Only the scheme, host and port, since some cameras have their key in the path."""
    parts = _split(url)
    if parts is None or "@" in parts.tail:
        return without_password(url)
    return f"{parts.scheme}://{parts.address[0]}"


def without_password(url: str) -> str:
    """The URL without its password and query. Text that is no URL loses whatever could be either."""
    parts = _split(url)
    if parts is None or "@" in parts.tail:
        # Where the password ends is in doubt, so nothing after the scheme is safe to show.
        if looks_like_url(url):
            return f"{url.strip().partition('://')[0]}://{HIDDEN}"
        return HIDDEN if re.search(r":.*@", url, re.DOTALL) else _without_secrets(url)
    user, colon, _ = parts.sign_in.partition(":")
    sign_in = f"{user}:{HIDDEN}@" if colon else f"{HIDDEN}@" if user else ""
    return f"{parts.scheme}://{sign_in}{parts.address[0]}{_without_secrets(parts.tail)}"


def spellings(url: str) -> list[str]:
    """The URL in the strict form that FFmpeg needs, likeliest meaning first.

    There are two only if the password reads both as percent-encoded and as plain, like `50%25`.
    """
    parts = _checked_parts(url)
    scheme = TRUSTING_SCHEMES.get(parts.scheme, parts.scheme)
    rest = parts.address[0] + quote(parts.tail, safe=_URL_PUNCTUATION)
    if not parts.sign_in:
        return [f"{scheme}://{rest}"]
    typed = parts.sign_in.split(":", 1)
    sign_ins = [":".join(quote(part, safe="") for part in typed)]
    if not re.search(r"%(?![0-9a-fA-F]{2})", parts.sign_in):
        sign_ins.insert(0, ":".join(quote(unquote_to_bytes(part), safe="") for part in typed))
    return [f"{scheme}://{sign_in}@{rest}" for sign_in in dict.fromkeys(sign_ins)]


def _without_secrets(text: str) -> str:
    return _SECRETS.sub(rf"\1{HIDDEN}", text)


def _checked_parts(url: str) -> _Parts:
    if not is_stream_url(url):
        starts = ", ".join(f"{scheme}://" for scheme in SCHEMES)
        raise SourceError(f"{redact(url)}: not a camera URL; it must start with one of {starts}")
    parts = _split(url)
    if parts is None:
        raise SourceError(
            f"{redact(url)}: the URL is malformed; write it as rtsp://USER:PASSWORD@HOST:PORT/PATH"
        )
    return parts


def _split(url: str) -> _Parts | None:
    """Both a password and a path may hold `@` and `/`, so try each place where the host could begin."""
    if not looks_like_url(url) or not url.strip().isprintable():
        return None
    scheme, _, rest = url.strip().partition("://")
    readings = []
    for start in [0, *(at.end() for at in re.finditer("@", rest))]:
        sign_in, address = rest[: max(start - 1, 0)], _ADDRESS.match(rest, start)
        if address and int(address["port"] or 0) < 2**16 and not re.search("[/?]", sign_in.partition(":")[0]):
            readings.append(_Parts(scheme.lower(), sign_in, address, rest[address.end() :]))
    return next(filter(_is_convincing, readings), readings[-1] if readings else None)


def _is_convincing(parts: _Parts) -> bool:
    host = parts.address["host"]
    return host == "localhost" or "." in host or ":" in host or _PARAMETER.match(parts.tail) is not None
