"""Decides which topic each changed file and each changed line belongs to."""

import dataclasses
import difflib
import fnmatch
import re
import tomllib
from pathlib import Path
from typing import Any, Self

from overlay.common import OverlayError

from . import pruning

TOPICS_FILE = "Tools/build/export/topics.toml"
NO_LINE = "(?!)"


def _matches_any(name: str, globs: list[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, glob) for glob in globs)


@dataclasses.dataclass(frozen=True)
class Edit:
    """In the file `path`, each match of `pattern` reads `before` in the earlier commits."""

    path: str
    pattern: str
    before: str = ""


@dataclasses.dataclass(frozen=True)
class Topic:
    """docs/exporting.rst describes the fields."""

    subject: str
    issue: int
    marks: re.Pattern[bytes]
    tests: dict[str, re.Pattern[bytes]]
    edits: list[Edit]
    message: str = ""
    news: str = ""
    section: str = "Core_and_Builtins"
    paths: list[str] = dataclasses.field(default_factory=list)
    fallback_paths: list[str] = dataclasses.field(default_factory=list)
    deleted_paths: list[str] = dataclasses.field(default_factory=list)
    deleted_tests: str | None = None
    documents: list[str] = dataclasses.field(default_factory=list)

    @classmethod
    def parse(cls, fields: dict[str, Any]) -> Self:
        tests = fields.get("tests", {})
        parsed_fields: dict[str, Any] = {
            "marks": re.compile(fields.get("marks", NO_LINE).encode()),
            "tests": {glob: re.compile(pattern.encode()) for glob, pattern in tests.items()},
            "edits": [Edit(**edit) for edit in fields.get("edits", [])],
        }
        return cls(**fields | parsed_fields)

    def revert_edits(self, name: str, content: bytes) -> bytes:
        """Return `content` of the file `name` without this topic's `tests` and `edits`."""
        patterns = [pattern for glob, pattern in self.tests.items() if _matches_any(name, [glob])]
        if patterns:
            content = pruning.remove_tests(
                content, lambda _, source: any(pattern.search(source) for pattern in patterns)
            )
        for edit in self.edits:
            if edit.path != name:
                continue
            content, match_count = re.subn(
                edit.pattern.encode(), edit.before.encode(), content, flags=re.MULTILINE
            )
            if match_count == 0:
                raise OverlayError(
                    f'The pattern {edit.pattern} of "{self.subject}" matches nothing in {name}.',
                    f"Update it in {TOPICS_FILE}.",
                )
        return content


@dataclasses.dataclass(frozen=True)
class Plan:
    """A topic is identified by its index, which is the order of their commits."""

    topics: list[Topic]
    excluded_paths: list[str]
    split_by_line: list[str]

    @classmethod
    def load(cls, checkout: Path) -> Self:
        path = checkout / TOPICS_FILE
        try:
            fields = tomllib.loads(path.read_text())
            topics = [Topic.parse({"issue": fields["issue"]} | each) for each in fields["topics"]]
            return cls(topics, fields["excluded_paths"], fields["split_by_line"])
        except (ValueError, KeyError, TypeError, re.error) as error:
            raise OverlayError(
                f"{path} is malformed: {error!r}.", "Correct it, or restore it with git."
            ) from error

    def is_exported(self, name: str) -> bool:
        return not _matches_any(name, self.excluded_paths)

    def _find_last_topic(self, name: str, *field_names: str) -> int:
        """Return the last topic that matches `name` in the first of the fields that any does."""
        for field_name in field_names:
            for index, topic in reversed(list(enumerate(self.topics))):
                if _matches_any(name, getattr(topic, field_name)):
                    return index
        raise OverlayError(f"No topic matches {name}.", f"Add a glob for it to {TOPICS_FILE}.")

    def find_file_topic(self, name: str) -> int:
        return self._find_last_topic(name, "paths", "fallback_paths")

    def find_deletion_topic(self, name: str) -> int:
        return self._find_last_topic(name, "deleted_paths", "paths", "fallback_paths")

    def _find_marked_lines(self, lines: list[bytes]) -> dict[int, int]:
        """Return the topic of each line that has a mark, by line number."""
        return {
            number: index
            for number, line in enumerate(lines)
            for index, topic in enumerate(self.topics)
            if topic.marks.search(line)
        }

    def get_file_stages(self, name: str, content: bytes, first_topic: int) -> dict[int, bytes]:
        """Return what a file of ours holds after each topic, from `first_topic` on."""
        stages = {}
        for index in reversed(range(first_topic, len(self.topics))):
            stages[index] = content
            content = self.topics[index].revert_edits(name, content)
            if _matches_any(name, self.split_by_line):
                lines = content.splitlines(keepends=True)
                marked = self._find_marked_lines(lines)
                content = b"".join(line for n, line in enumerate(lines) if marked.get(n) != index)
        return dict(reversed(stages.items()))

    def _assign_hunk_lines(self, name: str, lines: list[bytes]) -> list[int]:
        """Return the topic of each changed line of a hunk.

        An unmarked line takes the topic of the marked line that opens its brace block, or else of
        the next marked line, or else of the previous one.
        """
        marked = self._find_marked_lines(lines)
        if not marked:
            return [self.find_file_topic(name)] * len(lines)
        open_blocks: list[int | None] = []
        for number, line in enumerate(lines):
            if open_blocks and (block_topic := open_blocks[-1]) is not None:
                marked.setdefault(number, block_topic)
            del open_blocks[max(0, len(open_blocks) - line.count(b"}") + line.count(b"{")) :]
            open_blocks += [marked.get(number)] * (line.count(b"{") - line.count(b"}"))
        return [
            marked[min((each for each in marked if each >= number), default=max(marked))]
            for number in range(len(lines))
        ]

    def get_patch_stages(self, name: str, original: bytes, patched: bytes) -> dict[int, bytes]:
        """Return what a patched file holds after each topic."""
        old, new = original.splitlines(keepends=True), patched.splitlines(keepends=True)
        # Each line, with the topics that it is present after.
        history: list[tuple[bytes, range]] = []
        all_topics, old_offset = range(len(self.topics)), 0
        for hunk in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes():
            edits = [edit for edit in hunk if edit[0] != "equal"]
            changed = [line for _, a, b, c, d in edits for line in old[a:b] + new[c:d]]
            owners = iter(self._assign_hunk_lines(name, changed))
            for _, a, b, c, d in edits:
                history += [(line, all_topics) for line in old[old_offset:a]]
                history += [(line, all_topics[: next(owners)]) for line in old[a:b]]
                history += [(line, all_topics[next(owners) :]) for line in new[c:d]]
                old_offset = b
        history += [(line, all_topics) for line in old[old_offset:]]
        return {i: b"".join(line for line, indices in history if i in indices) for i in all_topics}
