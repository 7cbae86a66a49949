"""A finding's action applies to the case at hand."""

import re
import time

import layerscope
import pytest
import torch
from common import MIB, by, recorded, summary_of
from torch import nn


def findings_of(profile):
    return by("kind", profile.rows("findings"))


def deep_model():
    return nn.Sequential(*(layer for _ in range(4) for layer in (nn.Linear(64, 64), nn.Tanh())))


def test_training_that_runs_out_of_memory_in_its_first_forward_pass_keeps_its_gradients():
    model = deep_model()
    with pytest.raises(torch.OutOfMemoryError), layerscope.record(model, memory_limit=4 * MIB) as recording:
        model(torch.rand(4096, 64)).sum().backward()
    action = findings_of(recording.profile)["activations"]["action"]
    assert "Reduce the batch size" in action and "no_grad" not in action


def test_time_outside_the_model_is_blamed_on_no_layer():
    model = deep_model()
    findings = findings_of(recorded(lambda: (model(torch.rand(64)), time.sleep(0.5), model(torch.rand(64))), model))
    assert "test_advice.py:" in findings["hot_line"]["source"] and "hotspot" not in findings


def test_a_loss_is_not_told_to_change_its_memory_format():
    model, logits, labels = nn.CrossEntropyLoss(), torch.rand(512, 4096), torch.zeros(512, dtype=torch.int64)
    action = findings_of(layerscope.profile(model, (logits, labels), iterations=1))["scratch"]["action"]
    assert action == "Compute the loss in chunks of rows."


def test_the_batch_that_the_bytes_for_each_row_promise_does_fit():
    model = deep_model()

    def training(batch):
        model.zero_grad()
        return recorded(lambda: model(torch.rand(batch, 64)).square().sum().backward(), model)

    small = training(256)
    kib = float(re.search(r"at most ([\d.]+) KiB for each", findings_of(small)["activations"]["text"])[1])
    limit = 8 * MIB
    batch = 256 + int((limit - summary_of(small)["peak_bytes"]) / (kib * 1024))
    assert 0.8 * limit < summary_of(training(batch))["peak_bytes"] <= limit
