"""The model file: safetensors arrays with a JSON description. Loading it runs no code from it."""

import json
import os
import zlib
from pathlib import Path

import safetensors
from safetensors import numpy as tensors

from radiofix.core.atomic import replacing
from radiofix.core.errors import ModelFileError
from radiofix.model.codec import Arrays, decode, encode
from radiofix.model.model import Model

FORMAT_VERSION = 1
_KEY = "radiofix"


def save(model: Model, path: str | os.PathLike[str]) -> None:
    check_replaceable(Path(path))
    tree, arrays = encode(model)
    header = {"version": FORMAT_VERSION, "crc32": _checksum(tree, arrays), "model": tree}
    with replacing(path) as file:
        file.write(tensors.save(arrays, {_KEY: json.dumps(header, allow_nan=False)}))


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` or `radiofix fit` wrote."""
    if not Path(path).is_file():
        raise ModelFileError(f"{path}: there is no such file. Give a model that `radiofix fit` wrote.")
    if not is_model(path):
        raise ModelFileError(f"{path} is not a radiofix model. Give a file that `radiofix fit` wrote.")
    try:
        with safetensors.safe_open(path, "numpy") as stored:
            header = json.loads(stored.metadata()[_KEY])
            if header["version"] > FORMAT_VERSION:
                raise ModelFileError(
                    f"{path} has model format {header['version']}, and this radiofix reads up to "
                    f"{FORMAT_VERSION}. Upgrade radiofix."
                )
            arrays = {name: stored.get_tensor(name) for name in stored.offset_keys()}
        if header["crc32"] == _checksum(header["model"], arrays):
            model = decode(header["model"], arrays)
            if isinstance(model, Model):
                return model
    except (safetensors.SafetensorError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    raise ModelFileError(f"{path} is cut off or damaged. Copy it again, or fit the survey again.")


def opened(model: Model | str | os.PathLike[str]) -> Model:
    """Return a model that is given as itself or as its file."""
    if not isinstance(model, Model | str | os.PathLike):
        raise ModelFileError(f"A {type(model).__name__} is no model. Check the order of the arguments.")
    return model if isinstance(model, Model) else load(model)


def is_model(path: str | os.PathLike[str]) -> bool:
    """Tell by its first bytes whether a file is, or began as, a model."""
    with Path(path).open("rb") as file:
        return file.read(64)[8:].startswith(b'{"__metadata__":{"%s"' % _KEY.encode())


def check_replaceable(path: Path) -> None:
    """Refuse to write a model over another kind of file: a slip of `-o` must not cost a survey."""
    if path.is_file() and path.stat().st_size and path.suffix.lower() != ".rfx" and not is_model(path):
        raise ModelFileError(f"{path} exists and is not a radiofix model. Give the model another name.")


def _checksum(tree: object, arrays: Arrays) -> int:
    crc = zlib.crc32(json.dumps(tree).encode())
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(
            array.reshape(-1).data, zlib.crc32(f"{name} {array.dtype.name} {array.shape}".encode(), crc)
        )
    return crc
