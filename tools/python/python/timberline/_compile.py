"""Compiling, from files or from tables in memory."""

import csv
import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _native

PathLike = str | os.PathLike[str]

# The keys of `world.toml` whose text names a file.
_FILE_KEYS = {"file", "heightmap", "imagery", "sky", "mask", "color", "normal", "style"}


def _cells(column: Any) -> list[Any]:
    """With nothing for each kind of missing value, which is unequal to itself or cannot tell."""
    values = column.to_numpy(dtype=object, na_value=None) if hasattr(column, "isna") else np.asarray(column)
    if values.ndim != 1:
        raise ValueError(f"a column must have one axis, and its shape is {values.shape}")
    return [None if value != value else value for value in values.tolist()]


def _write_table(table: Any, path: Path) -> None:
    if isinstance(table, np.ndarray) and table.dtype.names is None:
        if table.ndim != 2 or table.shape[1] not in (2, 3):
            raise ValueError(f"an array of positions must be N×2 or N×3, and its shape is {table.shape}")
        table = dict(zip("xyz", table.T))
    names = list(table.dtype.names or () if isinstance(table, np.ndarray) else getattr(table, "columns", table))
    columns = [_cells(table[name]) for name in names]
    if len({len(column) for column in columns}) > 1:
        raise ValueError(
            f"the columns differ in length: { {name: len(column) for name, column in zip(names, columns)} }"
        )
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(names)
        writer.writerows(zip(*columns))


def _plain(value: Any, is_file: bool = False) -> Any:
    """As JSON can hold it, with files named from the root."""
    if isinstance(value, os.PathLike) or (is_file and isinstance(value, str)):
        return os.path.abspath(value)
    if isinstance(value, Mapping):
        return {key: _plain(item, is_file or key in _FILE_KEYS) for key, item in value.items() if item is not None}
    if isinstance(value, (list, tuple)):
        return [_plain(item, is_file) for item in value]
    return value.tolist() if isinstance(value, (np.ndarray, np.generic)) else value


def _write_manifest(source: Mapping[str, Any], folder: Path) -> Path:
    manifest = dict(source)
    models = manifest.get("models", {})
    manifest["models"] = {name: Path(model) if isinstance(model, str) else model for name, model in models.items()}
    placements = manifest.get("placements", [])
    manifest["placements"] = []
    for number, entry in enumerate(placements if isinstance(placements, (list, tuple)) else [placements], 1):
        entry = dict(entry) if isinstance(entry, Mapping) and {"data", "file"} & set(entry) else {"data": entry}
        if "data" in entry:
            entry["file"] = folder / f"table{number}.csv"
            entry |= {"delimiter": ",", "decimal": "."}
            _write_table(entry.pop("data"), entry["file"])
        manifest["placements"].append(entry)
    (folder / "world.toml").write_text(_native.manifest_of(json.dumps(_plain(manifest))), encoding="utf-8")
    return folder / "world.toml"


def compile(
    source: PathLike | Mapping[str, Any],
    output: PathLike,
    *,
    allow: Sequence[PathLike] = (),
    skip_bad_rows: bool = False,
    jobs: int | None = None,
) -> dict[str, Any]:
    """Compiles a source into the folder `output`, and gives what `timberline compile --json` prints.

    `source` is a file, or a dict with the tables and keys of a `world.toml`. There, files are named from the current folder,
    and an entry of `placements` may have `data` in place of `file`: a data frame, a dict of columns, a structured array, or
    an array of positions.
    """
    if isinstance(source, Mapping):
        with tempfile.TemporaryDirectory() as folder:
            manifest = _write_manifest(source, Path(folder))
            return compile(manifest, output, allow=[*allow, Path.cwd()], skip_bad_rows=skip_bad_rows, jobs=jobs)
    return dict(json.loads(_native.compile(source, output, list(allow), skip_bad_rows, jobs)))
