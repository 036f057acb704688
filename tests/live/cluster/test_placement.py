from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddwatch.live.cluster.placement import Cost, best_seat, loads_of, relief, training_seat
from oddwatch.live.cluster.seats import seats_of


def node(name, cpus, gpus=0, *, use_gpus=True, alive=True):
    facts = {"NodeID": name, "NodeName": name, "Alive": alive, "Resources": {"CPU": cpus, "GPU": gpus}}
    return seats_of(facts, use_gpus=use_gpus)


def placed(seats, costs):
    tenants = {seat: {} for seat in seats}
    for number, cost in enumerate(costs):
        tenants[best_seat(loads_of(tenants), cost)][f"camera{number}"] = cost
    return tenants


def test_a_nodes_processes_share_its_cores_and_take_turns_at_its_gpus():
    assert [(seat.cores, seat.gpu) for seat in node("a", 8, 2)] == [(2, 0), (2, 1), (2, 0), (2, 1)]
    assert [(seat.cores, seat.gpu) for seat in node("a", 2, 2)] == [(1, 0), (1, 1)]
    assert [(seat.cores, seat.gpu) for seat in node("a", 3, 1, use_gpus=False)] == [(1.5, None)] * 2
    assert node("a", 0, 1) == node("a", 8, alive=False) == []


def test_cameras_spread_by_cores_and_go_to_a_gpu_first():
    seats = node("small", 2) + node("large", 6) + node("gpu", 2, 1)
    assert [seat.node for seat, cameras in placed(seats, [0.1]).items() if cameras] == ["gpu"]
    spread = Counter(seat.node for seat, cameras in placed(seats, [0.1] * 20).items() for _ in cameras)
    assert spread == {"small": 4, "large": 12, "gpu": 4}


def test_one_costly_camera_weighs_as_much_as_several_cheap_ones():
    tenants = placed(node("a", 2) + node("b", 2), [0.9] + [0.1] * 8)
    assert sorted(map(len, tenants.values())) == [1, 8]


@given(st.lists(st.floats(0.02, 1), min_size=2, max_size=30))
def test_moves_to_a_new_node_lower_the_highest_load_and_come_to_an_end(costs):
    tenants = placed(node("old", 2), costs) | placed(node("new", 2), [])
    highest = max(loads_of(tenants).values())
    for _ in range(len(costs) + 1):
        if (move := relief(tenants, lambda *_: True)) is None:
            break
        camera, goal = move
        tenants[goal][camera] = next(each.pop(camera) for each in tenants.values() if camera in each)
    assert move is None
    assert max(loads_of(tenants).values()) < highest


def test_a_camera_that_may_not_move_leaves_that_to_another():
    tenants = placed(node("old", 2), [0.3, 0.2, 0.1]) | placed(node("new", 2), [])
    assert relief(tenants, lambda camera, *_: camera != "camera0")[0] == "camera1"
    assert relief(tenants, lambda camera, goal, busy: busy) is None


def test_a_cost_follows_the_time_spent_across_a_change_of_worker():
    cost = Cost()
    for second in range(400):
        cost.note(0.5 * (second % 390), second)
    assert cost.cores == pytest.approx(0.5, abs=0.01)


def test_jobs_go_to_a_gpu_first_then_to_the_node_with_most_to_spare():
    (gpu,), (busy,), (idle,) = node("gpu", 2, 1), node("busy", 2), node("idle", 2)
    loads, jobs = {busy: 0.8, idle: 0.1, gpu: 0.9}, []
    for _ in loads:
        jobs.append(training_seat(loads, jobs))
    assert jobs == [gpu, idle, busy]
