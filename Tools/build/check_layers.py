"""Check that the fork's C files respect their layers and have no dependency cycle.

The dependencies come from #include lines and from the symbols of the object files.
"""

import argparse
import graphlib
import itertools
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layer:
    # Globs, relative to the checkout.
    patterns: tuple[str, ...]
    # The other layers that its files may use.
    dependencies: tuple[str, ...]


SHARED_LAYERS = ("cpython", "base", "ir", "executor", "runtime", "intrinsics")
LAYERS = {
    "cpython": Layer(
        (
            "Include/internal/*",
            "Objects/allocator/*",
            "Objects/instance/*",
            "Python/gc/*",
            "Python/interpreter/*",
        ),
        (),
    ),
    **{
        name: Layer((f"Python/jit/{name}/*",), SHARED_LAYERS[:index])
        for index, name in enumerate(SHARED_LAYERS[1:], 1)
    },
    "record": Layer(("Python/jit/record/*",), SHARED_LAYERS),
    "optimize": Layer(("Python/optimizer_*",), SHARED_LAYERS),
    "emit": Layer(("Python/jit.c", "Python/jit/emit/**"), SHARED_LAYERS),
    "lower": Layer(("Python/jit/lower/*",), (*SHARED_LAYERS, "emit")),
    "diagnostics": Layer(("Python/jit/diagnostics/*",), (*SHARED_LAYERS, "emit")),
    "control": Layer(
        ("Python/optimizer.c", "Python/jit/control/*"),
        (*SHARED_LAYERS, "record", "optimize", "emit", "lower", "diagnostics"),
    ),
}

# The layer "cpython" may use the JIT's symbols that these headers declare.
HOOK_HEADERS = ("Include/internal/pycore_jit_hooks.h", "Include/internal/pycore_jit_entry.h")
SOURCE_SUFFIXES = {".c", ".h", ".S", ".inc"}
INCLUDE_DIRECTORIES = (Path("Python"), Path("Include/internal"))
DSL_PATTERNS = ("**/*_uops.c", "Python/optimizer_bytecodes.c")
# The stencils' symbols are references of the objects that contain or call them.
STENCIL_PATTERN = "Python/jit/emit/stencils/*"


@dataclass(frozen=True, order=True)
class Edge:
    source: Path
    target: Path
    # The symbol that `source` references, or "#include".
    cause: str

    def __str__(self) -> str:
        return f"{self.source} -> {self.target} ({self.cause})"


class CheckError(Exception):
    """The input is incomplete, so nothing was checked."""


def assign_layers(checkout: Path) -> dict[Path, str]:
    """Return the layer of each source file, by its path relative to `checkout`."""
    layers = {
        path.relative_to(checkout): name
        for name, layer in LAYERS.items()
        for pattern in layer.patterns
        for path in checkout.glob(pattern)
        if path.suffix in SOURCE_SUFFIXES
    }
    for path in sorted(checkout.glob("Python/jit/**")):
        if path.suffix in SOURCE_SUFFIXES and path.relative_to(checkout) not in layers:
            raise CheckError(f"{path} is in no layer: add its directory to LAYERS")
    if not layers:
        raise CheckError(f"{checkout} has no source file of any layer")
    return {
        path: name for path, name in layers.items() if not any(map(path.full_match, DSL_PATTERNS))
    }


def find_include_edges(checkout: Path, layers: dict[Path, str]) -> Iterator[Edge]:
    for source in layers:
        text = (checkout / source).read_text(encoding="utf-8")
        for name in re.findall(r'^[ \t]*#[ \t]*include[ \t]*["<](.+?)[">]', text, re.MULTILINE):
            for directory in (source.parent, *INCLUDE_DIRECTORIES):
                # resolve() removes each "..".
                target = (checkout / directory / name).resolve().relative_to(checkout, walk_up=True)
                if target in layers:
                    yield Edge(source, target, "#include")
                    break


def read_symbols(object_path: Path) -> tuple[set[str], set[str]]:
    """Return the global symbols that an object file defines, and those that it references."""
    if not object_path.is_file():
        raise CheckError(f"{object_path} does not exist: finish the build first")
    command = ["nm", "--extern-only", "--portability", str(object_path)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise CheckError(f"nm failed: {result.stderr.strip()}")
    kinds = {name: kind for name, kind, *_ in map(str.split, result.stdout.splitlines())}
    undefined = {name for name, kind in kinds.items() if kind in "Uvw"}
    return kinds.keys() - undefined, undefined


def read_hook_names(checkout: Path) -> set[str]:
    text = "".join((checkout / name).read_text(encoding="utf-8") for name in HOOK_HEADERS)
    return set(re.findall(r"\w+", re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)))


def find_link_edges(
    checkout: Path, object_directory: Path, layers: dict[Path, str]
) -> Iterator[Edge]:
    symbols = {
        path: read_symbols(object_directory / path.with_suffix(".o"))
        for path in layers
        if path.suffix in (".c", ".S") and not path.full_match(STENCIL_PATTERN)
    }
    definitions = {name: path for path, (defined, _) in symbols.items() for name in defined}
    hook_names = read_hook_names(checkout)
    for source, (_, undefined) in symbols.items():
        for name in undefined & definitions.keys():
            target = definitions[name]
            if not (layers[source] == "cpython" != layers[target] and name in hook_names):
                yield Edge(source, target, name)


def find_cycles(edges: list[Edge]) -> Iterator[list[Edge]]:
    """Yield cycles until the graph has none, removing one edge of each."""
    graph: dict[Path, dict[Path, Edge]] = {}
    for edge in edges:
        graph.setdefault(edge.source, {}).setdefault(edge.target, edge)
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            paths = reversed(error.args[1])
            cycle = [graph[source][target] for source, target in itertools.pairwise(paths)]
        yield cycle
        del graph[cycle[-1].source][cycle[-1].target]


def find_violations(checkout: Path, object_directory: Path) -> Iterator[str]:
    checkout = checkout.resolve()
    layers = assign_layers(checkout)
    edges = sorted(
        {
            *find_include_edges(checkout, layers),
            *find_link_edges(checkout, object_directory, layers),
        }
    )
    for edge in edges:
        source, target = layers[edge.source], layers[edge.target]
        if target not in (source, *LAYERS[source].dependencies):
            yield f"{source} may not use {target}: {edge}"
    for cycle in find_cycles(edges):
        yield "\n    ".join(["cycle:", *map(str, cycle)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="the root of the repository")
    parser.add_argument("object_directory", type=Path, help="obj/ of a finished JIT build")
    arguments = parser.parse_args()
    try:
        violations = list(find_violations(arguments.checkout, arguments.object_directory))
    except (CheckError, OSError) as error:
        parser.error(str(error))
    for violation in violations:
        print(violation)
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
