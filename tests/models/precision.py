"""Scripts with autocast regions, and tensors that a change of type can miss.

NAME.expected holds the arguments and outputs of one call, as in exports.py.
"""

import torch
from structures import Stage
from torch import Tensor, nn


class Pair(nn.Module):
    def __init__(self):
        super().__init__()
        self.low = nn.Linear(4, 4)
        self.exact = nn.Linear(4, 4)

    def forward(self, x: Tensor) -> Tensor:
        y = self.low(x)
        with torch.autocast("cpu", enabled=False):
            return self.exact(y.float())


class Regions(nn.Module):
    def __init__(self):
        super().__init__()
        self.pair = Pair()
        self.norm = nn.LayerNorm(4)
        self.narrow = nn.Linear(4, 4)
        self.on_gpu = nn.Linear(4, 4)
        self.after = nn.Linear(4, 4)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        with torch.autocast("cpu"):
            y = self.pair(x)
            product = y @ y.t()
            normed = self.norm(self.pair.low(y))
            with torch.autocast("cpu", dtype=torch.float16):
                for _ in range(x.size(0)):
                    y = self.narrow(y)
        with torch.autocast("cuda", dtype=torch.float16):
            x = self.on_gpu(x)
        return product, normed, y, x, self.after(x)


class Switched(nn.Module):
    """TorchScript's own executor refuses a setting that is not a constant."""

    def __init__(self):
        super().__init__()
        self.pair = Pair()
        self.after = nn.Linear(4, 4)

    def forward(self, x: Tensor, enabled: bool) -> tuple[Tensor, Tensor]:
        with torch.autocast(x.device.type, dtype=torch.float16, enabled=enabled):
            y = self.pair.low(self.pair(x))
        return y, self.after(x)


class Chosen(nn.Module):
    """It also refuses a callee that is chosen at run time."""

    def __init__(self):
        super().__init__()
        self.experts = nn.ModuleList([nn.Tanh(), nn.Linear(4, 4)])

    def forward(self, x: Tensor, expert: int) -> Tensor:
        with torch.autocast("cpu", dtype=torch.bfloat16):
            chosen: Stage = self.experts[expert]
            return chosen.forward(x)


class Neighbours(nn.Module):
    def __init__(self, edges):
        super().__init__()
        self.edges = nn.Parameter(edges)
        self.register_buffer("none", torch.zeros(6, 6).to_sparse())

    def forward(self, x: Tensor) -> Tensor:
        return torch.sparse.mm(self.edges, x) + torch.sparse.mm(self.none, x)


class Cached(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.register_buffer("kept", torch.zeros(0, 4))

    def forward(self, x: Tensor, past: Tensor) -> Tensor:
        return self.fc(torch.cat([self.kept, past, x]))


def save(folder, name, saved, *arguments, reference=None):
    saved.save(folder / f"{name}.pt")
    with torch.no_grad():
        outputs = (reference or torch.jit.load(folder / f"{name}.pt"))(*arguments)
    outputs = list(outputs) if isinstance(outputs, tuple) else [outputs]
    torch.save([(list(arguments), outputs)], folder / f"{name}.expected")


def write(folder):
    x = torch.rand(2, 4)
    regions, switched, chosen = Regions().eval(), Switched().eval(), Chosen().eval()
    save(folder, "autocast", torch.jit.script(regions), x)
    save(folder, "autocast_frozen", torch.jit.freeze(torch.jit.script(regions)), x)
    with torch.autocast("cpu", cache_enabled=False):
        traced = torch.jit.trace(Pair().eval(), x, check_trace=False)
    save(folder, "autocast_traced", traced, x)
    save(folder, "autocast_on", torch.jit.script(switched), x, True, reference=switched)
    save(folder, "autocast_off", torch.jit.script(switched), x, False, reference=switched)
    save(folder, "autocast_chosen", torch.jit.script(chosen), x, 1, reference=chosen)
    torch.jit.script(Neighbours(torch.eye(6).to_sparse())).save(folder / "sparse_coo.pt")
    torch.jit.script(Neighbours(torch.eye(6).to_sparse_csr())).save(folder / "sparse_csr.pt")
    torch.jit.script(Cached()).save(folder / "cached.pt")
