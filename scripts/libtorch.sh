# Sourced by the launcher and the test scripts. Exports LIBTORCH, first taking libtorch from the
# official torch wheel if it is not there yet. A LIBTORCH that is already set is left alone.

for needed in cargo "${CXX:-c++}" python3; do
    command -v "${needed%% *}" >/dev/null ||
        { echo "error: \`$needed\` is not on PATH; this needs Rust, a C++ compiler and Python" >&2; exit 2; }
done

if [[ -z ${LIBTORCH:-} ]]; then
    torch_version=2.11.0
    torch_home=${XDG_CACHE_HOME:-$HOME/.cache}/repro/torch-$torch_version
    if nvidia-smi --list-gpus >/dev/null 2>&1; then
        torch_home+=-cuda
        torch_packages=("torch==$torch_version")
    else
        # Even the CPU library links to these two; the rest of CUDA (3.4 GB) is left out.
        torch_packages=(--no-deps "torch==$torch_version" 'nvidia-cuda-runtime==13.0.*' 'nvidia-cuda-cupti==13.0.*')
    fi
    if [[ ! -d $torch_home ]]; then
        echo "Installing libtorch $torch_version in $torch_home" >&2
        mkdir -p "${torch_home%/*}"
        # The folder gets its name only once it is whole.
        (
            partial=$(mktemp -d "$torch_home.XXXXXX")
            trap 'rm -rf "$partial"' EXIT
            python3 -m pip install --no-compile --target "$partial" "${torch_packages[@]}" >&2 &&
                { mv -T "$partial" "$torch_home" || [[ -d $torch_home ]]; }
        ) || { echo "error: pip could not install torch $torch_version" >&2; exit 2; }
    fi
    export LIBTORCH=$torch_home/torch
fi
