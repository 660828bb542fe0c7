"""The command behind `make export`."""

import argparse
import sys
from pathlib import Path

from overlay.common import OverlayError

from . import repository


def main() -> None:
    parser = argparse.ArgumentParser(prog="export", description=__doc__)
    parser.add_argument("--checkout", type=Path, required=True)
    parser.add_argument("--sources", type=Path, help="a directory with the release tarball")
    parser.add_argument("destination", type=Path, help="the directory to create")
    args = parser.parse_args()
    try:
        repository.write_export(args.checkout, args.sources, args.destination)
    except (OverlayError, OSError) as error:
        sys.exit(f"error: {error}")
    print(f"Wrote {args.destination}/cpython and {args.destination}/series")


if __name__ == "__main__":
    main()
