"""What a dry run computes, what it makes up, and what it keeps from the user's files."""

import os

import pytest
from common import summary_of, tree_of, warnings_of
from dryruns import GIB, dry_run, line_of

MODEL = """
model = nn.Linear(1024, 1024).cuda()
x = torch.rand(64, 1024, device="cuda")
"""


def run(folder, body, *options, **variables):
    return dry_run(folder, MODEL.replace("\n", "\n    ") + body, *options, **variables)


def test_small_tensors_that_follow_from_the_host_are_computed(tmp_path):
    profile, _ = run(
        tmp_path,
        """
    import threading
    def figures(device):
        lengths = torch.tensor([3, 700, 20]).to(device)
        mask = torch.arange(1000, device=device) < lengths[:, None]
        square = mask[:, None] & torch.ones(1000, 1000, dtype=torch.bool, device=device).tril()
        counts = torch.zeros(4, dtype=torch.long, device=device).index_add_(0, lengths % 4, lengths)
        with torch.autocast(device, torch.bfloat16):
            mean = mask.float().mean()
        ids = torch.cat([lengths, lengths.flip(0)])
        tensors = [square.sum(), mask.nonzero()[-1], mask.cumsum(1)[mask][:9], ids.unique(), ids.bincount().argmax(),
                   ids.sort().values, ids.repeat_interleave(ids)[-5:], counts, (mean * 1000).long()]
        return [tensor.tolist() for tensor in tensors], bool(mask.all()), torch.equal(ids[:3], lengths)
    assert figures("cuda") == figures("cpu")
    found = []
    thread = threading.Thread(target=lambda: found.append(figures("cuda")))
    thread.start(); thread.join()
    assert found == [figures("cpu")]
    assert sorted(torch.randperm(9, device="cuda").tolist()) == list(range(9))
    model(x)
    """,
    )
    assert (summary_of(profile)["exact"], warnings_of(profile)) == ("yes", "")


def test_printing_checking_and_scaling_a_loss_are_no_guesses(tmp_path):
    profile, _ = run(
        tmp_path,
        """
    optimizer, scaler = torch.optim.AdamW(model.parameters()), torch.amp.GradScaler()
    labels = torch.randint(1024, (64,)).cuda()
    for step in range(100):
        with torch.autocast("cuda", torch.float16):
            logits = model(x)
            loss = nn.functional.cross_entropy(logits, labels)
        assert torch.isfinite(loss) and not loss.isnan().any()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer); scaler.update()
        print(loss, f"{loss:.3f}", loss.item(), (logits.argmax(1) == labels).sum().item())
    """,
    )
    summary = summary_of(profile)
    assert (summary["exact"], warnings_of(profile), summary["warmup"]) == ("yes", "", 2)
    assert summary["optimizer_bytes"] >= 2 * 4 * 1024 * 1024


def test_sizes_and_branches_on_made_up_values_are_named(tmp_path):
    profile, done = run(
        tmp_path,
        """
    scores = model(x)
    chosen = x[scores.sum(1) > 1e9]  # mask
    assert len(chosen) == 64
    counts = scores[:, :8].topk(2).indices.flatten().bincount().tolist()  # routes
    assert len(counts) == 8 and min(counts) > 0 and sum(counts) == 128
    if scores.mean() > 0: pass  # branches
    if scores.mean().item() < 3: pass  # compares
    if scores.cpu().double().sum() > 0: pass  # host
    """,
    )
    for tag in ("mask", "routes", "branches", "compares", "host"):
        assert f"At {line_of(tmp_path, tag)}, " in warnings_of(profile)
    assert summary_of(profile)["exact"] == "no" and "This is not exact" in done.stderr


def test_a_recurrent_layer_is_an_estimate(tmp_path):
    profile, _ = dry_run(tmp_path, "nn.LSTM(64, 256).cuda()(torch.rand(100, 32, 64).cuda())[0].sum().backward()")
    assert tree_of(profile)[""]["layer_bytes"] > 100 * 32 * 256 * 4 * 6
    assert "recurrent" in warnings_of(profile) and summary_of(profile)["exact"] == "no"


def test_a_tight_fit_with_convolutions_is_not_exact(tmp_path):
    body = "nn.Conv2d(64, 64, 1, bias=False).cuda()(torch.rand(7, 64, 512, 512, device='cuda'))"
    assert summary_of(dry_run(tmp_path, body, "--memory-limit", "2GiB")[0])["exact"] == "yes"
    assert "workspaces" in warnings_of(dry_run(tmp_path, body, "--memory-limit", "1GiB")[0])


def test_compiled_code_and_loader_workers(tmp_path):
    profile, _ = run(
        tmp_path,
        """
    compiled, optimizer = torch.compile(nn.Sequential(model, nn.GELU())), torch.optim.SGD(model.parameters())
    for rows in torch.utils.data.DataLoader(torch.rand(640, 1024), 64, num_workers=1, pin_memory=True):
        compiled(rows.cuda(non_blocking=True)).sum().backward()
        optimizer.step()
    """,
    )
    assert (summary_of(profile)["macs"], summary_of(profile)["exact"]) == (64 * 1024 * 1024, "yes")


def test_large_parameters_take_nothing_of_the_host_and_other_tensors_are_real(tmp_path):
    profile, done = dry_run(
        tmp_path,
        """
        import copy, resource
        data = torch.empty(2**20).fill_(2).mul_(3)
        table = nn.Embedding.from_pretrained(data.view(-1, 4))
        assert data.add_(1).sum() == 7 * 2**20
        model = nn.Sequential(*[nn.Linear(16384, 16384) for _ in range(8)])
        nn.init.trunc_normal_(model[0].weight)
        model = copy.deepcopy(model).bfloat16().cuda()
        model(torch.rand(4, 16384).to("cuda", torch.bfloat16))
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)
        """,
    )
    assert summary_of(profile)["param_bytes"] > 4 * GIB and int(done.stdout) < GIB


@pytest.mark.parametrize("has_namespaces", [True, False])
def test_the_users_files_stay_as_they_are(tmp_path, has_namespaces):
    folder = tmp_path / "project"
    (folder / "out").mkdir(parents=True)
    for file in (folder / "model.pt", folder / "out" / "old.pt", folder / "log", tmp_path / "beside"):
        file.write_text("mine")
    variables = {} if has_namespaces else {"LD_PRELOAD": os.environ["WITHOUT_NAMESPACES"]}
    _, done = run(
        folder,
        f"""
    import contextlib, shutil, subprocess
    assert open("../beside").read() == "mine" and os.environ["WANDB_MODE"] == "disabled"
    torch.save(model.state_dict(), "model.pt")
    assert "weight" in torch.load("model.pt")
    shutil.rmtree("out")
    os.rename("log", "moved")
    subprocess.run("echo more >> moved; mkdir new", shell=True, check=True)
    assert sorted(os.listdir()) == ["model.pt", "moved", "new", "run.py"]
    with contextlib.suppress(PermissionError):
        open({str(tmp_path / "beside")!r}, "w").write("theirs")
        print("written")
    model(x)
    """,
        TMPDIR=str(tmp_path),
        **variables,
    )
    assert has_namespaces or "written" not in done.stdout
    assert sorted(os.listdir(folder)) == ["log", "model.pt", "out", "run.lsprof", "run.py"]
    assert sorted(os.listdir(tmp_path)) == ["beside", "cache", "project"]
    assert {file.read_text() for file in (folder / "model.pt", folder / "out/old.pt", tmp_path / "beside")} == {"mine"}
    assert "can still use the network" in done.stderr
