"""Making a script fit a GPU that is not there."""

import json
import os
import subprocess
import sys

from common import CLI, by
from dryruns import PRELUDE, WITHOUT_GPU, dry_run

BODY = """
with torch.device("cuda"):
    net = nn.Sequential(*[nn.Sequential(nn.Linear(256, 4096), nn.GELU(), nn.Linear(4096, 256)) for _ in range(6)])
optimizer = torch.optim.SGD(net.parameters(), 0.1, fused=True)
while True:
    optimizer.zero_grad()
    net(torch.rand(65536, 256, device="cuda")).sum().backward()
    optimizer.step()
"""


def test_the_cheapest_row_that_fits_comes_first_and_its_code_fits(tmp_path):
    (tmp_path / "run.py").write_text(PRELUDE + BODY)
    words = [CLI, "tune", "run.py", "--python", sys.executable, "--dry-run", "L4", "--fit-memory", "10GiB"]
    variables = os.environ | WITHOUT_GPU | {"XDG_CACHE_HOME": str(tmp_path.parent / "cache")}
    done = subprocess.run([*words, "--format", "json"], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rows = json.loads(done.stdout)
    assert [row["change"] for row in rows if row["fits"] == "yes"] == ["bfloat16", "checkpoint=0-2", "checkpoint=*"]
    assert by("change", rows)["none"]["peak_bytes"] > 12 * 2**30
    assert all(row["speedup"] is None and row["time_ns"] is None for row in rows)
    assert rows[0]["macs_change_pct"] == 0 < rows[1]["macs_change_pct"] < rows[2]["macs_change_pct"]

    pasted = BODY.replace("optimizer =", rows[1]["code"] + "\noptimizer =")
    profile, _ = dry_run(tmp_path, pasted, "--memory-limit", "10GiB")
    assert by("key", profile.rows("summary"))["peak_bytes"]["value"] == rows[1]["peak_bytes"]
