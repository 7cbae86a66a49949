"""Models for training steps and for GPUs, and the peaks that torch.optim really reaches."""

import json
from itertools import accumulate

import torch
from torch import Tensor, nn

OPTIMIZERS = {
    "sgd": torch.optim.SGD,
    "momentum": lambda parameters: torch.optim.SGD(parameters, momentum=0.9),
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
}


class Classifier(nn.Module):
    """With a frozen layer and an unused one, neither of which gets any state."""

    def __init__(self):
        super().__init__()
        self.frozen = nn.Linear(32, 256).requires_grad_(False)
        self.body = nn.Sequential(nn.Linear(256, 256, bias=False), nn.Tanh(), nn.Linear(256, 384))
        self.unused = nn.Linear(256, 256)

    def forward(self, x: Tensor) -> Tensor:
        return self.body(self.frozen(x))


class Mixture(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.rand(2, 8, 16).bfloat16())

    def forward(self, x: Tensor, ends: Tensor) -> Tensor:
        return torch._grouped_mm(x, self.weight, ends)


class Attends(nn.Module):
    def forward(self, token: Tensor, cache: Tensor) -> Tensor:
        return token @ cache.mT


class Halves(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.view(x.size(0) // 2, -1) * 0.5


class Packs(nn.Module):
    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        return torch._pack_padded_sequence(x, lengths.cpu().sort(descending=True)[0], False)[0]


def eager_peak(batch, make_optimizer):
    """Of the second step, from PyTorch's own log of allocations."""
    with torch.profiler.profile(profile_memory=True) as profiler:
        model, x = Classifier(), torch.rand(batch, 32)
        optimizer = make_optimizer(model.parameters())
        for _ in range(2):
            optimizer.zero_grad()
            output = model(x)
            output.sum().backward()
            del output
            optimizer.step()
    changes = [(e.start_ns(), e.nbytes()) for e in profiler.profiler.kineto_results.events() if e.name() == "[memory]"]
    return max(accumulate(change for _, change in sorted(changes)))


def write(folder):
    torch.jit.script(Classifier()).save(folder / "classifier.pt")
    torch.jit.script(nn.Sequential(nn.Embedding(100, 8, sparse=True))).save(folder / "sparse_gradient.pt")
    torch.jit.script(Attends()).save(folder / "attends.pt")
    torch.jit.script(Mixture()).save(folder / "mixture.pt")
    torch.jit.trace(Halves(), torch.rand(4, 2)).save(folder / "halves.pt")
    torch.jit.trace(Packs(), (torch.rand(3, 2, 4), torch.tensor([2, 3]))).save(folder / "packs.pt")
    lstm = nn.LSTM(4, 4, num_layers=2, dropout=0.5).eval()
    torch.jit.trace(lstm, torch.rand(3, 1, 4)).save(folder / "lstm_in_eval.pt")
    peaks = {f"{name} {batch}": eager_peak(batch, make) for name, make in OPTIMIZERS.items() for batch in (1, 1024)}
    (folder / "peaks.json").write_text(json.dumps(peaks))
