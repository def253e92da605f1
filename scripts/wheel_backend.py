"""The wheel's build backend: maturin, told where libtorch is now and where it will be."""

import os
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import maturin
from maturin import build_sdist, prepare_metadata_for_build_wheel

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]

TORCH = "torch==2.11.0"
PYTHONS = ["3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t"]
Settings = Mapping[str, Any] | None

# Or it would warn that pip will not use it.
os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    torch = [] if os.environ.get("LIBTORCH") else [TORCH]
    return [*maturin.get_requires_for_build_wheel(config_settings), *torch]


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    # Unlike LIBTORCH_USE_PYTORCH, this makes cargo notice that a build's environment is new, and
    # that the last one's libtorch is gone.
    os.environ["LIBTORCH"] = os.environ.get("LIBTORCH") or torch_folder()
    os.environ["SAD_RPATH"] = rpath()
    return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)


def torch_folder() -> str:
    """Found without an import, which would need all of CUDA."""
    spec = find_spec("torch")
    if spec is None or spec.origin is None:
        sys.exit(f"error: a build without isolation needs {TORCH} installed, or LIBTORCH set")
    return str(Path(spec.origin).parent.resolve())


def rpath() -> str:
    """Wherever an installer may put torch, as seen from the `bin` folder that holds `sad`."""
    # One prefix, such as ~/.local, can hold a torch for each of several Pythons.
    own = f"{sys.version_info.major}.{sys.version_info.minor}{sys.abiflags}"
    layouts = ["lib/python{}/site-packages", "lib64/python{}/site-packages"]
    layouts += ["lib/python{}/dist-packages"]  # Debian's own Python
    pythons = sorted(PYTHONS, key=lambda python: python != own)
    folders = [layout.format(python) for python in pythons for layout in layouts]
    # The last is that of `pip install --target`.
    return ":".join(f"$ORIGIN/../{folder}/torch/lib" for folder in [*folders, "."])
