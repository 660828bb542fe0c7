"""Assembles a CPython source tree from a release, our fixes, our patches and our files."""
