"""Writes the two built-in samples beside this script. Their weights are random and seeded."""

import io
import zipfile
from pathlib import Path

import torch
from torch import Tensor, nn


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.norm1 = nn.BatchNorm2d(outputs)
        self.relu = nn.ReLU(inplace=True)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.norm2 = nn.BatchNorm2d(outputs)
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride) if stride > 1 else None

    def forward(self, x: Tensor) -> Tensor:
        y = self.norm2(self.conv2(self.relu(self.norm1(self.conv1(x)))))
        result: Tensor = self.relu(y + (x if self.shortcut is None else self.shortcut(x)))
        return result


class ResidualCnn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 12, 5, 2, padding=2), nn.BatchNorm2d(12), nn.ReLU(), nn.MaxPool2d(2))
        widths = [(12, 12), (12, 24), (24, 24), (24, 48)]
        self.blocks = nn.Sequential(*(ResidualBlock(*pair) for pair in widths))
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(48, 10))

    def forward(self, images: Tensor) -> Tensor:
        scores: Tensor = self.head(self.blocks(self.stem(images)))
        return scores


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.scale = (width // heads) ** -0.5
        self.qkv = nn.Linear(width, 3 * width)
        self.softmax = nn.Softmax(-1)
        self.out = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.qkv(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind()
        weights = self.softmax(query * self.scale @ key.transpose(-1, -2))
        result: Tensor = self.out((weights @ value).transpose(1, 2).flatten(2))
        return result


class EncoderLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width)
        self.attention = Attention(width, 4)
        self.norm2 = nn.LayerNorm(width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attention(self.norm1(x))
        result: Tensor = x + self.mlp(self.norm2(x))
        return result


class Transformer(nn.Module):
    def __init__(self, words: int = 256, width: int = 48) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, width)
        self.layers = nn.Sequential(*(EncoderLayer(width) for _ in range(3)))
        self.head = nn.Linear(width, words)
        self.head.weight = self.embedding.weight

    def forward(self, tokens: Tensor) -> Tensor:
        logits: Tensor = self.head(self.layers(self.embedding(tokens)))
        return logits


def save(model: nn.Module, example: Tensor, name: str) -> None:
    """Traces the model, and leaves out the debug records, which hold the paths of its maker."""
    traced = io.BytesIO()
    torch.jit.save(torch.jit.trace(model.eval(), example), traced)
    with (
        zipfile.ZipFile(traced) as source,
        zipfile.ZipFile(Path(__file__).with_name(name), "w") as target,
    ):
        for record in source.namelist():
            if not record.endswith((".debug_pkl", "serialization_id")):
                target.writestr(zipfile.ZipInfo(record), source.read(record), zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    torch.manual_seed(0)
    save(ResidualCnn(), torch.rand(8, 3, 160, 160), "residual-cnn.pt")
    save(Transformer(), torch.randint(256, (4, 192)), "transformer.pt")
