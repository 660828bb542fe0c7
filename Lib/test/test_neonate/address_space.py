"""Limits the address space of a test's process."""

import contextlib
import mmap
import resource
import unittest

from test import support


def get_address_space_size():
    with open("/proc/self/statm") as statm:
        return int(statm.read().split()[0]) * resource.getpagesize()


@contextlib.contextmanager
def limit_address_space(spare_bytes):
    """Let the process map only `spare_bytes` more. Skips the test if the limit has no effect."""
    if support.check_sanitizer(address=True, memory=True):
        raise unittest.SkipTest("the sanitizer needs address space")
    previous = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (get_address_space_size() + spare_bytes, previous[1]))
    try:
        with contextlib.suppress(OSError):
            mmap.mmap(-1, spare_bytes + 2**26).close()
            raise unittest.SkipTest("RLIMIT_AS is ignored, as under qemu")
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, previous)
