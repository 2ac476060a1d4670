"""Sorting more rows than fit in memory, by way of a temporary file."""

import io
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import IO

import polars as pl

from radiofix.core.arrays import Floats, Ints

SortKey = Callable[[pl.DataFrame], Floats | Ints]

HELD_BYTES = 192 << 20
_BLOCKS_PER_RUN = 128


def in_parts(frames: Iterable[pl.DataFrame], key: SortKey) -> Iterator[pl.DataFrame]:
    """Yield every row, in parts of bounded size, once all have been read.

    All keys of a part lie below those of the next. Within a part, only rows of equal key are sure to be
    in the order they came. A column that some frames lack is null there.
    """
    with tempfile.TemporaryFile() as file:
        runs: list[deque[tuple[int, int]]] = []
        held: list[pl.DataFrame] = []
        size = 0.0
        for frame in frames:
            held.append(frame)
            size += frame.estimated_size()
            if size > HELD_BYTES / (4 if runs else 1):
                while held:  # a quarter at a time, since sorting copies
                    count = len(held) if runs and size < HELD_BYTES / 2 else max(1, len(held) // 4)
                    runs.append(_write_run(file, held[:count], key))
                    size -= sum(part.estimated_size() for part in held[:count])
                    del held[:count]
                size = 0
        if runs:
            runs += [_write_run(file, held, key)] if held else []
            held.clear()
            yield from _merge(file, runs)
        elif held:
            yield pl.concat(held, how="diagonal")


def _write_run(file: IO[bytes], frames: list[pl.DataFrame], key: SortKey) -> deque[tuple[int, int]]:
    """Append the rows in order of key, and return the offset and size of each block."""
    run = pl.concat(frames, how="diagonal")
    run = run.with_columns(_key=key(run))
    if not run["_key"].is_sorted():
        run = run.sort("_key", maintain_order=True)
    blocks: deque[tuple[int, int]] = deque()
    for block in run.iter_slices(run.height // _BLOCKS_PER_RUN + 1):
        blocks.append((file.tell(), file.write(block.write_ipc(None, compression="lz4").getbuffer())))
    return blocks


def _merge(file: IO[bytes], runs: list[deque[tuple[int, int]]]) -> Iterator[pl.DataFrame]:
    loaded: list[list[pl.DataFrame]] = [[] for _ in runs]
    reach = {k: float("-inf") for k, run in enumerate(runs) if run}  # the last key loaded of unfinished runs
    while reach:
        for _ in range(max(_BLOCKS_PER_RUN // 2, len(runs))):
            k = min(reach, key=reach.__getitem__)
            offset, size = runs[k].popleft()
            file.seek(offset)
            loaded[k].append(pl.read_ipc(io.BytesIO(file.read(size))))
            reach[k] = loaded[k][-1]["_key"][-1]
            if not runs[k]:
                del reach[k]
            if not reach:
                break
        bound = min(reach.values(), default=None)
        ready = []
        for blocks in loaded:
            while blocks and (bound is None or blocks[0]["_key"][-1] < bound):
                ready.append(blocks.pop(0))
            if blocks and blocks[0]["_key"][0] < bound:
                below = blocks[0]["_key"].search_sorted(bound)
                ready.append(blocks[0][:below])
                blocks[0] = blocks[0][below:]
        if ready:
            yield pl.concat(ready, how="diagonal").drop("_key")
