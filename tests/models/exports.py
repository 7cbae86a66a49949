"""torch.export archives, each with the outputs that PyTorch gives for it.

NAME.expected is a list of calls. Each holds the arguments, the flattened outputs, the buffers afterwards, and which
outputs require gradients. Nothing here may need TorchScript, which PyTorch 2.16 cannot write.
"""

import copy
from collections import namedtuple

import torch
import torch.nn.functional as F
from torch import nn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan, while_loop
from torch.export import Dim
from torch.utils import _pytree as pytree


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(4, 4, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(4)
        self.relu = nn.ReLU(inplace=True)
        self.norm.running_mean.normal_()

    def forward(self, x):
        y = self.norm(self.relu(self.conv(x)))
        y += x
        return self.relu(y)


class Cnn(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 4, 3, stride=2)
        self.blocks = nn.ModuleList([Block(), Block()])
        self.pool = nn.MaxPool2d(2)
        self.unused = nn.Linear(2, 2)
        self.head = nn.Linear(4, 5)

    def forward(self, x):
        x = self.stem(x)
        for block in self.blocks:
            x = block(x)
        return self.head(self.pool(x).mean((2, 3)))


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(50, 8)
        self.layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, activation="gelu")
        self.head = nn.Linear(8, 50, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, ids):
        length = ids.shape[1]
        mask = torch.full((length, length), float("-inf")).triu(1)
        return self.head(self.layer(self.embed(ids), mask, is_causal=False))


class Lstm(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 4, num_layers=2, bidirectional=True, batch_first=True)
        self.head = nn.Linear(8, 2)

    def forward(self, x):
        y, (_, cell) = self.lstm(x)
        return self.head(y), cell


class Stored(nn.Module):
    """Every way to hold a tensor, and a module with two names that is called three times in a row."""

    def __init__(self):
        super().__init__()
        whole = torch.rand(6, 4)
        self.first = nn.Linear(4, 4)
        self.again = self.first
        self.fixed = nn.Parameter(torch.rand(4), requires_grad=False)
        self.top = nn.Parameter(whole[:2])
        self.rest = nn.Parameter(whole[2:].t())
        self.register_buffer("kept", torch.rand(4))
        self.register_buffer("passing", torch.rand(4).double(), persistent=False)
        self.register_buffer("nothing", torch.zeros(0, 4))
        self.register_buffer("narrow", torch.rand(4).to(torch.float8_e4m3fn))
        self.register_buffer("unsigned", torch.arange(4).to(torch.uint16))
        self.plain = torch.arange(4)

    def forward(self, x):
        x = self.again(self.first(self.first(x))) * self.fixed + self.kept + self.passing.float() + self.plain
        x = x + self.narrow.float() + self.unsigned.float()
        return torch.cat([x @ self.rest, self.top, self.nothing]) * torch.tensor([1.0, 2.0, 3.0, 4.0])


class Mutating(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm1d(4)
        self.register_buffer("count", torch.ones(()))

    def train(self, mode=True):
        return super().train(True)

    def forward(self, x):
        self.count += 1
        x.mul_(2)
        return self.norm(x) * self.count


Pair = namedtuple("Pair", "left right")
pytree._register_namedtuple(Pair, serialized_type_name="exports.Pair")


class Nested(nn.Module):
    def forward(self, features, pair, items, times, absent=None, *, scale, mode):
        y = (features["dense"] + features["more"][0] * features["more"][1] + pair.left - pair.right) * times
        return {"sum": y + sum(items) * scale, "parts": [*y.max(1), None, 3]}, y.shape[0] if mode == "rows" else absent


class Variadic(nn.Module):
    def forward(self, *tensors, **named):
        return tensors[0] - tensors[1] * named["weight"]


class Sizes(nn.Module):
    def forward(self, x, y, count):
        rows, columns = x.shape
        half = x[:, : columns // 2].reshape(rows * (columns // 2))
        ramp = torch.arange(torch.sym_max(rows, 3) + columns % 3 + torch.sym_min(rows, 100) ** 2 + count)
        scaled = (
            x * (columns / rows) / torch.sym_sqrt(columns) + (-rows) // 2 + (-rows) % 3 - torch.sym_int(columns * 0.7)
        )
        return half, ramp, scaled, y[1:] + x[:, 0], F.interpolate(x[None], scale_factor=1.5), rows * 2


class Guarded(nn.Module):
    def forward(self, x, pairs):
        return (x + 1 if x.shape[0] % 4 == 0 else x), pairs["all"].sum()


class Numbers(nn.Module):
    """Plain numbers where the operators declare tensors, and arguments of the rarer kinds."""

    def forward(self, x, ids):
        small = x.to(torch.bfloat16)
        image = x[None, None].contiguous(memory_format=torch.channels_last)
        return (
            (small * 0.1 + 2, 1 - ids, ids / 2, ids // 2, ids * 0.5, (ids > 1) * True, ids.int() + 1, 2**x),
            (torch.div(ids, 2, rounding_mode="floor"), x * 1j, x.clamp(max=float("inf")), x[:, ids], x.split(2, 1)),
            (image.clone(), torch.einsum("ab,cb->ac", x, x), F.pad(x, (1, 1), value=3), torch.where(x > 0.5, x, 0)),
            (x.new_ones(2, dtype=torch.int16), x.masked_fill(x > 0.5, float("nan")), F.avg_pool2d(image, 2)),
            (
                x.clone().copy_(2),
                torch.full((2,), True),
                x.view(torch.int32),
                x.var(1),
                x.norm(2, 1),
                x.round(decimals=1),
            ),
            (torch.max(x, x.t()), torch.min(x, x.t()), x.max(), x.std(), x.sum(dtype=torch.float64)),
        )


class Normalising(nn.Module):
    """Its cast back is in a branch that the export did not take."""

    def forward(self, x):
        y = x * x.to(torch.float32).pow(2).mean(1, keepdim=True).rsqrt()
        return y if x.dtype == torch.float32 else y.to(x.dtype)


class Casting(nn.Module):
    """Computes in float32 and casts back, as rotary embeddings do."""

    def __init__(self):
        super().__init__()
        self.rates = nn.Parameter(torch.rand(1, 4))
        self.head = nn.Sequential(Normalising(), nn.Linear(4, 4))

    def forward(self, x, places):
        rates = self.rates.to(torch.float32)
        angles = places[:, None].float().to(x.device) @ rates
        scores = self.head(x * angles.cos().to(x.dtype))
        return scores.masked_fill(torch.eye(4) > 0, torch.finfo(x.dtype).min).softmax(1)


class Solving(nn.Module):
    """Decomposing puts the inverse's check between effect tokens."""

    def forward(self, x):
        return torch.linalg.inv(x + 3 * torch.eye(3))


class Flattening(nn.Module):
    def forward(self, x):
        return x.contiguous().view(2, -1)


class Branching(nn.Module):
    def __init__(self):
        super().__init__()
        self.yes = nn.Linear(4, 4)
        self.no = nn.Sequential(nn.Linear(4, 8), nn.Linear(8, 4))

    def forward(self, x):
        y = torch.cond(x.sum() > 0, lambda x: self.yes(x), lambda x: self.no(x).cos(), (x,))
        return torch.cond(x.shape[0] > 3, lambda y: (y + 1, y * 2), lambda y: (y - 1, y / 2), (y,))


class Looping(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.Linear(4, 4).requires_grad_(False)

    def forward(self, x, turns):
        start = torch.zeros((), dtype=torch.int64)
        return while_loop(lambda i, x: i < turns, lambda i, x: (i + 1, self.cell(x).tanh()), (start, x))


class Hosting(nn.Module):
    """A loop and a branch below the root, in a module that is called twice."""

    def __init__(self):
        super().__init__()
        self.parts = nn.ModuleDict({"loop": Looping(), "branch": Branching()})

    def forward(self, x, turns):
        for _ in range(2):
            x = self.parts["loop"](x, turns)[1]
        return self.parts["branch"](x.abs())


class Decoding(nn.Module):
    """Export asks for the cache's length before the first layer, and for the number of rows kept before the last."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(9, 4)
        self.gate = nn.Tanh()

    def forward(self, ids, past):
        new = self.embed(ids)
        kept = past[past[:, 0] > -1]
        return torch.cat([kept, self.gate(new)]).view(kept.size(0) + 1, 4), past.view(past.size(0) * 4)


class Crowd(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(2, 2) if i in (255, 256, 599) else nn.Tanh() for i in range(600))

    def forward(self, x):
        for i in (599, 255, 512, 256):
            x = self.layers[i](x)
        return x


class Réseau(nn.Module):
    def __init__(self):
        super().__init__()
        self.层 = nn.Linear(2, 2)

    def forward(self, entrée):
        return self.层(entrée)


class Scanning(nn.Module):
    def forward(self, x, y):
        rows = map_rows(lambda row, y: row.sin() + y, x, y)
        return scan(lambda total, row: (total + row * y, total * 2), torch.zeros(4), rows)


class Wrapped(nn.Module):
    def __init__(self):
        super().__init__()
        self.frozen = nn.Linear(4, 4)
        self.lowered = nn.Linear(4, 4)
        self.last = nn.Embedding(3, 4)

    def forward(self, x, ids):
        with torch.no_grad():
            quiet = self.frozen(x)
        with torch.autocast("cuda", dtype=torch.float16):
            x = self.frozen(x)
        with torch.autocast("cpu", dtype=torch.bfloat16):
            low = self.lowered(x)
            found = self.lowered(self.last(ids))
        return quiet, low, found, self.frozen(x)


class Deep(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(3, 4)

    @torch.no_grad()
    def forward(self, ids):
        with torch.autocast("cpu", dtype=torch.float16):
            x = self.table(ids)
            with torch.autocast("cpu", dtype=torch.bfloat16):
                return x @ self.table(ids + 1).t()


class Asserting(nn.Module):
    def forward(self, x, count):
        taken = count.item()
        torch._check(taken >= 1)
        torch._check(taken <= 3)
        torch._assert_async((x < 5).all(), "too large")
        return x[:taken].to(torch.float64), x[x > 0.5], x * x.sum().item()


class Bagging(nn.Module):
    def __init__(self):
        super().__init__()
        self.bag = nn.EmbeddingBag(20, 4)

    def forward(self, ids, *, layout):
        return self.bag(ids, layout["offsets"])


def plain(value):
    """Without named tuples, which libtorch cannot unpickle."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(plain(item) for item in value)
    return value.detach().clone() if isinstance(value, torch.Tensor) else value


class Cached(nn.Module):
    def forward(self, ids, past, mask):
        return sum(past).sum(2) + ids + mask[:, 1:]


def save(folder, name, model, *calls, keywords=None, shapes=None, decomposed=False, strict=False):
    """The first call is the example. `decomposed` writes NAME_core as well."""
    keywords = keywords or {}
    model.eval()
    expected = []
    for arguments in calls:
        used = copy.deepcopy(model)
        outputs = pytree.tree_leaves(used(*copy.deepcopy(arguments), **keywords))
        tracked = [isinstance(output, torch.Tensor) and output.requires_grad for output in outputs]
        buffers = {path: buffer.double() for path, buffer in used.named_buffers(remove_duplicate=False)}
        expected.append(plain(([*arguments, *keywords.values()], outputs, buffers, tracked)))
    program = torch.export.export(model, copy.deepcopy(calls[0]), keywords, dynamic_shapes=shapes, strict=strict)
    programs = {name: program} | ({f"{name}_core": program.run_decompositions()} if decomposed else {})
    for stem, written in programs.items():
        torch.export.save(written, folder / f"{stem}.pt2")
        torch.save(expected, folder / f"{stem}.expected")


def write(folder):
    folder = folder / "exports"
    folder.mkdir(exist_ok=True)
    rand, number = torch.rand, torch.tensor
    batch = {0: Dim("batch", max=16)}

    cnn = Cnn()
    save(folder, "cnn", cnn, (rand(2, 3, 17, 17),), (rand(1, 3, 17, 17),), shapes=(batch,), decomposed=True)
    save(folder, "cnn_strict", cnn, (rand(2, 3, 17, 17),), strict=True)
    training = torch.export.export(copy.deepcopy(cnn).train(), (rand(2, 3, 17, 17),))
    torch.export.save(training, folder / "cnn_training.pt2")
    ids = [(torch.randint(50, shape),) for shape in ((2, 5), (3, 9))]
    save(folder, "transformer", Transformer(), *ids, shapes=(batch | {1: Dim("length", max=64)},), decomposed=True)
    save(folder, "lstm", Lstm(), (rand(2, 3, 3),), decomposed=True)
    save(folder, "stored", Stored(), (rand(2, 4),))
    save(folder, "mutating", Mutating(), (rand(3, 4),), decomposed=True)
    nested = ({"dense": rand(2, 3), "more": (rand(3), 2)}, Pair(rand(3), rand(1)), [rand(3), rand(2, 1)], 3, None)
    save(folder, "nested", Nested(), nested, keywords={"mode": "rows", "scale": rand(1)})
    save(folder, "variadic", Variadic(), (rand(2), rand(2)), keywords={"weight": rand(2)})
    rows = Dim("rows", min=2, max=40)
    shapes = ({0: rows, 1: Dim.DYNAMIC}, {0: rows + 1}, Dim.DYNAMIC)
    save(folder, "sizes", Sizes(), (rand(4, 6), rand(5), 3), (rand(7, 11), rand(8), 5), shapes=shapes)
    shapes = ({0: Dim.AUTO}, {"all": {0: 2 * Dim("pairs", min=3)}})
    save(folder, "guarded", Guarded(), (rand(8), {"all": rand(6)}), (rand(12), {"all": rand(10)}), shapes=shapes)
    save(folder, "numbers", Numbers(), (rand(4, 4), number([3, 0, 2])), decomposed=True)
    save(folder, "branching", Branching(), (rand(2, 4),), (-rand(5, 4),), shapes=(batch,))
    save(folder, "looping", Looping(), (rand(2, 4), number(3)), (rand(2, 4), number(0)))
    save(folder, "hosting_strict", Hosting(), (rand(2, 4), number(2)), strict=True)
    calls = [(number([3]), rand(length, 4)) for length in (5, 7)]
    save(folder, "decoding", Decoding(), *calls, shapes=(None, {0: Dim.AUTO}), decomposed=True)
    sizes = batch | {1: Dim("length", max=64)}
    cached = (torch.randint(9, (2, 5)), [rand(2, 5, 4) for _ in range(6)], rand(2, 6))
    save(folder, "cached", Cached(), cached, shapes=(sizes, [sizes] * 6, batch | {1: sizes[1] + 1}))
    save(folder, "crowd", Crowd(), (rand(2),))
    save(folder, "accents", Réseau(), (rand(2),))
    save(folder, "scanning", Scanning(), (rand(3, 4), rand(4)))
    save(folder, "wrapped", Wrapped(), (rand(2, 4), number([0, 2])))
    save(folder, "flattening", Flattening(), (rand(2, 3, 4, 4),))
    save(folder, "bagging", Bagging(), (torch.randint(20, (12,)),), keywords={"layout": {"offsets": torch.arange(12)}})
    save(folder, "casting", Casting(), (rand(4, 4), torch.arange(4)), decomposed=True)
    save(folder, "solving", Solving(), (rand(3, 3),), decomposed=True)
    save(folder, "deep", Deep(), (number([0, 1]),))
    save(folder, "asserting", Asserting(), (rand(4), number(2)), (rand(4), number(3)), decomposed=True)
