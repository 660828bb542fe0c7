"""Runs a test in a child process, for tests that change process state irreversibly."""

import functools
import os
import unittest

from test import support
from test.support import script_helper

CHILD_VARIABLE = "NEONATE_ISOLATED_TEST"

# A build with AddressSanitizer has no pymalloc.
ALLOCATOR = "pymalloc" if support.with_pymalloc() else "malloc"
requires_pools = unittest.skipUnless(support.with_pymalloc(), "this build has no pymalloc")


def isolated(test=None, /, **variables):
    """Run `test` in a child process. PYTHONMALLOC is ALLOCATOR unless `variables` sets it."""
    if test is None:
        return functools.partial(isolated, **variables)
    if CHILD_VARIABLE in os.environ:
        return test

    @functools.wraps(test)
    def run_in_child(self):
        environment = {CHILD_VARIABLE: "1", "PYTHONMALLOC": ALLOCATOR, **variables}
        script_helper.assert_python_ok("-m", "unittest", self.id(), **environment)

    return run_in_child
