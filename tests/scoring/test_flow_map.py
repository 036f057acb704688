from oddwatch.scoring.flow_map import flow_map
from oddwatch.scoring.untrained import UNTRAINED
from oddwatch.store import bundles


def test_the_plazas_map_has_a_two_way_promenade_a_one_way_lane_and_a_bare_lawn(plaza_bundle):
    patches = flow_map(bundles.read(plaza_bundle))

    def at(x, y):
        return next((p for p in patches if p.box[0] <= x < p.box[2] and p.box[1] <= y < p.box[3]), None)

    promenade, lane = at(0.5, 0.38), at(0.85, 0.85)
    assert promenade.two_way
    assert promenade.heading_deg % 180 == 0
    assert not lane.two_way
    assert 300 < lane.heading_deg < 360
    assert 10 < 1 / promenade.speed_widths_s < 25  # Seconds for a walker to cross the picture.
    assert at(0.2, 0.85) is None


def test_no_model_has_no_map():
    assert flow_map(UNTRAINED) == []
