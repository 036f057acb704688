from oddwatch.live.recording import MAX_CLIP_BYTES, MAX_CLIP_S, PacketRing
from oddwatch.video.packets import Packet


def feed(ring, first_s, last_s, data=b"x", key_every_s=2):
    for second in range(first_s, last_s + 1):
        ring.add(Packet(data, second % key_every_s == 0, second, second, None))


def span(packets):
    return packets[0].time_s, packets[-1].time_s


def test_a_take_runs_from_the_key_frame_five_seconds_before_to_five_after():
    ring = PacketRing(max_lag_s=2)
    feed(ring, 0, 102)
    ring.begin("event", 100)
    feed(ring, 103, 140)
    ring.end("event", 138)
    assert ring.cut() == {}
    feed(ring, 141, 145)
    assert span(ring.cut()["event"]) == (94, 143)
    assert ring.cut() == {}


def test_an_endless_event_gets_a_clip_of_its_beginning():
    ring = PacketRing(max_lag_s=2)
    ring.begin("event", 5)
    feed(ring, 0, 200)
    assert span(ring.cut()["event"]) == (0, MAX_CLIP_S)


def test_a_camera_that_sends_no_more_key_frames_cannot_fill_the_memory():
    ring = PacketRing(max_lag_s=2)
    ring.begin("event", 5)
    feed(ring, 0, 100, data=bytes(1_000_000), key_every_s=1000)
    assert sum(packet.size for packet in ring.cut(everything=True)["event"]) <= MAX_CLIP_BYTES


def test_a_take_that_fills_the_ring_does_not_cut_a_later_one_short():
    ring = PacketRing(max_lag_s=2)
    ring.begin("sample", 0, margin_s=0)
    ring.begin("event", 20)
    feed(ring, 0, 22, data=bytes(3_000_000))
    assert list(ring.cut()) == ["sample"]
    assert ring.cut() == {}
