"""Models that are hard to hook, to feed or to run."""

import json
from collections import OrderedDict

import numpy as np
import torch
from analyzer import analyzer_network
from torch import Tensor, nn
from torch.utils.bundled_inputs import augment_model_with_bundled_inputs


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(8, 8, 3, padding=1)
        self.relu = nn.ReLU(inplace=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.relu(self.relu(self.conv(x)) + x)


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 8, 5, stride=4, padding=2, bias=False)
        self.blocks = nn.ModuleList([Block(), Block()])
        self.unused = nn.Linear(2, 2)
        self.head = nn.Linear(8, 10)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        for block in self.blocks:
            x = block(x)
        return self.head(x.view(x.size(0), x.size(1), -1).mean(2))


@torch.jit.interface
class Stage(nn.Module):
    def forward(self, input: Tensor) -> Tensor:
        pass


class Routes(nn.Module):
    """A loop, a branch, forks, and a child that is chosen at run time."""

    def __init__(self):
        super().__init__()
        self.looped = nn.Linear(4, 4)
        self.taken = nn.Tanh()
        self.skipped = nn.Sigmoid()
        self.forked = nn.ModuleList([nn.ReLU(), nn.GELU()])
        self.experts = nn.ModuleList([nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4)])

    def forward(self, x: Tensor, turns: int, expert: int) -> Tensor:
        for _ in range(turns):
            x = self.looped(x)
        x = self.taken(x) if x.size(0) > 1 else self.skipped(x)
        futures = [torch.jit.fork(layer, x) for layer in self.forked]
        x = torch.stack([torch.jit.wait(future) for future in futures]).sum(0)
        chosen: Stage = self.experts[expert]
        return chosen.forward(x)


class Temporaries(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.repeat(4).exp()[:256].clone()


class Join(nn.Module):
    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return x + skip


class Skips(nn.Module):
    """The last layer needs the first one's output again, as in a U-Net."""

    def __init__(self):
        super().__init__()
        self.down = nn.Tanh()
        self.wide = nn.Linear(16, 64, bias=False)
        self.narrow = nn.Linear(64, 16, bias=False)
        self.up = Join()

    def forward(self, x: Tensor) -> Tensor:
        skip = self.down(x)
        return self.up(self.narrow(self.wide(skip)), skip)


class Stateful(nn.Module):
    """Fails unless every pass finds its state and its input as the first one did."""

    def __init__(self):
        super().__init__()
        self.register_buffer("count", torch.zeros(1))
        self.seen = torch.jit.Attribute([], list[int])
        self.turn = 0

    def forward(self, x: Tensor) -> Tensor:
        assert int(self.count) == 0 and len(self.seen) == 0 and self.turn == 0
        assert x.dim() == 1 and float(x.max()) <= 1
        self.count += 1
        self.seen.append(1)
        self.turn += 1
        print("called")
        return x.add_(5).unsqueeze_(0)


class Endless(nn.Module):
    def forward(self, x: Tensor, kind: str) -> Tensor:
        kept: list[Tensor] = []
        turns = 0
        while turns >= 0:
            turns = (turns + 1) % 1000
            if kind == "steps":
                x = x.t()
            elif kind == "memory":
                kept.append(x + 1)
        return x + len(kept)


class EndlessLoad(nn.Module):
    def __init__(self):
        super().__init__()
        self.size = 1

    @torch.jit.export
    def __getstate__(self) -> tuple[int, bool]:
        return self.size, self.training

    @torch.jit.export
    def __setstate__(self, state: tuple[int, bool]) -> None:
        self.size, self.training = state
        while self.size > 0:
            self.size = self.size % 7 + 1

    def forward(self, x: Tensor) -> Tensor:
        return x * self.size


class Divides(nn.Module):
    def forward(self, x: Tensor, divisor: int) -> Tensor:
        assert divisor >= 0, "no negative divisors"
        return x + x.size(0) % divisor


class Gradient(nn.Module):
    def forward(self, positions: Tensor) -> Tensor:
        positions.requires_grad_(True)
        force = torch.autograd.grad([positions.square().sum()], [positions])[0]
        assert force is not None
        return force


class Recommender(nn.Module):
    def __init__(self):
        super().__init__()
        self.numbers = nn.Linear(9, 4)
        self.items = nn.Embedding(321, 4)

    def forward(self, batch: dict[str, Tensor], scale: float = 0.5, bias: Tensor | None = None) -> Tensor:
        y = self.numbers(batch["numbers"]) * scale + self.items(batch["item"])
        return y if bias is None else y + bias


class Policy(nn.Module):
    def __init__(self):
        super().__init__()
        self.memory = nn.LSTM(11, 7, 2)

    def forward(self, seen: Tensor, state: tuple[Tensor, Tensor]) -> Tensor:
        return self.memory(seen, state)[0]


class Codec(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(6, 2)

    @torch.jit.export
    def encode(self, x: Tensor) -> Tensor:
        return self.fc(x)

    @torch.jit.export
    def decode(self, z: Tensor) -> Tensor:
        return z @ self.fc.weight


class Sized(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Conv2d(3, 2, 1))
        self.image_size = 40


class Frames(nn.Module):
    """Takes its channels last, and only frames of 84 by 84."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(4, 2, 8, 4), nn.Flatten(), nn.Linear(2 * 20 * 20, 3))

    def forward(self, frames: Tensor) -> Tensor:
        return self.layers(frames.permute(0, 3, 1, 2) / 255)


class Spectrum(nn.Module):
    def forward(self, sound: Tensor) -> Tensor:
        return torch.stft(sound, 400, return_complex=True).abs()


class MakesOnes(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x + torch.ones(4, device=x.device)


class Casts(nn.Module):
    """A trace of it records float32 for the cast."""

    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x: Tensor) -> Tensor:
        return self.fc(x.to(self.fc.weight.dtype))


class Upcasts(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.float().exp()


class Custom(nn.Module):
    """Its operators are renamed after saving, to those of the test library."""

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return torch.maximum(a, b)


class Wide(nn.Module):
    """Has as many attributes as a very long Sequential."""

    def __init__(self):
        super().__init__()
        for number in range(2100):
            setattr(self, f"n{number}", number)
        self.first = nn.Linear(4, 8)
        self.second = nn.Linear(8, 2)

    def forward(self, x):
        return self.second(self.first(x)).repeat(self.n3, self.n2099)


class Réseau(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x


class Accented(nn.Module):
    def forward(self, entrée: Tensor) -> Tensor:
        return entrée


def write(folder):
    one = nn.Sequential
    odd_names = ["=1+1", "<b>&x", "a,b;c"]
    scripted = {
        "residual": Residual(),
        "routes": Routes(),
        "wide": Wide(),
        "memory": one(nn.Tanh(), nn.ReLU(True), Temporaries(), nn.Unflatten(0, (2, -1))),
        "skips": Skips(),
        "skips_fixed": Skips().requires_grad_(False),
        "analyzer": analyzer_network(),
        "stateful": Stateful(),
        "endless": Endless(),
        "endless_load": EndlessLoad(),
        "divides": Divides(),
        "gradient": Gradient(),
        "recommender": Recommender(),
        "policy": Policy(),
        "codec": Codec(),
        "sized": Sized(),
        "custom": Custom(),
        "upcasts": Upcasts(),
        "frames": Frames(),
        "spectrum": Spectrum(),
        "words": one(nn.Embedding(77, 4)),
        "audio": one(nn.Conv1d(1, 2, 400, 160)),
        "digits": one(nn.Conv2d(1, 4, 5), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(4 * 12 * 12, 10)),
        "accented_class": Réseau(),
        "accented_argument": Accented(),
        "accented_layer": one(OrderedDict({"größe": nn.Tanh()})),
        "half": one(nn.Linear(6, 2)).half(),
        "odd_names": one(OrderedDict((name, nn.Linear(4, 4)) for name in odd_names)),
    }
    for name, model in scripted.items():
        torch.jit.script(model.eval()).save(folder / f"{name}.pt")

    image = torch.rand(2, 3, 32, 32)
    torch.jit.trace(Residual().eval(), image).save(folder / "residual_traced.pt")
    torch.jit.freeze(torch.jit.script(Residual().eval())).save(folder / "residual_frozen.pt")
    torch.jit.trace(MakesOnes(), torch.rand(4)).save(folder / "makes_ones.pt")
    torch.jit.trace(Casts(), torch.rand(4)).save(folder / "casts.pt")
    trained = one(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout())
    torch.jit.script(trained).save(folder / "saved_training.pt")
    torch.jit.trace(trained, torch.rand(3, 4), check_trace=False).save(folder / "traced_training.pt")

    bundled = torch.jit.script(one(nn.Embedding(77, 4)))
    augment_model_with_bundled_inputs(bundled, [(torch.tensor([[3, 9, 5]]),)])
    bundled.save(folder / "bundled.pt")
    config = {"config.txt": json.dumps({"imgsz": [64, 96], "batch": 2})}
    torch.jit.script(Residual().eval()).save(folder / "with_config.pt", _extra_files=config)
    torch.jit.script(Residual().eval()).save(folder / "bad_config.pt", _extra_files={"config.txt": '{"imgsz": [6'})

    np.save(folder / "ids.npy", np.asfortranarray(np.array([[1, 2, 3], [4, 5, 76]], ">i8")))
    np.save(folder / "bad_ids.npy", np.array([1, 500]))
