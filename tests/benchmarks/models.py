"""Writes one of the benchmark's models, with seeded random weights: models.py NAME FILE"""

import copy
import sys
import warnings
from pathlib import Path

import torch
from catalog import INPUTS
from torch import nn


def tiny_layers(count):
    return nn.Sequential(*(nn.ReLU() if index % 2 else nn.Linear(16, 16) for index in range(count)))


def torchvision_model(name):
    import torchvision

    return torchvision.models.get_model(name)


class Bert(nn.Module):
    """The size that is known as BERT-Mini."""

    def __init__(self):
        from transformers import BertConfig, BertModel

        super().__init__()
        config = BertConfig(hidden_size=256, num_hidden_layers=4, num_attention_heads=4, intermediate_size=1024)
        self.bert = BertModel(config)

    def forward(self, ids):
        return self.bert(input_ids=ids)[0]


class Products(nn.Module):
    """Does the same product `count` times. Its cost is known, up to a factor."""

    def __init__(self, weight, count):
        super().__init__()
        self.weight = weight
        self.count = count

    def forward(self, x):
        for _ in range(self.count):
            x = torch.mm(x, self.weight)
        return x


def graded(side):
    weight = nn.Parameter(torch.eye(side))
    return nn.Sequential(*(Products(weight, count) for count in (1, 2, 4, 8)))


class Loop(nn.Module):
    """Three modules that take any even number of steps."""

    def __init__(self, steps):
        super().__init__()
        self.turns = steps // 2
        self.linear = nn.Linear(16, 16)
        self.relu = nn.ReLU()

    def forward(self, x):
        for _ in range(self.turns):
            x = self.relu(self.linear(x))
        return x


def many_modules(count):
    """Blocks of a hundred modules. Copying a scripted block is much quicker than scripting each."""
    block = torch.jit.script(tiny_layers(99).eval())
    return nn.Sequential(*(copy.deepcopy(block) for _ in range(count // 100)))


MODELS = {
    "tiny": lambda: tiny_layers(1000),
    "mobilenet": lambda: torchvision_model("mobilenet_v3_small"),
    "resnet": lambda: torchvision_model("resnet18"),
    "bert": Bert,
    "transformer": lambda: nn.TransformerEncoder(nn.TransformerEncoderLayer(128, 4, 512, batch_first=True), 4),
    "graded": lambda: graded(256),
    "graded-gpu": lambda: graded(4096),
    "stack-20": lambda: nn.Sequential(*(nn.Linear(256, 256) for _ in range(20))),
    "stack-21": lambda: nn.Sequential(*(nn.Linear(256, 256) for _ in range(21))),
    "modules-10k": lambda: many_modules(10_000),
    "modules-100k": lambda: many_modules(100_000),
    "steps-100k": lambda: Loop(100_000),
    "steps-1m": lambda: Loop(1_000_000),
    "large": lambda: nn.Sequential(*(nn.Linear(4096, 4096) for _ in range(30))),
}


def eager(name):
    torch.manual_seed(0)
    return MODELS[name]().eval()


def example(name):
    dtype, shape = INPUTS[name]
    return torch.randint(1000, shape) if dtype == "int64" else torch.randn(shape)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, file = sys.argv[1], Path(sys.argv[2])
    model = eager(name)
    part = file.with_suffix(".part")
    (torch.jit.trace(model, example(name), check_trace=False) if name == "bert" else torch.jit.script(model)).save(part)
    part.rename(file)
