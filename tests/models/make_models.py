"""Writes the test models into the folder that is given. Their weights are random and seeded."""

import json
import sys
import warnings
from pathlib import Path

import counted
import exports
import mistakes
import precision
import structures
import torch
import training

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    structures.write(folder)
    precision.write(folder)
    exports.write(folder)
    torch.jit.script(exports.Cnn().eval()).save(folder / "exports" / "cnn.pt")
    mistakes.write(folder)
    training.write(folder)
    (folder / "counts.json").write_text(json.dumps(counted.write(folder), indent=1))
