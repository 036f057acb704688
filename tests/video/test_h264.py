import av
import pytest

from oddwatch.video.h264 import LossDetector
from support.videos import cards

ENCODINGS = [
    {"profile": "baseline"},
    {"profile": "main", "bf": "2"},
    {"x264-params": "bframes=3:b-adapt=0:b-pyramid=normal:open-gop=1:keyint=24"},
    {"x264-params": "slices=3:interlaced=1"},
    {"x264-params": "intra-refresh=1:keyint=10:bframes=0"},
    {"pix_fmt": "yuv444p10le"},
]


@pytest.mark.parametrize("options", ENCODINGS, ids=str)
def test_a_lost_picture_is_noticed_exactly_when_others_build_on_it(tmp_path, options):
    with av.open(cards(tmp_path / "a.h264", 60, **options)) as container:
        packets = [bytes(packet) for packet in container.demux() if packet.size]

    def alarms(packets):
        detector = LossDetector(b"")
        return sum(detector.follows_loss(memoryview(packet)) for packet in packets)

    assert alarms(packets) == 0
    for lost in range(1, 10):
        is_reference = packets[lost].rpartition(b"\x00\x00\x01")[2][0] & 0x60
        assert alarms(packets[:lost] + packets[lost + 1 :]) == bool(is_reference)
