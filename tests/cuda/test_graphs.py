"""A capture runs nothing, and a replay has the work and the memory of its capture."""

import layerscope
import pytest
import torch
from common import MIB, ranges_of, summary_of, tree_of, warnings_of
from virtual import KERNEL_NS, about, kernels_in, linears, rows

MACS = 8 * 256 * 256


def captured(action):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = action()
    return graph, result


def replayed(recording, graph, count=3):
    for _ in range(count):
        graph.replay()
        recording.step()


@torch.no_grad()
def test_a_capture_is_one_step_without_work(clock):
    model, x = linears(2), rows()
    with layerscope.record(model) as recording:
        model(x)
        captured(lambda: model(x))
    row = tree_of(recording.profile)["1"]
    assert (row["calls"], row["macs"], kernels_in(row["time_ns"])) == (1, MACS, 1) and warnings_of(
        recording.profile
    ) == ""
    assert [step["path"] for step in recording.profile.rows("calls") if step["op"] == "CUDA graph capture"] == [
        "(other)"
    ]


@torch.no_grad()
def test_a_replay_has_its_layers(clock):
    model, x = linears(3), rows(65536)
    with layerscope.record(model) as recording:
        graph, _ = captured(lambda: model(x))
        recording.step()
        replayed(recording, graph)
    profile = recording.profile
    tree = tree_of(profile)
    assert [(tree[path]["macs"], tree[path]["layer_bytes"]) for path in "01"] == [(8192 * MACS, 64 * MIB)] * 2
    assert kernels_in(summary_of(profile)["hooked_time_ns"]) == 3
    # The result stays in its place while the layers before it run again.
    assert ranges_of(profile, "iteration")[-1]["peak_bytes"] <= torch.cuda.max_memory_allocated() + 64 * MIB
    assert ranges_of(profile, "iteration")[-1]["peak_bytes"] >= torch.cuda.max_memory_allocated()
    if clock == "kineto":
        assert [tree[path]["kernel_time_ns"] for path in "012"] == [about(KERNEL_NS)] * 3 and warnings_of(profile) == ""
        assert [kernels_in(tree[path]["time_ns"]) for path in "012"] == [1, 1, 1]
    else:
        assert (tree["1"]["time_ns"], kernels_in(tree["(other)"]["time_ns"])) == (None, 3)
        assert "could not be told apart" in warnings_of(profile)


def test_a_whole_training_step_ends_an_iteration_at_each_replay():
    model, x = linears(2), rows()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

    def step():
        model(x).sum().backward()
        optimizer.step()

    with layerscope.record(model) as recording:
        graph, _ = captured(step)
        for _ in range(4):
            graph.replay()
    tree = tree_of(recording.profile)
    assert len(ranges_of(recording.profile, "iteration")) == 4
    assert [(tree[path]["macs"], tree[path]["backward_macs"]) for path in "01"] == [(MACS, MACS), (MACS, 2 * MACS)]
    assert [kernels_in(tree[path]["backward_time_ns"]) for path in "01"] == [1, 2]


def test_graphed_callables():
    model, x = linears(2), rows()
    with layerscope.record(model) as recording:
        torch.cuda.make_graphed_callables(model, (x,))
        for _ in range(5):
            recording.step()
            model(x).sum().backward()
        recording.step()
    tree = tree_of(recording.profile)
    assert [(tree[path]["macs"], tree[path]["backward_macs"]) for path in "01"] == [(MACS, MACS), (MACS, 2 * MACS)]
    assert tree[""]["calls"] == 1 and kernels_in(summary_of(recording.profile)["hooked_time_ns"]) == 5


@torch.no_grad()
@pytest.mark.parametrize("is_seen", [True, False])
def test_a_graph_from_before_has_its_time_and_no_false_zero(is_seen):
    model, x = linears(2), rows()
    graph, _ = captured(lambda: model(x))
    unseen = graph.replay
    with layerscope.record(model) as recording:
        (graph.replay if is_seen else unseen)()
    other = tree_of(recording.profile)["(other)"]
    assert (other["macs"], other["kernel_time_ns"]) == (None, about(2 * KERNEL_NS))
    assert "Layerscope did not see its capture" in warnings_of(recording.profile)


@torch.no_grad()
def test_a_recording_within_a_capture_does_not_spoil_it():
    model, x = linears(2), rows()

    def record():
        with layerscope.record(model) as recording:
            model(x)
        return recording.profile

    graph, profile = captured(record)
    graph.replay()
    assert "within the capture of a CUDA graph" in warnings_of(profile)
    assert torch.cuda.CUDAGraph.replay.__code__.co_filename == torch.cuda.graphs.__file__
