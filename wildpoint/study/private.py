"""Small files that hold secrets."""

import os
import sys
import time
from pathlib import Path


def write_private(path: Path, content: bytes) -> None:
    """Replace a file whole and durably, for its owner only. The caller keeps other writers out."""
    draft = path.with_name(f"{path.name}.new")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if sys.platform == "win32":
        for _ in range(100):  # Windows refuses while somebody is reading the old file
            try:
                draft.replace(path)
                return
            except PermissionError:
                time.sleep(0.02)
        draft.replace(path)
    else:
        draft.replace(path)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
