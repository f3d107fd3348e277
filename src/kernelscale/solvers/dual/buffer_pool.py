"""Byte buffers for stored kernel rows, shared by the paths of a search. Reusing pages avoids page faults."""

import numpy as np


class BufferPool:
    """Thread-safe, since each method is a sequence of atomic list operations."""

    def __init__(self) -> None:
        self._buffers: list[np.ndarray] = []

    def acquire_buffer(self, byte_count: int) -> np.ndarray:
        """Uninitialized, of shape (byte_count,)."""
        try:
            buffer = self._buffers.pop()
        except IndexError:
            return np.empty(byte_count, np.uint8)
        if len(buffer) == byte_count:
            return buffer
        self.clear()  # the pooled buffers were allocated for a different memory limit
        return np.empty(byte_count, np.uint8)

    def release_buffer(self, buffer: np.ndarray) -> None:
        self._buffers.append(buffer)

    def clear(self) -> None:
        self._buffers.clear()
