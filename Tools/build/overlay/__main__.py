"""The commands that configure and the Makefile run from a build directory."""

import argparse
import sys
from pathlib import Path

from .common import OverlayError, lock_directory
from .tree import Tree, require_saved_edits
from .upgrade import upgrade_release


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="overlay", description=__doc__)
    parser.add_argument("--checkout", type=Path, required=True)
    parser.add_argument("--sources", default="", help="a directory with the release tarball")
    parser.add_argument("--base-only", action="store_true", help="omit our patches and files")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("refresh", help="create or update ./tree")
    patches = commands.add_parser("patches", help="save the edits in ./tree to the checkout")
    patches.add_argument("--reason", default="", help="the description of new patches")
    fix = commands.add_parser("fix", help="save the edits in ./tree as fixes/NAME.patch")
    fix.add_argument("--name", required=True)
    fix.add_argument("--reason", required=True, help="the description of the fix")
    upgrade = commands.add_parser("upgrade", help="pin another release and check the patches")
    upgrade.add_argument("--release", required=True, help="a version, such as 3.13.16")
    upgrade.add_argument("--sha256", default="", help="the expected hash of the tarball")
    require_saved = commands.add_parser("require-saved", help="fail if a tree has unsaved edits")
    require_saved.add_argument("trees", type=Path, nargs="+")
    return parser.parse_args()


def _execute_command(args: argparse.Namespace) -> None:
    source_directory = Path(args.sources) if args.sources else None
    if args.command == "require-saved":
        require_saved_edits(args.trees)
    elif args.command == "upgrade":
        upgrade_release(args.checkout, args.release, args.sha256, source_directory)
    else:
        tree = Tree(Path.cwd() / "tree", args.checkout, source_directory, base_only=args.base_only)
        with lock_directory(Path.cwd()):
            if args.command == "patches":
                print(*tree.save_patches(args.reason), sep="\n")
            elif args.command == "fix":
                print(*tree.save_fix(args.name, args.reason), sep="\n")
            else:
                tree.refresh()


def main() -> None:
    try:
        _execute_command(_parse_arguments())
    except (OverlayError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
