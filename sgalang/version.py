import hashlib
from functools import cache
from pathlib import Path

VERSION = "0.1.0"


@cache
def source_digest() -> str:
    """Tells apart two states of the code under one version, as installs from git can be."""
    package, digest = Path(__file__).parent, hashlib.sha256()
    for path in sorted([*package.rglob("*.py"), *package.glob("*/templates/*.*")]):
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]
