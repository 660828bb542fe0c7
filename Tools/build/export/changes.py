"""Computes the files that each topic's commit writes or deletes."""

import fnmatch
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from overlay import base, local_changes

from . import pruning
from .topics import Plan

# The new content of each file by path, or None if the file is deleted.
type Changes = dict[str, bytes | None]
# A file's path, and its content after each topic, by the topic's index.
type History = tuple[str, dict[int, bytes]]

DOCUMENT_DIRECTORY = "InternalDocs/neonate"
# A reStructuredText link to a file, with its text and the file's path.
LINK = re.compile(rb"`([^`<]+?)\s+<([\w./-]+)(?:#[\w-]+)?>`__?")


def _relocate_references(content: bytes, document_names: set[str]) -> bytes:
    """Make each mention of an exported page of docs/ name its path in the export."""
    for name in document_names:
        content = content.replace(f"docs/{name}".encode(), f"{DOCUMENT_DIRECTORY}/{name}".encode())
    return content


def _remove_dangling_links(content: bytes, document_names: set[str]) -> bytes:
    return LINK.sub(
        lambda link: link[0] if link[2].decode() in document_names else link[1], content
    )


def iter_own_histories(plan: Plan, checkout: Path) -> Iterator[History]:
    """Yield the history of each exported file that is not a patch."""
    documents = {path: index for index, topic in enumerate(plan.topics) for path in topic.documents}
    document_names = {PurePath(path).name for path in documents}
    for name in filter(plan.is_exported, local_changes.list_own_files(checkout)):
        content = _relocate_references((checkout / name).read_bytes(), document_names)
        yield name, plan.get_file_stages(name, content, plan.find_file_topic(name))
    for path, index in documents.items():
        content = _remove_dangling_links((checkout / path).read_bytes(), document_names)
        name = f"{DOCUMENT_DIRECTORY}/{PurePath(path).name}"
        yield name, plan.get_file_stages(path, content, index)


def _remove_named_tests(source: bytes, globs: list[str]) -> bytes:
    return pruning.remove_tests(
        source, lambda name, _: any(fnmatch.fnmatchcase(name, glob) for glob in globs)
    )


def _iter_superseded_tests(plan: Plan, checkout: Path, fixed_base: base.Base) -> Iterator[History]:
    """Yield the history of each of upstream's test modules from which a topic deletes tests."""
    for index, topic in enumerate(plan.topics):
        if topic.deleted_tests is None:
            continue
        globs_by_file: dict[str, list[str]] = {}
        for full_name in re.sub("#.*", "", (checkout / topic.deleted_tests).read_text()).split():
            *module_parts, class_name, method_name = full_name.split(".")
            name = f"Lib/{'/'.join(module_parts)}.py"
            globs_by_file.setdefault(name, []).append(f"{class_name}.{method_name}")
        for name, globs in globs_by_file.items():
            yield name, {index: _remove_named_tests(fixed_base.read_file(name), globs)}


def _iter_patch_histories(plan: Plan, checkout: Path, fixed_base: base.Base) -> Iterator[History]:
    for name, patch_path in local_changes.list_patches(checkout).items():
        if plan.is_exported(name):
            patched = local_changes.read_patched_file(fixed_base, name, patch_path)
            yield name, plan.get_patch_stages(name, fixed_base.read_file(name), patched)


def group_changes_by_topic(plan: Plan, checkout: Path, fixed_base: base.Base) -> list[Changes]:
    """Return the changes of each topic."""
    changes: list[Changes] = [{} for _ in plan.topics]
    for name in local_changes.list_deleted_files(checkout, fixed_base):
        changes[plan.find_deletion_topic(name)][name] = None
    for name, stages in (
        *iter_own_histories(plan, checkout),
        *_iter_patch_histories(plan, checkout, fixed_base),
        *_iter_superseded_tests(plan, checkout, fixed_base),
    ):
        previous = fixed_base.read_file(name) if name in fixed_base else None
        for index, stage in stages.items():
            if stage != previous:
                changes[index][name] = previous = stage
    return changes
