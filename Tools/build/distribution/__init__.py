"""Packs an installation as an archive that runs wherever it is unpacked."""
