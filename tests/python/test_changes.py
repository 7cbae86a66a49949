"""Models, optimisers and threads that come, change and go, as in a notebook or a sweep."""

import contextlib
import copy
import gc
import threading
import weakref

import layerscope
import pytest
import torch
from common import QUICK, by, bytes_by_kind, mlp, summary_of, train, tree_of, warnings_of
from torch import nn
from torch.nn.utils import prune


@contextlib.contextmanager
def no_collector():
    gc.collect()
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def two_layers(width=16):
    return nn.Sequential(nn.Linear(16, width), nn.ReLU(), nn.Linear(width, 4))


@pytest.mark.parametrize("mode", ["inference", "training"])
def test_profile_keeps_nothing_alive(mode):
    model, x = mlp(), torch.rand(8, 16)
    references = weakref.ref(model), weakref.ref(x)
    with no_collector():
        profile = layerscope.profile(model, x, mode=mode, **QUICK)
        del model, x
        assert [reference() for reference in references] == [None, None] and profile


@pytest.mark.parametrize(("epochs", "steps"), [(3, 4), (6, 1)])
def test_an_optimiser_that_is_made_anew_takes_the_old_ones_place(epochs, steps):
    model = nn.Linear(16, 4)
    with layerscope.record(model) as recording:
        for _ in range(epochs):
            optimizer = torch.optim.Adam(model.parameters())
            train(model, optimizer, steps)
    summary = summary_of(recording.profile)
    assert (summary["iterations"], summary["macs"]) == (epochs * steps, 512)
    assert (summary["gradient_bytes"], summary["optimizer_bytes"]) == (68 * 4, 2 * 68 * 4 + 2 * 4)


def test_optimisers_that_follow_each_other_do_not_add_up():
    def train_together(*models):
        optimizers = [torch.optim.SGD(model.parameters(), momentum=0.9) for model in models]
        for model, optimizer in zip(models, optimizers, strict=True):
            train(model, optimizer, 1)

    first, second, third = (nn.Linear(16, width, bias=False) for width in (1, 2, 10))
    torch.optim.SGD(first.parameters())  # the first one's imports hold its caller's frame
    for stages in ([(first, second), (third,)], [(third,), (first, second)]):
        with layerscope.record(first=first, second=second, third=third) as recording:
            for models in stages:
                train_together(*models)
        assert summary_of(recording.profile)["optimizer_bytes"] == 16 * 10 * 4


@pytest.mark.parametrize(("critic_steps", "is_uneven"), [(1, False), (3, True)])
def test_optimisers_that_step_at_different_rates_are_pointed_out(critic_steps, is_uneven):
    critic, generator = nn.Linear(16, 1), nn.Linear(16, 16)
    optimizers = [torch.optim.SGD(model.parameters()) for model in (critic, generator)]
    with layerscope.record() as recording:
        for _ in range(4):
            train(critic, optimizers[0], critic_steps)
            train(generator, optimizers[1], 1)
    assert ("The iterations differ" in warnings_of(recording.profile)) == is_uneven


def test_a_gradient_counts_once_for_two_models():
    shared = nn.Linear(16, 16)
    one, other, x = nn.Sequential(shared), nn.Sequential(shared, nn.Linear(16, 4)), torch.rand(8, 16)
    with layerscope.record(one=one, other=other) as recording:
        (one(x).sum() + other(x).sum()).backward()
    assert summary_of(recording.profile)["gradient_bytes"] == (17 * 16 + 68) * 4


def test_folds_with_a_copy_each_keep_their_two_rows():
    def fold():
        model = two_layers()
        model(torch.rand(8, 16))
        copy.deepcopy(model)(torch.rand(8, 16))

    with layerscope.record() as recording:
        for _ in range(6):
            fold()
    rows = [row for row in recording.profile.rows("tree") if row["type"] == "Sequential"]
    assert [row["calls"] for row in rows] == [6, 6]


def test_a_parameter_at_a_deleted_ones_address_is_not_shared_with_it():
    with layerscope.record() as recording:
        for number in range(20):
            layer = nn.Linear(16, 4)
            nn.Sequential(layer, nn.Dropout(number / 100))(torch.rand(8, 16))
            del layer
    assert summary_of(recording.profile)["params"] == 20 * 68


def test_a_gradient_counts_once_for_two_optimisers():
    model = nn.Linear(16, 4)
    optimizers = [torch.optim.SGD(model.parameters()) for _ in range(2)]
    with layerscope.record(model) as recording:
        model(torch.rand(8, 16)).sum().backward()
        for optimizer in optimizers:
            optimizer.step()
    assert summary_of(recording.profile)["gradient_bytes"] == 68 * 4


def test_another_models_optimiser_holds_memory_but_is_not_this_ones():
    earlier, model = nn.Linear(100, 100), nn.Linear(16, 4)
    earlier_optimizer, optimizer = torch.optim.Adam(earlier.parameters()), torch.optim.Adam(model.parameters())
    earlier(torch.rand(100)).sum().backward()
    earlier_optimizer.step()
    with pytest.raises(torch.OutOfMemoryError), layerscope.record(model, memory_limit="1GiB") as recording:
        train(model, optimizer, 1)
        model(torch.empty(2**26, 16))
    assert summary_of(recording.profile)["optimizer_bytes"] == 2 * 68 * 4 + 2 * 4
    assert bytes_by_kind(recording.profile)["optimizer"] > 2 * 10_100 * 4


@pytest.mark.parametrize(
    ("change", "places", "last_params"),
    [
        (lambda model: model.__setitem__(2, nn.Linear(16, 100)), "2", 1700),
        (lambda model: model.append(nn.Linear(4, 100)), "3", 68 + 500),
        (lambda model: model.__delitem__(2), "2", 0),
        (lambda model: model.double(), "0, 2", 68),
        (lambda model: setattr(model[2], "bias", None), "2", 64),
    ],
)
def test_a_change_to_the_model_is_named(change, places, last_params):
    model = two_layers()
    with layerscope.record(model) as recording, torch.no_grad():
        change(model)
        model(torch.rand(8, 16, dtype=model[0].weight.dtype))
    assert f"Sequential changed during the recording, at: {places}. " in warnings_of(recording.profile)
    assert summary_of(recording.profile)["params"] == 17 * 16 + last_params


def test_a_replaced_modules_row_has_the_work_of_both():
    model = two_layers()
    with layerscope.record(model) as recording:
        model(torch.rand(1, 16))
        model[2] = nn.Linear(16, 100)
        model(torch.rand(1, 16))
    row = tree_of(recording.profile)["2"]
    assert (row["calls"], row["macs"]) == (2, 16 * 4 + 16 * 100)


def test_a_new_modules_weights_are_weights():
    model = two_layers()
    with no_collector(), layerscope.record(model) as recording, torch.no_grad():
        model.append(nn.Sequential(nn.Linear(4, 1000, bias=False)))
        model(torch.rand(8, 16))
    block = by("content", recording.profile.rows("peak"))["weight 1000×4"]
    assert (block["path"], block["kind"], block["bytes"]) == ("3.0", "weights", 16_000)


def test_training_pruning_and_compiling_are_no_change():
    model = mlp()
    with layerscope.record(model) as recording:
        model[0] = torch.compile(model[0], backend="eager")
        model[2].p = 0.1
        prune.remove(prune.l1_unstructured(model[3], "weight", 0.5), "weight")
        train(model)
    assert "changed" not in warnings_of(recording.profile)


def test_a_lazy_module_is_described_as_it_became():
    model = nn.Sequential(nn.LazyLinear(4))
    with layerscope.record(model) as recording:
        model(torch.rand(8, 16))
    layer = tree_of(recording.profile)["0"]
    assert (layer["type"], layer["params"]) == ("Linear", 68) and "in_features=16" in layer["settings"]
    assert "changed" not in warnings_of(recording.profile)


def test_modules_that_are_made_anew_share_a_row_only_if_alike():
    with layerscope.record() as recording:
        for width in (16, 32, 16):
            two_layers(width)(torch.rand(8, 16))
            nn.MaxPool1d(width)(torch.rand(1, 32))
    tree = tree_of(recording.profile)
    for suffix, width, calls in (("", 16, 2), ("_2", 32, 1)):
        layer, pool = tree[f"Sequential{suffix}.0"], tree[f"(MaxPool1d{suffix})"]
        assert (layer["calls"], layer["params"], layer["macs"]) == (calls, 17 * width, calls * 8 * 16 * width)
        assert f"out_features={width}" in layer["settings"] and f"kernel_size={width}" in pool["settings"]


def test_endless_variants_end_in_one_row_without_settings():
    with layerscope.record() as recording:
        for step in range(60):
            nn.Dropout(step / 100)(torch.rand(4))
    rows = [row for row in recording.profile.rows("tree") if row["type"] == "Dropout"]
    assert (len(rows), rows[-1]["calls"], rows[-1]["settings"]) == (51, 10, "")


def test_a_deleted_model_is_not_found_around_its_part():
    part = two_layers()
    whole = nn.Sequential(part, nn.Linear(4, 1000))
    whole.cycle = [whole]
    gc.collect()  # now only a full collection frees it
    del whole
    with layerscope.record() as recording:
        part(torch.rand(8, 16))
    assert set(tree_of(recording.profile)) == {"", "0", "1", "2", "(other)"}


def on_a_new_thread(function):
    (thread := threading.Thread(target=function)).start()
    thread.join()


def test_a_recording_that_ends_on_another_thread_leaves_nothing_behind():
    model, x = two_layers(), torch.rand(8, 16)

    def backward_steps():
        model.zero_grad()
        with layerscope.record(model) as recording:
            model(x).sum().backward()
        return [step["path"] for step in recording.profile.rows("calls") if step["phase"] == "backward"]

    def end_elsewhere():
        recording = layerscope.record(model).__enter__()
        on_a_new_thread(lambda: recording.__exit__(None, None, None))

    before = backward_steps()
    end_elsewhere()
    assert backward_steps() == before

    end_elsewhere()
    recording = layerscope.record(model)
    on_a_new_thread(recording.__enter__)
    torch.rand(4, 4).mm(torch.rand(4, 4))
    recording.__exit__(None, None, None)
    assert not summary_of(recording.profile)["macs"]


def test_a_refused_second_entry_leaves_the_first_whole():
    model = two_layers()
    recording = layerscope.record(model)
    with recording:
        with pytest.raises(layerscope.Error, match="already"):
            recording.__enter__()
        model(torch.rand(8, 16))
    assert summary_of(recording.profile)["macs"] == 8 * 16 * 20


@pytest.mark.parametrize("place", ["Compiler", "Session.finish"])
def test_ctrl_c_at_either_end_leaves_no_recording_on(monkeypatch, place):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(f"layerscope._session.{place}", interrupt)
        with pytest.raises(KeyboardInterrupt), layerscope.record():
            pass
    with layerscope.record() as recording:
        nn.Linear(2, 3)(torch.rand(2))
    assert summary_of(recording.profile)["macs"] == 6
