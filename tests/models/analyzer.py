"""In a file of its own, because the GPU check takes it along, and has nothing but PyTorch."""

from torch import nn


def analyzer_network():
    """The network of Pytorch_Analyzer's published table: (channels, kernel) or a pooling."""
    layers, channels = [], 3
    for stage in [(32, 3), None, (64, 3), None, (128, 3), (64, 1), (128, 3), None, (1000, 1)]:
        if stage is None:
            layers.append(nn.MaxPool2d(2))
            continue
        conv = nn.Conv2d(channels, stage[0], stage[1], padding=stage[1] // 2)
        channels = stage[0]
        layers += [conv, nn.LeakyReLU(), nn.BatchNorm2d(channels)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(16000, 10), nn.LeakyReLU())
