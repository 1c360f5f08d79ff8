"""One shard to files and back. Every file is checked against its hash before it is decoded."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from pipeline.digest import digest_bytes, digest_json
from pipeline.errors import CacheError
from pipeline.graphs import Array
from pipeline.store.folder import Folder
from pipeline.store.format import Shard

if TYPE_CHECKING:
    import pyarrow as pa


def load_libraries() -> None:
    """Import now what writing needs, so that each forked worker need not."""
    import pyarrow.parquet
    import zarr  # noqa: F401

    pyarrow.array([])  # its first call imports pandas


def write_shard(folder: Folder, label: int | str, kind: str, files: Mapping[str, bytes]) -> Shard:
    """Store `files`, keyed by what follows the shard's name in their path.

    The name holds a digest of the content. So a build never alters a file that an older manifest
    lists, never mistakes an old shard for a new one, and keeps the finished files when rerun.
    """
    digests = {suffix: digest_bytes(content) for suffix, content in sorted(files.items())}
    prefix = f"{label:05d}" if isinstance(label, int) else label
    name = f"{prefix}-{digest_json(digests)[:16]}.{kind}"
    for suffix, content in files.items():
        folder.write(name + suffix, content)
    return Shard(
        name=name,
        files={name + suffix: digest for suffix, digest in digests.items()},
        size=sum(map(len, files.values())),
    )


def read_checked(folder: Folder, path: str, digest: str) -> bytes:
    content = folder.read_if_present(path)
    if content is None or digest_bytes(content) != digest:
        fault = "is missing" if content is None else "is damaged: it does not match its hash"
        raise CacheError(
            f"{folder.path_of(path)} {fault}. Run the build again, or `dvc checkout --force`"
        )
    return content


def write_arrays(folder: Folder, index: int, arrays: Mapping[str, Array]) -> Shard:
    """A Zarr v3 group with one chunk an array, since a shard is always read whole."""
    import zarr
    from zarr.codecs import Crc32cCodec, ZstdCodec

    stored: dict = {}
    group = zarr.create_group(zarr.storage.MemoryStore(stored), zarr_format=3)
    for name, array in arrays.items():
        group.create_array(
            name,
            data=array,
            chunks=tuple(max(1, length) for length in array.shape),
            compressors=[ZstdCodec(level=3), Crc32cCodec()],
            chunk_key_encoding={"name": "default", "separator": "."},
            config={"write_empty_chunks": True},
        )
    files = {f"/{key}": buffer.to_bytes() for key, buffer in stored.items()}
    return write_shard(folder, index, "zarr", files)


def read_arrays(folder: Folder, shard: Shard) -> dict[str, Array]:
    # Zarr reads a missing chunk as zeros, so it sees only files that have passed their check.
    import zarr
    from zarr.core.buffer.cpu import Buffer

    stored: dict = {
        path.removeprefix(f"{shard.name}/"): Buffer.from_bytes(read_checked(folder, path, digest))
        for path, digest in shard.files.items()
    }
    store = zarr.storage.MemoryStore(stored, read_only=True)
    names = [key.removesuffix("/zarr.json") for key in stored if key.endswith("/zarr.json")]
    return {
        name: np.asarray(zarr.open_array(store, path=name, mode="r", zarr_format=3)[...])
        for name in names
    }


def write_table(folder: Folder, label: int | str, table: "pa.Table") -> Shard:
    import pyarrow as pa
    import pyarrow.parquet as pq

    sink = pa.BufferOutputStream()
    # Parquet's bytes depend on how the table is chunked in memory.
    pq.write_table(table.combine_chunks(), sink, compression="zstd", write_page_checksum=True)
    return write_shard(folder, label, "parquet", {"": sink.getvalue().to_pybytes()})


def read_table(folder: Folder, shard: Shard, columns: list[str] | None = None) -> "pa.Table":
    import pyarrow as pa
    import pyarrow.parquet as pq

    content = read_checked(folder, shard.name, shard.files[shard.name])
    return pq.ParquetFile(pa.BufferReader(content)).read(columns, use_threads=False)
