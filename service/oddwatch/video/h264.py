"""Just enough of H.264's syntax to notice a lost picture, which FFmpeg patches over without a word."""

import re
from contextlib import suppress

_UNIT_START = re.compile(rb"\x00\x00\x01(.)", re.DOTALL)
_SLICE, _KEY_SLICE, _SEQUENCE_PARAMETERS = 1, 5, 7
_PROFILES_WITH_CHROMA_FORMAT = frozenset([44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244])
# The fields that are read lie within this much of their unit's start.
_SLICE_BYTES, _SEQUENCE_BYTES = 16, 1024


def is_length_framed(header: bytes) -> bool:
    """Whether units come with their length, as in MP4, and not behind a start code, as in RTSP."""
    return header.startswith(b"\x01")


def has_sequence_parameters(data: bytes) -> bool:
    return any(unit[1][0] & 0x1F == _SEQUENCE_PARAMETERS for unit in _UNIT_START.finditer(data))


class _Bits:
    """Reading past the end raises `ValueError`."""

    def __init__(self, data: bytes | memoryview) -> None:
        data = bytes(data).replace(b"\x00\x00\x03", b"\x00\x00")
        self._value, self._left = int.from_bytes(data), 8 * len(data)

    def fixed(self, count: int) -> int:
        self._left -= count
        field = self._value >> self._left
        self._value -= field << self._left
        return field

    def unsigned(self) -> int:
        zeros = self._left - self._value.bit_length()
        return self.fixed(2 * zeros + 1) - 1

    def signed(self) -> int:
        code = self.unsigned()
        return (code + 1) // 2 if code % 2 else -code // 2


class LossDetector:
    """Follows `frame_num`, which counts the pictures that others are built on."""

    def __init__(self, header: bytes) -> None:
        self._number_bits: int | None = None
        self._last_number: int | None = None
        self.follows_loss(memoryview(header))

    def follows_loss(self, packet: memoryview) -> bool:
        with suppress(ValueError):  # The decoder reports a unit that is cut short.
            for unit in _UNIT_START.finditer(packet):
                kind, is_reference, start = unit[1][0] & 0x1F, unit[1][0] & 0x60, unit.end()
                if kind == _SEQUENCE_PARAMETERS:
                    self._number_bits = _number_bits(_Bits(packet[start : start + _SEQUENCE_BYTES]))
                elif kind in (_SLICE, _KEY_SLICE) and self._number_bits:
                    bits = _Bits(packet[start : start + _SLICE_BYTES])
                    for _ in ("first macroblock", "slice type", "picture parameter set"):
                        bits.unsigned()
                    last, number = self._last_number, bits.fixed(self._number_bits)
                    self._last_number = number if is_reference else number - 1
                    return kind == _SLICE and last is not None and (number - last) % 2**self._number_bits > 1
        return False


def _number_bits(bits: _Bits) -> int | None:
    """The width of `frame_num`, from a sequence parameter set. `None` if a skipped number proves nothing."""
    profile = bits.fixed(24) >> 16
    bits.unsigned()  # Its id.
    if profile in _PROFILES_WITH_CHROMA_FORMAT:
        full_chroma = bits.unsigned() == 3
        if full_chroma and bits.fixed(1):  # Planes are coded apart, which shifts the slice header.
            return None
        bits.unsigned(), bits.unsigned(), bits.fixed(1)  # Bit depths, and lossless coding.
        if bits.fixed(1):
            _skip_scaling_lists(bits, 12 if full_chroma else 8)
    number_bits = bits.unsigned() + 4
    order_type = bits.unsigned()
    if order_type == 0:
        bits.unsigned()
    elif order_type == 1:
        bits.fixed(1), bits.signed(), bits.signed()
        for _ in range(bits.unsigned()):
            bits.signed()
    bits.unsigned()  # How many reference pictures.
    gaps_allowed = bits.fixed(1)
    return None if gaps_allowed else number_bits


def _skip_scaling_lists(bits: _Bits, count: int) -> None:
    for index in range(count):
        scale = 8 if bits.fixed(1) else 0
        for _ in range(16 if index < 6 else 64):
            scale = scale and (scale + bits.signed()) % 256
