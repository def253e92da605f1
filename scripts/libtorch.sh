# Sourced by the launcher and the test scripts: exports LIBTORCH, installing it if need be.
export LIBTORCH="${LIBTORCH:-${XDG_CACHE_HOME:-$HOME/.cache}/repro/torch-2.11.0/torch}"
