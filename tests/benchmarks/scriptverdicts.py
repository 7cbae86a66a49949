"""How often the timing of two scripts in turn, which `tune` and `compare` share, finds a gain that is there or not."""

import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from figures import Row
from rig import run

TRIALS = 20
# Nine blocks do a tenth less work than ten.
SCRIPT = """
import torch
from torch import nn
torch.set_num_threads(1)
blocks = [nn.Sequential(nn.Linear(256, 1024), nn.GELU(), nn.Linear(1024, 256)) for _ in range({blocks})]
model = nn.Sequential(*blocks).to("{device}")
optimizer = torch.optim.AdamW(model.parameters())
x = torch.rand({rows}, 256, device="{device}")
while True:
    optimizer.zero_grad()
    model(x).square().mean().backward()
    optimizer.step()
"""


def scripts(rig):
    with tempfile.TemporaryDirectory() as folder:
        files = {blocks: Path(folder, f"blocks{blocks}.py") for blocks in (10, 9)}
        for blocks, file in files.items():
            file.write_text(SCRIPT.format(blocks=blocks, device=rig.device, rows=32 if rig.device == "cpu" else 16384))
        compare = (rig.program("layerscope-cli"), "compare", "--python", sys.executable, "--format", "json", files[10])
        with ThreadPoolExecutor(2 if rig.device == "cpu" else 1) as pool:
            same, faster = pool.map(lambda file: [run(*compare, file).json()[0] for _ in range(TRIALS)], files.values())
    wins = sum(root["verdict"] == "faster" for root in same)
    losses = sum(root["verdict"] == "slower" for root in same)
    found = sum(root["verdict"] == "faster" for root in faster)
    change = statistics.median((root["low_change_pct"] + root["high_change_pct"]) / 2 for root in faster)
    yield Row(
        "False wins of a script against itself", f"{wins} of {TRIALS}", "≤ 1", wins <= 1, f"{losses} false losses"
    )
    yield Row("A 10% gain in a script found", f"{found} of {TRIALS}", "≥ 18", found >= 18, f"found as {change:+.1f}%")
