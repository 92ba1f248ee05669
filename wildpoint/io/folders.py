"""Finding the files to import, and what their names say they should be."""

from collections.abc import Iterable
from pathlib import Path

from wildpoint.errors import WildpointError
from wildpoint.io.tables.sources import InputFile
from wildpoint.recordings.store.database import PathLike

# In a folder, these should hold data: one that is not recognised is an error, not a bystander.
_DATA_SUFFIXES = (".csv", ".tsv", ".gz", ".parquet", ".sd3", ".xlsx", ".xls")
STUDY_TABLES = ("participants", "annotations", "visits")


def find_files(paths: Iterable[PathLike]) -> dict[Path, str]:
    """Each file, and what it should be: a "log", one of `STUDY_TABLES`, or "" for anything."""
    files = {}
    for path in map(Path, paths):
        if not path.exists():
            raise WildpointError(f"{path}: no such file or folder. Check the name.")
        inside = (file for file in path.rglob("*") if _is_visible(file, path))
        found = sorted(inside) if path.is_dir() else [path]
        if not found:
            raise WildpointError(f"{path}: holds no files. Check the folder.")
        for file in found:
            stem, is_data = InputFile(file).stem.lower(), file.suffix.lower() in _DATA_SUFFIXES
            kind = "log" if is_data or file == path else ""
            files[file] = stem if kind and stem in STUDY_TABLES else kind
    return files


def _is_visible(file: Path, folder: Path) -> bool:
    """Not what macOS, Office and version control leave beside real files."""
    parts = file.relative_to(folder).parts
    return file.is_file() and not any(part.startswith((".", "~$", "__MACOSX")) for part in parts)
