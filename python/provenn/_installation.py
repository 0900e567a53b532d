"""The compiled parts of the package, and what to say if they cannot be loaded."""

import importlib
from pathlib import Path

_DEBIAN_PACKAGES = {
    "libfmt": "libfmt-dev",
    "libgmp": "libgmp-dev",
    "libmd": "libmd-dev",
    "libmpfr": "libmpfr-dev",
    "libprotobuf": "libprotobuf-dev",
    "libz.": "zlib1g-dev",
}


def _load() -> None:
    try:
        importlib.import_module("provenn._native")
    except ModuleNotFoundError:
        raise ImportError(
            f"{Path(__file__).parent} lacks ProveNN's compiled module for this Python; "
            "install the package with `pip install .`"
        ) from None
    except ImportError as error:
        library = str(error).partition(": cannot open shared object")[0]
        for start, package in _DEBIAN_PACKAGES.items():
            if library.startswith(start):
                raise ImportError(
                    f"ProveNN needs the system library {library}; on Debian or Ubuntu, install it "
                    f"with `sudo apt-get install {package}`"
                ) from None
        raise


_load()

from provenn import _native as native  # noqa: E402
from provenn._native import InputError  # noqa: E402
from provenn._native import version as __version__  # noqa: E402

__all__ = ["InputError", "__version__", "native", "program"]


def program(name: str) -> Path:
    """The package's own copy of `provenn` or `provenn-check`, whatever is on the path."""
    return Path(native.__file__).with_name(name)
