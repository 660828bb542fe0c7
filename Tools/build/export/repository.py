"""Writes the commits of the export, and the same as a series for `git am`."""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from overlay import base, diffs, local_changes, tree
from overlay.common import OverlayError, format_error_output, run_command, write_atomically
from overlay.release import Release

from .changes import group_changes_by_topic
from .topics import TOPICS_FILE, Plan, Topic

# The tag of the last commit of the base: the release with its fixes.
BASE_TAG = "base"
# The user's settings must not sign, hook into or convert what is written.
GIT = (
    *("env", f"GIT_CONFIG_GLOBAL={os.devnull}", "GIT_CONFIG_NOSYSTEM=1"),
    *("git", "-c", "user.name=Neonate", "-c", "user.email=neonate@localhost"),
    # The directory is renamed at the end, so no background process may use it.
    *("-c", "gc.auto=0"),
)


def _run_git(repository: Path, *arguments: str | Path) -> str:
    result = run_command(*GIT, *arguments, cwd=repository)
    if result.returncode:
        raise OverlayError(
            f"git failed:\n{format_error_output(result)}",
            "Check that git is installed and that the disk is not full.",
        )
    return result.stdout.decode()


def _commit_all(repository: Path, message: str) -> None:
    _run_git(repository, "add", "--all", "--force", f":!{tree.GENERATED_DIRECTORY}")
    _run_git(repository, "commit", "--quiet", "--message", message)
    print(f"Committed: {message.splitlines()[0]}", flush=True)


def _commit_base(repository: Path, checkout: Path, source_directory: Path | None) -> None:
    """Commit the release and then each fix, and tag the result."""
    release = Release.load(checkout)
    current_base = base.unpack_release(release, source_directory)
    shutil.copytree(current_base.release_directory, repository)
    _run_git(repository, "init", "--quiet", "--initial-branch=main")
    _commit_all(
        repository, f"Import CPython {release.version}\n\nThe tarball's SHA-256: {release.sha256}"
    )
    for fix_path in base.list_fixes(checkout):
        current_base = current_base.apply_fix(fix_path)
        for name, content in current_base.fixed_files.items():
            executable = os.access(current_base.release_directory / name, os.X_OK)
            write_atomically(repository / name, content, executable=executable)
        _commit_all(repository, f"Fix {fix_path.stem}\n\n{diffs.read_description(fix_path)}")
    _run_git(repository, "tag", BASE_TAG)


def _regenerate_cases(repository: Path, build_directory: Path, topic: Topic) -> None:
    # Upstream's Makefile includes these rules, which need no configure.
    result = run_command(
        *("make", f"--file={repository}/Tools/build/neonate.mk", "neonate-cases"),
        *(f"srcdir={repository}", f"PYTHON_FOR_REGEN={sys.executable} -B"),
        cwd=build_directory,
    )
    if result.returncode:
        raise OverlayError(
            f'The cases of "{topic.subject}" could not be generated:\n'
            + format_error_output(result),
            f"If they need a file of a later topic, move it forward in {TOPICS_FILE}.",
        )


def _get_news_path(topic: Topic, index: int) -> str:
    stamp = time.strftime("%Y-%m-%d-%H-%M-%S", time.gmtime())
    return f"Misc/NEWS.d/next/{topic.section}/{stamp}.gh-issue-{topic.issue}.topic{index}.rst"


def write_export(checkout: Path, source_directory: Path | None, destination: Path) -> None:
    """Write `destination`/cpython and `destination`/series, atomically."""
    if destination.exists():
        raise OverlayError(
            f"{destination} exists, and may hold your work.", "Move it away, or delete it."
        )
    plan = Plan.load(checkout)
    fixed_base = base.load_base(checkout, source_directory)
    changes = group_changes_by_topic(plan, checkout, fixed_base)
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        dir=destination.parent, prefix=".export-"
    ) as temporary_directory:
        repository = Path(temporary_directory, "export", "cpython").absolute()
        _commit_base(repository, checkout, source_directory)
        for index, (topic, files) in enumerate(zip(plan.topics, changes, strict=True)):
            if not files:
                continue
            if topic.news:
                files[_get_news_path(topic, index)] = topic.news.encode()
            for name, content in files.items():
                if content is None:
                    (repository / name).unlink()
                    continue
                executable = local_changes.is_executable(checkout, fixed_base, name)
                write_atomically(repository / name, content, executable=executable)
            _regenerate_cases(repository, Path(temporary_directory), topic)
            _commit_all(repository, f"{topic.subject}\n\n{topic.news}\n{topic.message}")
        shutil.rmtree(repository / tree.GENERATED_DIRECTORY)
        _run_git(repository, "format-patch", "--output-directory=../series", BASE_TAG)
        repository.parent.rename(destination)
