import hashlib
from functools import cache
from pathlib import Path

VERSION = "0.1.0"


@cache
def source_digest() -> str:
    """Tells apart two states of the code under one version, as installs from git can be."""
    package, digest = Path(__file__).parent, hashlib.sha256()
    # The grammar lies inside the package in a wheel, and beside it in a checkout.
    code = [path for path in package.rglob("*.py") if path.parent.name != "grammar"]
    for path in sorted([*code, *package.rglob("templates/*.*")], key=lambda path: path.parts):
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]
