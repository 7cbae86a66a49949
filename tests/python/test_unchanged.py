"""A recording changes nothing, and survives what real programs do."""

import copy
import gc
import pickle
import threading
import traceback
import weakref

import layerscope
import pytest
import torch
from common import Lambda, by, mlp, ranges_of, same_state, summary_of, train, tree_of, warnings_of
from torch import nn
from torch.utils.data import DataLoader


def test_results_and_random_state_are_bit_for_bit_the_same():
    plain = mlp()
    train(plain)
    state, recorded = torch.get_rng_state(), mlp()
    with layerscope.record():
        train(recorded)
    assert same_state(plain, recorded) and torch.equal(state, torch.get_rng_state())


def test_no_attribute_changes_and_no_frame_is_added():
    def stack():
        return [frame.name for frame in Lambda(lambda _: traceback.extract_stack())()]

    attributes, frames = dict(vars(nn.Module)), stack()
    with layerscope.record():
        assert dict(vars(nn.Module)) == attributes and stack() == frames


@pytest.mark.filterwarnings("ignore:.*nested tensors")
def test_the_fused_path_stays_with_its_nested_tensors():
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 32, batch_first=True), 1).eval()
    padding = torch.arange(5) >= torch.tensor([[5], [2]])
    with torch.no_grad(), layerscope.record(model) as recording:
        model(torch.rand(2, 5, 16), src_key_padding_mask=padding)
    fused = by("op", recording.profile.rows("ops"))["aten::_transformer_encoder_layer_fwd"]
    assert fused["macs"] == 7 * (4 * 16 * 16 + 2 * 16 * 32) + 2 * (25 + 4) * 16


@pytest.mark.parametrize("compiles_within", [False, True])
def test_nothing_is_compiled_again(compiles_within):
    torch.compiler.reset()
    graphs, model = [], mlp()

    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    compiled = torch.compile(model, backend=backend, fullgraph=True)
    if not compiles_within:
        train(compiled, iterations=1)
    with torch._dynamo.config.patch(error_on_recompile=True):
        with layerscope.record() as recording:
            train(compiled)
        train(compiled, iterations=1)
    assert len(graphs) == 1
    root = tree_of(recording.profile, values="total")[""]
    assert (root["type"], root["macs"], root["backward_macs"]) == ("Sequential", 3 * 5120, 3 * (2 * 5120 - 4096))
    assert "Compiled" in warnings_of(recording.profile)


def test_the_model_can_be_pickled_copied_and_deleted():
    model = mlp()
    pickled = len(pickle.dumps(model))
    with layerscope.record() as recording:
        train(model)
        assert len(pickle.dumps(model)) == pickled
        twin = copy.deepcopy(model)
        twin(torch.rand(8, 16))
        weight = weakref.ref(model[0].weight)
        del model
        gc.collect()
        assert weight() is None
    assert tree_of(recording.profile, values="total")["Sequential_2.0"]["calls"] == 1


def test_a_finished_recording_does_not_keep_its_model():
    model = mlp()
    with layerscope.record(model) as recording:
        train(model)
    weight = weakref.ref(model[0].weight)
    del model
    gc.collect()
    assert weight() is None and recording.profile


@pytest.mark.filterwarnings("ignore:.*fork|.*worker processes")
def test_workers_fork_and_the_limit_is_not_theirs():
    def collate(items):
        torch.empty(1 << 29)
        return nn.Tanh()(torch.stack(items))

    model = mlp()
    with layerscope.record(model, memory_limit="1GiB") as recording:
        for x in DataLoader(
            [torch.rand(16)] * 16, 8, num_workers=2, collate_fn=collate, multiprocessing_context="fork"
        ):
            model(x)
    assert tree_of(recording.profile)[""]["macs"] == 2 * 5120


def test_other_threads_run_on_and_are_named():
    model, done = mlp().eval(), threading.Event()

    def serve():
        while not done.is_set():
            model(torch.rand(8, 16))

    server = threading.Thread(target=serve)
    server.start()
    try:
        for _ in range(20):
            with layerscope.record(model) as recording:
                model(torch.rand(8, 16))
                (helper := threading.Thread(target=model, args=[torch.rand(8, 16)])).start()
                helper.join()
            assert tree_of(recording.profile)["0"]["layer_bytes"] == 8 * 32 * 4
            assert tree_of(recording.profile)[""]["macs"] == 5120
    finally:
        done.set()
        server.join()
    assert "other threads" in warnings_of(recording.profile)


@pytest.mark.parametrize(("error", "outcome"), [(ValueError, "failed"), (KeyboardInterrupt, "interrupted")])
def test_an_exception_passes_and_leaves_its_place(error, outcome):
    def fail(self, x):
        raise error

    model = nn.Sequential(nn.Linear(2, 3), nn.Sequential(Lambda(fail)))
    with pytest.raises(error), layerscope.record(model) as recording:
        model(torch.rand(1, 2))
    summary = summary_of(recording.profile)
    assert (summary["outcome"], summary["failed_path"], summary["macs"]) == (outcome, "1.0", 6)


@pytest.mark.filterwarnings("ignore:.*Profiler clears")
def test_torch_profiler_sees_what_it_always_has():
    def operators(around):
        with torch.profiler.profile(profile_memory=True) as profiler, around:
            train(model)
        return {event.key: event.count for event in profiler.key_averages() if event.key.startswith("aten::")}

    def memory(around):
        with torch.profiler.profile(profile_memory=True) as profiler, around:
            torch.empty(25)
        return [event.nbytes() for event in profiler.profiler.kineto_results.events() if event.name() == "[memory]"]

    model = mlp()
    assert memory(layerscope.record()) == memory(torch.enable_grad()) == [100, -100]
    recording = layerscope.record(model)
    assert operators(recording) == operators(torch.enable_grad())
    assert tree_of(recording.profile)[""]["macs"] == 5120


def test_a_failure_of_ours_is_only_a_warning(monkeypatch):
    monkeypatch.setattr("layerscope._labels.Labels.state", lambda *_: 1 / 0)
    plain, recorded = mlp(), mlp()
    with pytest.warns(RuntimeWarning, match="your code keeps running"), layerscope.record(recorded) as recording:
        train(recorded)
    torch.manual_seed(0)
    mlp()
    train(plain)
    assert same_state(plain, recorded)
    with pytest.raises(layerscope.Error, match="ZeroDivisionError"):
        print(recording.profile)


def test_past_the_limit_the_code_runs_on():
    model, x, calls = nn.Sequential(*(nn.Identity() for _ in range(999))), torch.rand(1), 0
    with pytest.warns(RuntimeWarning, match="limit"), layerscope.record(model) as recording:
        for _ in range(1002):
            calls += model(x) is x
            recording.step()
    assert calls == 1002 and len(ranges_of(recording.profile, "iteration")) == 1000
    assert "1,000,000" in warnings_of(recording.profile)


def test_one_recording_at_a_time():
    with layerscope.record() as recording:
        for second in (layerscope.record().__enter__, lambda: layerscope.profile(nn.ReLU(), torch.rand(1))):
            with pytest.raises(layerscope.Error, match="already"):
                second()
        with pytest.raises(layerscope.Error, match="has ended"):
            print(recording.profile)
        nn.Linear(2, 3)(torch.rand(2))
    assert summary_of(recording.profile)["macs"] == 6
