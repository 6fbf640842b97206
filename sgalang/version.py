import hashlib
import os
from functools import cache
from pathlib import Path

VERSION = "0.1.0"


@cache
def source_digest() -> str:
    """Tells apart two states of the code under one version, as installs from git can be."""
    package, digest = Path(__file__).parent, hashlib.sha256()
    # The grammar lies inside the package in a wheel, and beside it in a checkout.
    for folder, inner, names in os.walk(package):
        inner[:] = sorted(set(inner) - {"grammar", "__pycache__"})
        for name in sorted(names):
            if name.endswith(".py") or folder.endswith("templates"):
                with open(os.path.join(folder, name), "rb", buffering=0) as file:
                    digest.update(file.read().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]
