"""Runs in the Python under test, and executes each program that arrives on stdin.

A request and its reply are each one line of JSON. The arguments are the descriptors of three
temporary files, for the programs' stdout, their stderr and the reports of forked children.
"""

# ruff: noqa: E402
# The JIT is on only in the programs, so that they alone crash it and change its counters.
INTERNALS = __import__("_testinternalcapi")
OPTIMIZER = getattr(INTERNALS, "get_optimizer", lambda: None)()
if OPTIMIZER is not None:
    INTERNALS.set_optimizer(None)

import _tracemalloc  # noqa: F401  The programs' imports run once, before the forks.
import ast
import builtins
import dataclasses  # noqa: F401
import functools
import gc
import json
import marshal
import math  # noqa: F401
import operator
import os
import re
import resource
import signal
import sys
import threading  # noqa: F401
import weakref  # noqa: F401
from collections.abc import Iterator
from types import CodeType
from typing import Any

MEMORY_LIMIT = 2 << 30


def read_counters() -> dict[str, int]:
    return dict(getattr(OPTIMIZER, "statistics", dict)())


def set_jit_enabled(enabled: bool) -> None:
    if OPTIMIZER is not None:
        INTERNALS.set_optimizer(OPTIMIZER if enabled else None)


def count_allocations(is_isolated: bool) -> tuple[int, int]:
    """Return the number of blocks and, in a debug build, of references."""
    for _ in range(2 if is_isolated else 0):
        sys._clear_internal_caches()
        gc.collect()
    return sys.getallocatedblocks(), getattr(sys, "gettotalrefcount", int)()


@functools.lru_cache(maxsize=1)
def compile_prelude(source: str) -> CodeType:
    return compile(source, "<program>", "exec")


def compile_with_identity(source: str, identity_of_equal_values: bool) -> CodeType:
    """Compile source so that `is` has the given result for equal ints, floats and strings."""

    def is_identical(left: object, right: object) -> bool:
        if type(left) is type(right) in (int, float, str) and (left is right or left == right):
            return identity_of_equal_values
        return left is right

    class IdentityRewriter(ast.NodeTransformer):
        def visit_Compare(self, node: ast.Compare) -> ast.expr:
            self.generic_visit(node)
            if len(node.ops) > 1 or not isinstance(node.ops[0], ast.Is | ast.IsNot):
                return node
            call = ast.Call(ast.Name("is_identical"), [node.left, *node.comparators], [])
            result = call if isinstance(node.ops[0], ast.Is) else ast.UnaryOp(ast.Not(), call)
            return ast.copy_location(result, node)

    vars(builtins)["is_identical"] = is_identical
    tree = ast.fix_missing_locations(IdentityRewriter().visit(ast.parse(source)))
    code: CodeType = compile(tree, "<program>", "exec")
    return code


def find_adaptive_counters(code: CodeType) -> Iterator[int]:
    """Yield the address of each instruction's counter, in code and in its nested functions."""
    import dis

    for instruction in dis.get_instructions(code):
        if instruction.cache_info and instruction.cache_info[0][0] == "counter":
            yield id(code) + CodeType.__basicsize__ + instruction.cache_offset
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from find_adaptive_counters(constant)


def compile_with_specialization_delay(source: str, delay: int) -> CodeType:
    """Specialize each site after delay executions. If that is zero, repeat it in each iteration."""
    import ctypes

    tree = ast.parse(source)
    # A tool would see the inserted calls.
    if delay == 0 and not re.search(r"(?<!def )start_monitoring\(|settrace|setprofile", source):
        for loop in [node for node in ast.walk(tree) if isinstance(node, ast.For | ast.While)]:
            call = ast.Expr(ast.Call(ast.Name("reset_counters"), []))
            loop.body.insert(0, ast.copy_location(call, loop.body[0]))
    code: CodeType = compile(ast.fix_missing_locations(tree), "<program>", "exec")
    counters = [ctypes.c_uint16.from_address(each) for each in find_adaptive_counters(code)]

    def reset_counters() -> None:
        for counter in counters:
            # The low four bits are the backoff exponent.
            counter.value = delay << 4 | counter.value & 15

    vars(builtins)["reset_counters"] = reset_counters
    reset_counters()
    return code


def load_code(request: dict[str, Any]) -> CodeType:
    if request["specialization_delay"] is not None:
        return compile_with_specialization_delay(request["source"], request["specialization_delay"])
    if request["identity_of_equal_values"] is not None:
        return compile_with_identity(request["source"], request["identity_of_equal_values"])
    if request["bytecode"]:
        code: CodeType = marshal.loads(bytes.fromhex(request["bytecode"]))
        return code
    return compile(request["source"], "<program>", "exec")


def reset_process_state() -> None:
    """Undo what a program can leave behind, which would run in the worker or keep objects alive."""
    set_jit_enabled(False)
    sys.setrecursionlimit(1000)
    # The first call of either function allocates, which would count as a leak.
    if sys.gettrace() or sys.getprofile():
        sys.settrace(None)
        sys.setprofile(None)
    for tool_id in (0, 3):
        if sys.monitoring.get_tool(tool_id):
            sys.monitoring.set_events(tool_id, 0)
            for event in filter(None, vars(sys.monitoring.events).values()):
                sys.monitoring.register_callback(tool_id, event, None)
            sys.monitoring.free_tool_id(tool_id)
    gc.disable()
    gc.callbacks.clear()
    sys.unraisablehook = id


def run_program(prelude: CodeType, request: dict[str, Any]) -> dict[str, Any]:
    signal.setitimer(signal.ITIMER_PROF, request["timeout"])
    counters = read_counters()
    namespace: dict[str, Any] = {}
    exception = bytecode = ""
    blocks = references = 0
    try:
        code = load_code(request)
        bytecode = "" if request["is_isolated"] else marshal.dumps(code).hex()
        blocks, references = count_allocations(request["is_isolated"])
        if not request["allows_specialization"]:
            # Instrumented instructions keep their generic forms.
            sys.monitoring.use_tool_id(0, "fuzz")
            sys.monitoring.set_events(0, sys.monitoring.events.INSTRUCTION)
        for run_index in range(request["run_count"]):
            if run_index > 0:
                print(end="\f")
            namespace = {"__name__": "__main__"}
            exec(prelude, namespace)
            set_jit_enabled(True)
            call: Any = operator.call
            call(*[call] * request["c_recursion_depth"], exec, code, namespace)
    except Exception as error:
        exception = f"{type(error).__name__}: {error}"
    reset_process_state()
    namespace.clear()
    sys.stdout.flush()
    final_blocks, final_references = count_allocations(request["is_isolated"])
    signal.setitimer(signal.ITIMER_PROF, 0)
    return {
        "exception": exception,
        "bytecode": bytecode,
        "leaked_blocks": final_blocks - blocks,
        "leaked_references": final_references - references,
        "counters": {name: count - counters[name] for name, count in read_counters().items()},
    }


def drain_file(descriptor: int) -> str:
    """Return what was written to descriptor since the last call."""
    text = os.pread(descriptor, os.lseek(descriptor, 0, os.SEEK_CUR), 0)
    os.lseek(descriptor, 0, os.SEEK_SET)
    return text.decode(errors="replace")


def run_in_child(prelude: CodeType, request: dict[str, Any], report: int) -> dict[str, Any]:
    gc.freeze()
    child = os.fork()
    if child == 0:
        try:
            os.write(report, json.dumps(run_program(prelude, request)).encode())
        finally:
            os._exit(0)
    exit_code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return {"exit_code": exit_code, **json.loads(drain_file(report) or "{}")}


def serve_requests(stdout: int, stderr: int, report: int) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(stdout, 1)
    os.dup2(stderr, 2)
    gc.freeze()
    for line in sys.stdin:
        request = json.loads(line)
        prelude = compile_prelude(request["prelude"])
        if request["is_isolated"]:
            reply = run_in_child(prelude, request, report)
        else:
            reply = run_program(prelude, request)
            gc.collect()
        reply.update(stdout=drain_file(stdout), stderr=drain_file(stderr))
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    serve_requests(*map(int, sys.argv[1:]))
