"""Checks the shapes of what users pass."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def vectors(values: ArrayLike, width: int, name: str) -> Floats:
    """As a contiguous array whose last axis is `width` long."""
    array = np.ascontiguousarray(values, dtype=np.float64)
    if array.size == 0:
        return array.reshape(0, width)
    if array.shape[-1] != width:
        raise ValueError(f"{name} must have {width} numbers along its last axis, and its shape is {array.shape}")
    return array


def numbers(values: ArrayLike, shape: tuple[int, ...], name: str) -> Any:
    """As lists of finite numbers, in exactly this shape."""
    array = np.asarray(values, dtype=np.float64)
    if array.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite")
    return array.tolist()


def transform(position: ArrayLike, yaw: float, pitch: float, roll: float, scale: ArrayLike) -> list[list[float]]:
    """The matrix of a placement: translation · Rz(yaw) · Rx(pitch) · Ry(roll) · scale."""
    matrix = np.eye(4)
    matrix[:3, 3] = numbers(position, (3,), "position")
    for (first, second), angle in zip(([0, 1], [1, 2], [2, 0]), np.radians([yaw, pitch, roll])):
        turn = np.eye(4)
        turn[[first, first, second, second], [first, second] * 2] = (
            np.cos(angle),
            -np.sin(angle),
            np.sin(angle),
            np.cos(angle),
        )
        matrix = matrix @ turn
    matrix[:3, :3] *= np.broadcast_to(scale, 3)
    return [*matrix.tolist()]
