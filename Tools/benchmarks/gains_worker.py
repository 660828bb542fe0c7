"""Usage: gains_worker.py PROGRAM

For each line of stdin, calls the program's run() and prints its CPU seconds and its checksum.
"""

import os
import sys
import time

import worker

# Short calls alternate faster than the machine's speed changes, and callgrind is slow.
LENGTH_DIVISOR = 10


def main(program_path: str) -> None:
    program = worker.load_program(program_path)
    # The first constant of each program of the set construct is its number of repetitions.
    length_name = next(name for name in vars(program) if name.isupper())
    vars(program)[length_name] //= LENGTH_DIVISOR
    for _ in sys.stdin:
        start = time.process_time()
        checksum = program.run()
        seconds = time.process_time() - start
        # callgrind writes and resets its counts when this function of the C library is called.
        os.getppid()
        print(seconds, repr(checksum), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
