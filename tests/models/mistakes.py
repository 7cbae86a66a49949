"""Model files as they really arrive, and the files that people open instead.

Needs those of structures.py and exports.py.
"""

import gzip
import re
import struct
import zipfile

import torch
from torch import nn


def rewrite(source, target, rename=lambda name: name, change=lambda name, data: data, first=()):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in first:
            new.writestr(name, b"")
        for name in old.namelist():
            new.writestr(rename(name), change(name, old.read(name)))


def replacing(ending, old, new):
    return lambda name, data: data.replace(old, new) if name.endswith(ending) else data


def write_exports(folder):
    good = folder / "exports" / "cnn.pt2"
    whole = good.read_bytes()
    program, weights = "/model.json", "weights_config.json"
    for name, (ending, old, new) in {
        "newer_schema": (program, b'"major": 8', b'"major": 9'),
        "newer_archive": ("/archive_version", b"0", b"1"),
        "newer_operator": (program, b"aten.mean.dim", b"aten.mean_of_tomorrow.dim"),
        "newer_argument": (program, b'"name": "dim"', b'"name": "axis"'),
        "custom_operator": (program, b"aten.mean.dim", b"studio.blend.default"),
        "python_operator": (program, b"aten.mean.dim", b"higher_order.flex_attention"),
        "wrong_operator": (program, b'{"as_ints": [2, 3]}', b'{"as_string": "rows"}'),
        "dangling": (program, b'"outputs": [{"as_tensor": {"name": "mean"', b'"outputs": [{"as_tensor": {"name": "m"'),
        "not_json": (program, b'"nodes": [', b'"nodes": '),
        "subclass": (weights, b'"use_pickle": false', b'"use_pickle": true'),
        "overreaching": (weights, b'"storage_offset": {"as_int": 0}', b'"storage_offset": {"as_int": 1}'),
        "from_gpu": (".json", b'"type": "cpu", "index": null', b'"type": "cuda", "index": 1'),
    }.items():
        rewrite(good, folder / f"{name}.pt2", change=replacing(ending, old, new))
    for name, (old, new) in {
        "compiled": ("models/model.json", "data/aotinductor/model/model.wrapper.so"),
        "old_layout": ("model_weights_config.json", "model.pt"),
        "lost_weight": ("weight_3$", "other"),
        "flattened": ("^cnn/", ""),
    }.items():
        rewrite(good, folder / f"{name}.pt2", rename=lambda entry, old=old, new=new: re.sub(old, new, entry))
    rewrite(good, folder / "fake.pt2", change=lambda name, data: b"" if "/weight_" in name else data)
    no_samples = lambda name, data: b"" if "/sample_inputs/" in name else data  # noqa: E731
    rewrite(folder / "exports" / "transformer.pt2", folder / "no_samples.pt2", change=no_samples)
    with zipfile.ZipFile(good) as archive:
        hole = whole.index(archive.read("cnn/data/weights/weight_0"))
    (folder / "damaged.pt2").write_bytes(whole[:hole] + bytes(8) + whole[hole + 8 :])
    (folder / "truncated.pt2").write_bytes(whole[: len(whole) // 2])


def write(folder):
    write_exports(folder)
    good = folder / "residual.pt"
    whole = good.read_bytes()
    layer = nn.Linear(3, 3)

    torch.save(layer.state_dict(prefix="sub_modules."), folder / "state_dict.pt")
    torch.save(layer.state_dict(), folder / "legacy.pt", _use_new_zipfile_serialization=False)
    torch.save({"epoch": 3, "state_dict": layer.state_dict()}, folder / "checkpoint.pt")
    torch.save(layer, folder / "pickled.pt")
    torch.save(layer, folder / "pickled_legacy.pt", _use_new_zipfile_serialization=False)
    torch.save({"epoch": 3, "model": layer}, folder / "pickled_checkpoint.pt")
    with zipfile.ZipFile(good) as archive:
        weights = max(archive.infolist(), key=lambda entry: entry.file_size * ("/data/" in entry.filename))
    hole = weights.header_offset + 500
    for name, content in {
        "safetensors": struct.pack("<Q", 2) + b"{}",
        "onnx": b"\x08\x09\x12\x07pytorch",
        "lfs": b"version https://git-lfs.github.com/spec/v1\n",
        "page": b"<HTML><body>Sign in</body></HTML>",
        "empty": b"",
        "text": b"not a model at all",
        "gzipped": gzip.compress(whole),
        "truncated": whole[:-40],
        "damaged": whole[:hole] + bytes(64) + whole[hole + 64 :],
    }.items():
        (folder / f"{name}.pt").write_bytes(content)
    with zipfile.ZipFile(folder / "zipped.pt", "w") as archive:
        archive.write(good, "model.pt")

    rewrite(good, folder / "from_finder.pt", first=["__MACOSX/"])
    rewrite(good, folder / "flattened.pt", rename=lambda name: name.partition("/")[2])
    rewrite(good, folder / "nested.pt", rename=lambda name: f"downloads/{name}")
    rewrite(good, folder / "newer.pt", change=lambda name, data: b"99\n" if name.endswith("/version") else data)
    rewrite(good, folder / "newer_operator.pt", change=replacing(".py", b"torch.mean(", b"torch.mean_of_tomorrow("))
    rewrite(good, folder / "saved_on_gpu.pt", change=replacing("data.pkl", b"\x03\0\0\0cpu", b"\x06\0\0\0cuda:1"))
    rewrite(folder / "makes_ones.pt", folder / "traced_on_gpu.pt", change=replacing(".py", b'"cpu"', b'"cuda:1"'))
    on_gpu = replacing("traced_inputs.pkl", b"\x03\0\0\0cpu", b"\x06\0\0\0cuda:0")
    rewrite(folder / "makes_ones.pt", folder / "inputs_on_gpu.pt", change=on_gpu)
    for name in ("own_product", "crash"):
        change = replacing(".py", b"torch.maximum(", f"ops.testlibrary.{name}(".encode())
        rewrite(folder / "custom.pt", folder / f"{name}.pt", change=change)

    # What optimize_for_mobile leaves, written by hand because this PyTorch has no XNNPACK.
    for name, operator in {"xnnpack": b"prepacked.linear_clamp_run", "vulkan": b"vulkan_prepack.run_linear"}.items():
        change = replacing(".py", b"torch.maximum(", b"ops." + operator + b"(")
        rewrite(folder / "custom.pt", folder / f"{name}.pt", change=change)
    declared = b"  weights : __torch__.torch.classes.xnnpack.Conv2dOpContext\n  training : bool"
    rewrite(good, folder / "xnnpack_weights.pt", change=replacing(".py", b"  training : bool", declared))
    flat = folder / "xnnpack_flatbuffer.pt"
    packed = torch.jit.script(torch.ao.quantization.quantize_dynamic(nn.Sequential(layer)))
    packed._save_for_lite_interpreter(str(flat), _use_flatbuffer=True)
    flat.write_bytes(flat.read_bytes().replace(b"classes.quantized.", b"classes.xnnpack.__"))

    # The objects of modules, each inside the last. The warning or refusal comes before anything reads their classes.
    opening, closing = b"c__torch__\nM\n)\x81}(X\x01\0\0\0m", b"ub"
    for name, depth in {"deep": 990, "too_deep": 1100}.items():
        deep = b"\x80\x02" + opening * depth + b"N" + closing * depth + b"."
        change = lambda entry, data, deep=deep: deep if entry.endswith("/data.pkl") else data  # noqa: E731
        rewrite(good, folder / f"{name}.pt", change=change)

    module = torch.jit.load(good)
    module._save_for_lite_interpreter(str(folder / "mobile.pt"))
    module._save_for_lite_interpreter(str(folder / "flatbuffer.pt"), _use_flatbuffer=True)
