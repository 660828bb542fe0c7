"""On PYTHONPATH, this has pyperf count the CPU time of a process and of its finished children."""

import resource
import time


def get_cpu_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


time.perf_counter = get_cpu_time
