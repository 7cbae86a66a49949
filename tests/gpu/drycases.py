"""Ordinary GPU scripts, to run both on a GPU and as dry runs: drycases.py CASE. It prints PyTorch's peaks as JSON."""

import json
import sys
from functools import partial

import networks
import published
import torch

STEPS = 4


def train(model, x, dtype=None):
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(STEPS):
        optimizer.zero_grad()
        with torch.autocast("cuda", dtype, enabled=dtype is not None):
            loss = model(x).float().square().mean()
        loss.backward()
        optimizer.step()


def train_mlp():
    train(networks.classifier().cuda(), torch.rand(8192, 512, device="cuda"))


def train_encoder(is_compiled=False):
    layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 2 if is_compiled else 12).cuda()
    train(torch.compile(model) if is_compiled else model, torch.rand(16, 512, 1024, device="cuda"), torch.bfloat16)


def train_lstm():
    model = networks.Recurrent()
    model.lstm = torch.nn.LSTM(512, 1024, num_layers=3)
    train(model.cuda(), torch.rand(256, 128, 512, device="cuda"))


def train_resnet(dtype=None, layout=torch.contiguous_format):
    x = torch.rand(128, 3, 224, 224, device="cuda").to(memory_format=layout)
    train(networks.resnet18().train().to("cuda", memory_format=layout), x, dtype)


def generate():
    import transformers

    config = transformers.LlamaConfig(hidden_size=2048, intermediate_size=8192, num_hidden_layers=16)
    with torch.device("cuda"):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.generate(torch.randint(3, 1000, (8, 1024)).cuda(), min_new_tokens=32, max_new_tokens=32, do_sample=False)


def from_published(*names):
    return {name: published.CASES[name][1] for name in names}


# Each case's function, by the packages that it needs besides PyTorch.
CASES = {
    (): {
        "mlp": train_mlp,
        "encoder": train_encoder,
        "encoder-compiled": partial(train_encoder, is_compiled=True),
        "lstm": train_lstm,
        "resnet18": train_resnet,
        "resnet18-autocast": partial(train_resnet, torch.bfloat16),
        "resnet18-channels-last": partial(train_resnet, torch.bfloat16, torch.channels_last),
    },
    ("transformers",): {"generate": generate} | from_published("bert", "vit"),
    ("transformers", "peft"): from_published("llama-lora", "llama-full"),
    ("torchvision",): from_published("convnext", "mnasnet", "mobilenet", "regnet", "resnet101", "vgg16"),
}

if __name__ == "__main__":
    next(cases[sys.argv[1]] for cases in CASES.values() if sys.argv[1] in cases)()
    free, total = torch.cuda.mem_get_info()
    peaks = {"peak_bytes": torch.cuda.max_memory_allocated(), "reserved_bytes": torch.cuda.max_memory_reserved()}
    print(json.dumps(peaks | {"total_bytes": total, "outside_bytes": total - free - torch.cuda.memory_reserved()}))
