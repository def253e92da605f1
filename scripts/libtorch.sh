# Sourced by the launcher and the test scripts. Exports LIBTORCH, first taking libtorch from the
# official torch wheel if it is not there yet. A LIBTORCH that is already set is left alone.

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
        torch_partial=$(mktemp -d "$torch_home.XXXXXX")
        python3 -m pip install --no-compile --target "$torch_partial" "${torch_packages[@]}" >&2 ||
            { rm -rf "$torch_partial"; echo "error: pip could not install torch $torch_version" >&2; exit 2; }
        mv -T "$torch_partial" "$torch_home" 2>/dev/null || rm -rf "$torch_partial"
    fi
    export LIBTORCH=$torch_home/torch
fi
