"""The models of the GPU checks. They need nothing but PyTorch."""

import torch
from torch import Tensor, nn


class Block(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.relu = nn.ReLU(inplace=True)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        shortcut = [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)]
        self.downsample = nn.Sequential(*shortcut) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.relu(self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x))))) + self.downsample(x))


def resnet18():
    """With torchvision's names, which the published table goes by."""
    network = nn.Sequential()
    network.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
    network.bn1 = nn.BatchNorm2d(64)
    network.relu = nn.ReLU(inplace=True)
    network.maxpool = nn.MaxPool2d(3, 2, 1)
    for index, width in enumerate((64, 128, 256, 512), 1):
        network.add_module(f"layer{index}", nn.Sequential(Block(max(width // 2, 64), width), Block(width, width)))
    network.avgpool = nn.AdaptiveAvgPool2d(1)
    network.flatten = nn.Flatten()
    network.fc = nn.Linear(512, 1000)
    return network.eval()


def classifier():
    return nn.Sequential(nn.Linear(512, 4096), nn.GELU(), nn.Linear(4096, 4096), nn.GELU(), nn.Linear(4096, 10))


def small_layers(count=200):
    return nn.Sequential(*(nn.ReLU() if index % 2 else nn.Linear(16, 16) for index in range(count))).eval()


def encoder():
    """Traced with gradients on, its attention computes sizes in tensors."""
    layer = nn.TransformerEncoderLayer(64, 4, 128, dropout=0)
    return nn.TransformerEncoder(layer, 3, enable_nested_tensor=False).eval()


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(32, 64, num_layers=2, dropout=0.5)

    def forward(self, x: Tensor) -> Tensor:
        return self.lstm(x)[0]


class Packed(Recurrent):
    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        packed = nn.utils.rnn.pack_padded_sequence(x, lengths.cpu(), enforce_sorted=False)
        return nn.utils.rnn.pad_packed_sequence(self.lstm(packed)[0])[0]


class EndsOnHost(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).cpu()


class LowPrecision(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(16, 32)

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast("cuda", dtype=torch.float16):
            return self.fc(x)


class Calls(nn.Module):
    """Any function, with constant operands after the inputs."""

    def __init__(self, function, *operands):
        super().__init__()
        self.function = function
        self.count = len(operands)
        for index, operand in enumerate(operands):
            self.register_buffer(f"operand{index}", operand)

    def forward(self, x):
        return self.function(x, *(getattr(self, f"operand{index}") for index in range(self.count)))
