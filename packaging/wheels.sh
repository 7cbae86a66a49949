# shellcheck shell=bash
# `quickstart wheels`. Sourced by quickstart and check-gpu.

pytorch_versions=(2.11 2.12 2.13 2.14 2.15 2.16)

# build_wheel PROJECT BUILD DESTINATION [PIP OPTION...]
build_wheel() {
  local prefix
  prefix=$("${packaging:?}/wheels/environment" compiler)
  "$prefix/bin/python" -I -m pip wheel --verbose --no-deps --wheel-dir "$3" --config-settings "build-dir=$2" "${@:4}" "$1" >&2
}

build_wheels() {
  local versions=() window=yes argument
  for argument in "$@"; do
    case $argument in
      --no-window) window= ;;
      2.[1-9][0-9]) versions+=("$argument") ;;
      *) fail "Cannot use ${argument@Q}. Use: packaging/quickstart wheels [--no-window] [2.16 ...]" ;;
    esac
  done
  ((${#versions[@]} > 0)) || versions=("${pytorch_versions[@]}")
  build_wheel "${root:?}" "$root/build-wheels/package" "$root/dist" --config-settings "torch=${versions[*]}"
  [[ -z $window ]] || build_wheel "$packaging/wheels" "$root/build-wheels/window" "$root/dist"
  say "The wheels are ready. In your own Python environment:"
  say "  pip install --no-index --find-links $(printf %q "$root/dist") 'layerscope${window:+[window]}'"
}
