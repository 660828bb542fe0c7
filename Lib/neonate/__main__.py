import sys

if __name__ == "__main__":
    if not sys.flags.safe_path:
        # The user's files are for the program to import. One may be named like a module of ours.
        del sys.path[0]

    from ._command import main

    main()
