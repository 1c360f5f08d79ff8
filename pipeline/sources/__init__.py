"""One module a format, all yielding the same flat arrays in blocks.

To add a format, write a module that meets `Format` and list it in `_FORMATS`.
"""

from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from pipeline.digest import digest_code, digest_file, digest_json
from pipeline.errors import KdeckError
from pipeline.sources.options import SourceOptions

if TYPE_CHECKING:
    from pipeline.sources.source import Source

_FORMATS = (
    "csl",
    "cycles",
    "multitask",
    "chembl",
    "rings",
    "ogb",
    "table",
    "graph6",
    "tu",
    "from_pyg",
)
_COMMON_OPTIONS = ("dataset", "data_root", "split", "split_seed")


class Format(Protocol):
    DESCRIPTION: str
    #: The options that it takes, beyond those that all formats do.
    OPTIONS: tuple[str, ...]

    def name_of(self, options: SourceOptions) -> str | None:
        """The default name in the cache, or None if the dataset is not of this format."""

    def inputs(self, options: SourceOptions) -> Sequence[Path]:
        """The files that `read` will read, whether or not they are there yet."""

    def read(self, options: SourceOptions) -> "Source":
        """Open the source, downloading it first if need be."""


def _format_of(options: SourceOptions) -> tuple[Format, str]:
    known = []
    for module in _FORMATS:
        candidate = cast(Format, import_module(f"{__name__}.{module}"))
        if name := candidate.name_of(options):
            return candidate, name
        known.append(candidate.DESCRIPTION)
    raise KdeckError(
        f"'{options.dataset}' is not a dataset in the cache, or one that kdeck can read:\n  "
        + "\n  ".join(known)
    )


def default_name(options: SourceOptions) -> str:
    return _format_of(options)[1]


def read(options: SourceOptions) -> "Source":
    source_format, _ = _format_of(options)
    for name in options.model_dump(exclude_defaults=True) if options.labelled else ():
        if name not in (*_COMMON_OPTIONS, *source_format.OPTIONS):
            flag = "target" if name == "targets" else name.replace("_", "-")
            raise KdeckError(f"--{flag} does not apply to {options.dataset}")
    return source_format.read(options)


def fingerprint(options: SourceOptions) -> str | None:
    """Changes with the input files, the options and the code; None if a file is absent."""
    try:
        files = _format_of(options)[0].inputs(options)
        contents = [digest_file(file) for file in files]
    except (KdeckError, FileNotFoundError):
        return None
    settings = options.model_dump(exclude={"data_root"})
    return digest_json(
        [contents, settings, digest_code(Path(__file__).parents[1]), version("rdkit")]
    )
