"""Whose a recording's gradients are, and how many bytes they take."""

import layerscope
import torch
from common import MIB, summary_of
from torch import nn


def record_step(model, parameters, backward):
    """The peak comes after the step, and the gradients are gone before the recording ends."""
    optimizer = torch.optim.SGD(parameters)
    with layerscope.record(model) as recording:
        backward()
        optimizer.step()
        torch.empty(MIB)
        optimizer.zero_grad()
    return recording.profile


def blocks_of(profile):
    return {(block["kind"], block["path"], block["content"], block["bytes"]) for block in profile.rows("peak")}


def test_a_tied_weight_counts_once_and_a_frozen_one_has_none():
    model = nn.Sequential(*(nn.Linear(5, 5, bias=False) for _ in range(3)))
    model[1].weight = model[0].weight
    model[2].requires_grad_(False)
    profile = record_step(model, model.parameters(), lambda: model(torch.rand(5)).sum().backward())
    assert summary_of(profile)["gradient_bytes"] == 100
    assert {block for block in blocks_of(profile) if block[0] == "gradient"} == {
        ("gradient", "0", "weight.grad 5×5", 100)
    }


def test_a_parameter_of_no_module_is_weights_with_a_gradient():
    model, scale = nn.Linear(5, 7, bias=False), nn.Parameter(torch.ones(7))
    profile = record_step(model, [model.weight, scale], lambda: (model(torch.rand(5)) * scale).sum().backward())
    assert summary_of(profile)["gradient_bytes"] == (35 + 7) * 4
    assert blocks_of(profile) >= {
        ("weights", "", "parameter 7", 28),
        ("gradient", "(other)", "parameter.grad 7", 28),
    }


def test_gradients_in_one_block_count_with_their_own_elements():
    model, bucket = nn.Linear(5, 7), torch.zeros(1000)
    model.weight.grad, model.bias.grad = bucket[:35].view(7, 5), bucket[35:42]
    profile = record_step(model, model.parameters(), lambda: model(torch.rand(5)).sum().backward())
    assert summary_of(profile)["gradient_bytes"] == (35 + 7) * 4
    assert [block[3] for block in blocks_of(profile) if block[0] == "gradient"] == [4000]


def test_a_lazy_parameters_gradient_is_named_without_an_optimiser():
    model = nn.Sequential(nn.LazyLinear(7, bias=False))
    with layerscope.record(model) as recording:
        model(torch.rand(5)).sum().backward()
        torch.empty(MIB)
    assert ("gradient", "0", "weight.grad 7×5", 140) in blocks_of(recording.profile)
