"""Blocks, arenas and data-stack chunks are reused, and a large heap is returned to the OS."""

import gc
import random
import resource
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

from test.support import import_helper

from .address_space import get_address_space_size, limit_address_space
from .isolation import isolated, requires_pools

MIB = 2**20


class Cell:
    __slots__ = ("next",)

    def __init__(self, next):
        self.next = next


def create_chain(size):
    """Fill about `size` bytes of arenas, and nothing else."""
    head = None
    for _ in range(size // sys.getsizeof(Cell(None))):
        head = Cell(head)
    return head


def recurse(depth):
    return depth and recurse(depth - 1)


def get_resident_size():
    with open("/proc/self/statm") as statm:
        return int(statm.read().split()[1]) * resource.getpagesize()


def count_mappings():
    with open("/proc/self/maps") as maps:
        return sum(1 for _ in maps)


def count_page_faults(action, repeat_count):
    action()
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(repeat_count):
        action()
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before


@requires_pools
class ArenaTests(unittest.TestCase):
    @isolated
    def test_small_heap_is_rebuilt_without_faults(self):
        gc.disable()  # a full collection maps temporary memory
        self.assertLess(count_page_faults(lambda: create_chain(4 * MIB), repeat_count=20), 1000)

    @isolated
    def test_collections_of_a_small_heap_reuse_their_temporary_memory(self):
        self.assertLess(count_page_faults(gc.collect, repeat_count=20), 200)

    @isolated
    def test_large_heap_is_unmapped(self):
        before = get_resident_size()
        heap = create_chain(100 * MIB)
        self.assertGreater(get_resident_size() - before, 90 * MIB)
        del heap
        self.assertLess(get_resident_size() - before, 10 * MIB)

    @isolated
    def test_collect_empties_the_cache(self):
        create_chain(20 * MIB)
        cached = get_resident_size()
        gc.collect()
        self.assertGreater(cached - get_resident_size(), 4 * MIB)

    @isolated
    def test_failed_allocation_empties_the_cache(self):
        for allocate in (bytes, bytearray, lambda size: bytearray(1000).__imul__(size // 1000)):
            create_chain(20 * MIB)
            with self.subTest(allocate=allocate), limit_address_space(MIB):
                self.assertGreater(len(allocate(5 * MIB)), 4 * MIB)

    @isolated
    def test_data_stack_can_use_the_address_space_of_the_cache(self):
        sys.setrecursionlimit(1_000_000)
        create_chain(20 * MIB)
        with limit_address_space(MIB // 2):
            self.assertEqual(recurse(30_000), 0)  # uses about 3 MiB of chunks

    @isolated
    def test_nothing_is_cached_under_a_low_limit(self):
        with limit_address_space(50 * MIB):
            gc.collect()
            size = get_address_space_size()
            create_chain(20 * MIB)
            self.assertLess(get_address_space_size() - size, 4 * MIB)

    @isolated
    def test_arenas_between_large_blocks_share_their_mappings(self):
        initial_count = count_mappings()
        _heap = [([bytes(400) for _ in range(2500)], bytes(700_000)) for _ in range(100)]
        self.assertLess(count_mappings() - initial_count, 30)


@requires_pools
class BlockCacheTests(unittest.TestCase):
    @isolated
    def test_last_freed_block_is_reused_first(self):
        # In pymalloc's own order, all the blocks of one pool come before those of the next.
        blocks = [bytes(400) for _ in range(1000)]
        indices = [0, 100, 1, 101, 2, 102]
        addresses = [id(blocks[index]) for index in indices]
        for index in indices:
            blocks[index] = None
        new_blocks = [bytes(400) for _ in indices]
        self.assertEqual([*map(id, new_blocks)], addresses[::-1])

    @isolated
    def test_cached_blocks_are_not_counted_as_allocated(self):
        cells = [Cell(None) for _ in range(100)]
        before = sys.getallocatedblocks()
        cells.clear()
        self.assertAlmostEqual(before - sys.getallocatedblocks(), 100, delta=3)

    @isolated
    def test_cached_blocks_retain_no_arenas(self):
        gc.disable()
        before = get_resident_size()
        heap = [bytes(200) for _ in range(100 * MIB // 240)]
        random.Random(1).shuffle(heap)
        del heap
        self.assertLess(get_resident_size() - before, 20 * MIB)

    @isolated
    def test_interpreter_with_its_own_allocator_runs_concurrently(self):
        interpreters = import_helper.import_module("_interpreters")
        source = "for n in range(300_000): assert [(n, str(n))][0] == (n, f'{n}')"
        identifier = interpreters.create()
        self.addCleanup(interpreters.destroy, identifier)
        with ThreadPoolExecutor() as executor:
            result = executor.submit(interpreters.run_string, identifier, source)
            exec(source)
        self.assertIsNone(result.result())


@requires_pools
class ChunkTests(unittest.TestCase):
    @isolated
    def test_crossing_chunk_boundaries_does_not_fault(self):
        self.assertLess(count_page_faults(lambda: recurse(600), repeat_count=1000), 500)

    @isolated
    def test_deep_stack_is_unmapped(self):
        sys.setrecursionlimit(1_000_000)
        before = get_resident_size()
        recurse(500_000)  # uses about 50 MiB of chunks
        self.assertLess(get_resident_size() - before, 10 * MIB)
