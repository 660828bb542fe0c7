"""Writes Neonate as an ordinary CPython repository, with one commit for each topic."""
