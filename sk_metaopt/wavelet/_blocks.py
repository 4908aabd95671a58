"""Work in pieces that fit the processor's cache, which also bounds memory."""

from collections.abc import Iterator

BLOCK_ELEMENTS = 2**15
# Matrix products lose their speed on fewer rows than this.
_LEAST_ROWS = 128


def blocks(n_items: int, item_size: int, *, least: int = 1) -> Iterator[slice]:
    """Cut ``n_items`` into equal runs of about `BLOCK_ELEMENTS` numbers each."""
    n_blocks = max(1, round(n_items / max(least, BLOCK_ELEMENTS / item_size)))
    for block in range(n_blocks):
        yield slice(block * n_items // n_blocks, (block + 1) * n_items // n_blocks)


def row_blocks(n_rows: int, n_wavelons: int) -> Iterator[slice]:
    return blocks(n_rows, n_wavelons, least=_LEAST_ROWS)
