"""Live Python code. Each check's work runs in a process of its own, since a probe stays once it is loaded."""

import json
import statistics
import sys
from pathlib import Path

import networks
import torch
from harness import DEVICE, HAS_GPU, Saved, check, needs_gpu

JOBS = {}
BATCH = 64 if HAS_GPU else 2


def job(function):
    JOBS[function.__name__] = function
    return function


def start(session, function, *launcher):
    """Returns how the process ended, and where it was to save its profile."""
    file = session.new_file(".lsprof")
    options = ["-m", "layerscope", "--save", file, *launcher] if launcher else []
    return session.start(
        sys.executable,
        "-B",
        *options,
        Path(__file__),
        function.__name__,
        file,
        timeout=300,
        GLOO_SOCKET_IFNAME="lo",
        NCCL_SOCKET_IFNAME="lo",
    ), file


def finish(session, function):
    done, file = start(session, function)
    if done.returncode != 0:
        raise RuntimeError(done.stderr[-1000:])
    return json.loads(done.stdout.splitlines()[-1]), Saved(session, file)


def training():
    torch.manual_seed(0)
    model = networks.resnet18().to(DEVICE).train()
    optimizer = torch.optim.AdamW(model.parameters())
    x = torch.rand(BATCH, 3, 224, 224, device=DEVICE)

    def step():
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()

    return model, step


def event_ns(action):
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    action()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) * 1e6


@job
def recorded_training(file):
    import layerscope

    torch.backends.cudnn.deterministic = True
    twin, twins_step = training()
    for _ in range(5):
        twins_step()
    expected = [parameter.detach().cpu() for parameter in twin.parameters()]
    facts = {"time_ns": statistics.median(event_ns(twins_step) for _ in range(9))} if HAS_GPU else {}
    del twin, twins_step

    model, step = training()
    for _ in range(2):
        step()
    if HAS_GPU:
        torch.cuda.reset_peak_memory_stats()
        torch.cuda.set_sync_debug_mode("error")
    with layerscope.record(model) as recording:
        for _ in range(3):
            step()
        if HAS_GPU:
            torch.cuda.set_sync_debug_mode("default")
            facts["peak_bytes"] = torch.cuda.max_memory_allocated()
    recording.profile.save(file)
    facts["is_same"] = all(map(torch.equal, expected, (found.cpu() for found in model.parameters())))
    if HAS_GPU:
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
            step()
        facts["kernel_ns"] = 1000 * sum(event.self_device_time_total for event in profiler.key_averages())
    return facts


@check
def live_training(session):
    facts, run = finish(session, recorded_training)
    session.expect_of_values(facts["is_same"], "The weights are those of a run without a recording, bit for bit")
    fc = run.tree()["fc"]
    session.expect(fc["backward_macs"] == 2 * fc["macs"] == 2 * BATCH * 512_000, "Backward MACs land on their layer")
    session.expect(fc["backward_time_ns"] > 0, "So does backward time, from autograd's own thread")
    needs_gpu()
    session.expect_near(run.summary["peak_bytes"], facts["peak_bytes"], 0.001, "The peak, against the allocator's")
    session.expect_near(run.summary["time_ns"], facts["time_ns"], 0.15, "An iteration, against CUDA's events")
    session.expect_near(run.summary["kernel_time_ns"], facts["kernel_ns"], 0.1, "Its kernels, against torch.profiler's")
    session.expect(fc["kernel_time_ns"] and fc["backward_kernel_time_ns"], "A small layer has its own kernels")
    session.expect(run.summary["host_time_ns"] is not None, f"The host's time is there. {run.warnings}")


@job
def repeated_pass(file):
    import layerscope

    model, x = networks.resnet18().to(DEVICE), torch.rand(BATCH, 3, 224, 224, device=DEVICE)
    layerscope.profile(model, x, warmup=3, iterations=9).save(file)
    with torch.no_grad():
        return {"time_ns": statistics.median(event_ns(lambda: model(x)) for _ in range(9))} if HAS_GPU else {}


@check
def live_module(session):
    facts, run = finish(session, repeated_pass)
    conv = run.tree()["conv1"]
    session.expect(conv["layer_bytes"] == BATCH * 64 * 112 * 112 * 4, f"conv1 keeps {conv['layer_bytes']:,} bytes")
    needs_gpu()
    session.expect_near(run.summary["time_ns"], facts["time_ns"], 0.1, "A pass, against CUDA's events")


@job
def leaking_script(_):
    model, kept = networks.resnet18().to(DEVICE), []
    for _ in range(1000):
        kept.append(model(torch.rand(4, 3, 224, 224, device=DEVICE)))


@check
def live_out_of_memory(session):
    done, file = start(session, leaking_script, "--last", "--memory-limit", "600MiB")
    summary = Saved(session, file).summary
    session.expect(done.returncode == 1 and summary["outcome"] == "out_of_memory", "The script runs out of memory")
    session.expect(summary["failed_path"] and summary["requested_bytes"], "The profile has the layer and the amount")
    session.quote(done.stderr[-800:])


@job
def compiled_training(file):
    import layerscope

    model = torch.compile(networks.resnet18().to(DEVICE).train(), backend="inductor" if HAS_GPU else "eager")
    x = torch.rand(BATCH, 3, 64, 64, device=DEVICE)
    with layerscope.record(model) as recording:
        for _ in range(4):
            model(x).square().mean().backward()
            recording.step()
    recording.profile.save(file)
    return {"tells_modules": HAS_GPU and torch.__version__ >= "2.16"}


@check
def live_compiled(session):
    facts, run = finish(session, compiled_training)
    session.expect(run.summary["hooked_time_ns"] < 5e9, "Compiling is not in a typical iteration")
    if not facts["tells_modules"]:
        session.expect("measured as a whole" in run.warnings, f"The region is one layer, and says why. {run.warnings}")
        return
    session.expect(run.summary["compiled_owned_pct"] > 90, f"{run.summary['compiled_owned_pct']:.0f}% has an owner")
    conv = run.tree()["layer1.0.conv1"]
    session.expect(conv["kernel_time_ns"] and conv["backward_kernel_time_ns"], "A layer has its own kernels")


@job
def one_rank(file):
    """NCCL takes one rank for each GPU, so this tries its kernels and their names, not a straggler."""
    import layerscope

    torch.distributed.init_process_group("nccl" if HAS_GPU else "gloo", f"file://{file}.store", rank=0, world_size=1)
    model = torch.nn.parallel.DistributedDataParallel(networks.resnet18().to(DEVICE))
    x = torch.rand(BATCH, 3, 64, 64, device=DEVICE)
    with layerscope.record(model) as recording:
        for _ in range(3):
            model(x).square().mean().backward()
            recording.step()
    recording.profile.save(file)
    torch.distributed.destroy_process_group()
    return {}


@check
def live_collectives(session):
    tree = finish(session, one_rank)[1].tree()
    session.expect(tree["fc"]["backward_time_ns"] > 0, "Under DDP the paths are the model's own")
    # With one rank, NCCL has nothing to run, so the GPU need not wait at all.
    session.expect(
        tree["(communication)"]["backward_time_ns"] is not None, "The gradients' collectives have their own row"
    )


if __name__ == "__main__":
    print(json.dumps(JOBS[sys.argv[1]](sys.argv[2])))
