import cv2
import numpy as np

from oddwatch.live.incidents import Incidents, Sighting
from oddwatch.live.ingest import Arrival
from oddwatch.live.recording import PacketRing
from oddwatch.scoring.events import EventTracker
from oddwatch.scoring.pictures import ArrayPicture
from oddwatch.settings import CameraSettings
from oddwatch.types import Frame, FrameResult, Region


def test_a_snapshot_marks_its_own_incident_and_no_other():
    picture, messages = ArrayPicture(np.zeros((100, 400), np.uint8)), []
    regions = Region((20, 20, 60, 80), 0.9, "speed", ""), Region((320, 20, 360, 80), 0.8, "place", "")
    tracker, incidents = EventTracker(), Incidents("gate", PacketRing(2), messages.append)
    for second in range(2):
        result = FrameResult(second, second, 0.9, True, regions, tracker.step(second, regions, picture.size))
        arrival = Arrival(Frame(second, second, picture), second, second)
        incidents.follow(Sighting(arrival, result, CameraSettings(url="demo:plaza"), None, trusted=True))
    snapshots = [
        cv2.imdecode(np.frombuffer(each.snapshot, np.uint8), cv2.IMREAD_GRAYSCALE) for each in messages
    ]
    marked = [[half.max() > 50 for half in np.hsplit(snapshot, 2)] for snapshot in snapshots]
    assert marked == [[True, False], [False, True]]
