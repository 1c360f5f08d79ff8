"""SHA-256 digests of bytes, files, settings and code."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any


def digest_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_json(value: Any) -> str:
    return digest_bytes(json.dumps(value, sort_keys=True).encode())


@cache
def digest_code(package: Path) -> str:
    """Changes whenever a module in this folder does."""
    return digest_json([digest_file(module) for module in sorted(package.rglob("*.py"))])
