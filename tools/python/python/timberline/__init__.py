"""Compile, query and draw very large worlds.

Lengths are metres and angles degrees. X is east, Y is north and Z is up. Bad data raises `Error`, and wrong arguments
`ValueError` or `TypeError`. Long calls release the GIL, and threads may share a world.
"""

from ._camera import Camera, Frame
from ._compile import compile
from ._native import Error, __version__
from ._world import Object, World, open

__all__ = ["Camera", "Error", "Frame", "Object", "World", "__version__", "compile", "open"]
