# shellcheck shell=bash
# The part of check-installs that tries the wheels. It runs in $work, and uses that script's helpers.

# new_venv NAME PYTHON [PYTORCH]: sets $venv. uv links PyTorch's gigabytes from its cache, where pip would copy them.
new_venv() {
  local prefix=${cache:?}/envs/python-$2
  say "Checking Python $2 with ${3:+PyTorch }${3:-no PyTorch}"
  is_complete "$prefix" || create_environment_of "$prefix" "python=$2" uv
  venv=${work:?}/$1
  "$prefix/bin/python" -m venv "$venv"
  [[ -z ${3:-} ]] || "$prefix/bin/uv" pip install --quiet --native-tls --python "$venv" --cache-dir "$cache/uv" "torch==$3.*" numpy
}

install_wheel() { "$venv/bin/pip" install --quiet --no-index --find-links "$work/wheels" "$1"; }
in_venv() { "${as_user[@]:?}" "$venv/bin/$1" "${@:2}" 2>&1 || echo "exit code $?"; }

write_scripts() {
  cat >train.py <<'PYTHON'
import torch
model = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.ReLU(), torch.nn.Linear(32, 4))
optimizer = torch.optim.Adam(model.parameters())
for _ in range(8):
    optimizer.zero_grad()
    model(torch.rand(8, 16)).sum().backward()
    optimizer.step()
torch.export.save(torch.export.export(model.eval(), (torch.rand(8, 16),)), "model.pt2")
with torch.profiler.profile(with_stack=True, record_shapes=True) as profiler:
    model(torch.rand(8, 16))
profiler.export_chrome_trace("trace.json")
PYTHON
}

expect_macs() { # expect_macs WHAT LAYERSCOPE-CLI-ARGUMENT...
  expect "$1" '^5120.?$' "$(in_venv layerscope-cli "${@:2}" --view tree --columns macs --format csv --output macs.csv && cat macs.csv)"
  rm macs.csv
}

check_script() { # check_script NOTICES
  local said
  rm -f train.lsprof
  said=$(in_venv python -m layerscope train.py)
  expect "a recorded script" 'Saved the profile' "$said"
  expect "$1 probes to be compiled" "^$1\$" "$(grep -c 'compiling a probe' <<<"$said")"
  expect_macs "its MACs" report train.lsprof
}

check_dry_run() {
  local said
  sed -e 's/^optimizer =/model.cuda()\n&/' -e 's/(8, 16))\.sum/(8, 16).cuda()).sum/' \
    -e 's/^import torch/&\nopen("model.pt2", "w").write("made up")/' train.py >on-gpu.py
  said=$(in_venv python -m layerscope --dry-run L4 on-gpu.py)
  expect "a dry run's verdict" '^Verdict +It fits the L4, with 21.2 GiB to spare.$' "$said"
  expect_macs "its MACs" report on-gpu.lsprof
  expect_macs "a dry run of the export, which that has left whole" profile model.pt2 --dry-run L4
}

check_with_pytorch() { # check_with_pytorch PYTHON PYTORCH
  new_venv "torch-$2" "$1" "$2"
  install_wheel layerscope
  rm -f "$work"/loader.*
  check_script 0
  expect_macs "a profile of its export" profile model.pt2 --iterations 3
  expect_macs "the same from a child process" profile model.pt2 --iterations 3 --isolate
  check_dry_run
  expect_macs "its trace" report trace.json
  expect "a TorchScript file's profile" Conv2d "$(in_venv layerscope-cli profile "${model:?}" --iterations 3 --view tree)"
  expect "the doctor's checks" 'ok +Python code.*libtorch '"$2"'.* ok ' "$(in_venv python -m layerscope doctor | xargs -d '\n')"
  expect_nothing "no library from the build" "$(loaded | grep -F -e "$cache/envs/wheel" -e "$cache/pytorch")"
}

# The build's own PyTorch is too old to say which module a compiled kernel is of.
check_compiled() {
  "$venv/bin/pip" install --quiet pytest
  expect "compiled models to have their modules" '^[0-9]+ passed in' \
    "$(in_venv python -m pytest --quiet --disable-warnings "$work/tests/test_compiled.py" | tail -n 30 | sed 's/, [0-9]* warnings*//')"
}

# The newest PyTorch, called a nightly.
check_first_use() {
  local file
  file=$(echo "$venv"/lib/python*/site-packages/torch/version.py)
  sed -i -E "s/^(__version__ = '[0-9.]+)/\\1.dev20270101/" "$file" # a new file, so uv's cache stays as it is
  expect "a way on without a compiler" 'no C\+\+ compiler.*torch.profiler' \
    "$("${as_user[@]}" CXX=missing "$venv/bin/python" -m layerscope train.py 2>&1)"
  SECONDS=0
  check_script 1
  say "That took $SECONDS s."
  check_script 0
  expect "a way on without an engine" 'no engine.*2\.16.*layerscope\.profile' "$(in_venv layerscope-cli profile model.pt2 | xargs -d '\n')"
}

# expect_window TITLE COMMAND...
expect_window() {
  # shellcheck disable=SC2016 # the inner shell expands them
  expect "a window on $1" '^[0-9]+$' "$(xvfb-run --auto-servernum bash -c '
    env -i "HOME=$PWD/home" "DISPLAY=$DISPLAY" "XAUTHORITY=$XAUTHORITY" "${@:2}" &>/dev/null &
    timeout 60 xdotool search --sync --onlyvisible --name "$1"' - "$@")"
}

check_without_pytorch() {
  new_venv laptop 3.10
  install_wheel layerscope
  expect "advice on the window" 'layerscope-window' "$(in_venv layerscope train.lsprof)"
  expect "the same from show()" 'layerscope-window.*save' "$(in_venv python -c 'import layerscope; layerscope.load("trace.json").show()')"
  expect "advice on model files" 'needs PyTorch' "$(in_venv layerscope-cli profile model.pt2)"
  expect "the doctor's word on it" 'No PyTorch' "$(in_venv python -m layerscope doctor)"
  expect_macs "a saved profile" report train.lsprof

  install_wheel 'layerscope[window]'
  rm -f "$work"/loader.*
  expect_nothing "silent charts" "$(in_venv layerscope trace.json --export-charts charts.png)"
  expect "exported charts" '^PNG$' "$(head -c 4 charts.png | tail -c 3)"
  expect_nothing "no library from the build" "$(loaded | grep -F "$cache/envs/wheel")"
  expect_window trace.json "$venv/bin/layerscope" trace.json
  expect_window profile.lsprof "$venv/bin/python" -c 'import layerscope; layerscope.load("train.lsprof").show()'
}

check_wheels() {
  local megabytes
  if [[ -z ${LAYERSCOPE_WHEELS:-} ]]; then "${clone:?}/packaging/quickstart" wheels; fi
  cp -r "${LAYERSCOPE_WHEELS:-$clone/dist}" wheels
  cp -r "$clone/tests/python" tests
  rm -rf "$clone"
  read -r megabytes _ < <(du --apparent-size --block-size=1MB wheels/layerscope-[0-9]*.whl)
  ((megabytes < 40)) || fail "The wheel has grown to $megabytes MB. Keep it under 40."
  write_scripts
  check_with_pytorch 3.10 2.11
  check_with_pytorch 3.13 2.13
  check_with_pytorch 3.13 2.16
  check_compiled
  check_first_use
  check_without_pytorch
}

# With the system's Python, as a user would.
check_git() {
  venv=$work/git
  /usr/bin/python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet "git+file://$clone"
  cp "$clone"/tests/profile/samples/version-1.lsprof run.lsprof
  rm -rf "$clone"
  expect "a report" 'EncoderLayer' "$(in_venv layerscope-cli report run.lsprof --view tree)"
  expect "the same in Python" 'EncoderLayer' "$(in_venv python -c 'import layerscope; print(layerscope.load("run.lsprof").table("tree"))')"
}
