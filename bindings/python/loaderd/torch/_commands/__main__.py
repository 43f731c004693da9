"""What the `loaderd` program becomes when DATA is `module:function`. Its one argument is JSON."""

import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

from loaderd._cli import PROGRAM
from loaderd._description import to_json
from loaderd._errors import ArgumentError, Error
from loaderd._verify import verify
from loaderd.torch._commands.bench import bench, run_epochs
from loaderd.torch._commands.check import check
from loaderd.torch._commands.preview import preview
from loaderd.torch._commands.subject import FINE, FOUND, TROUBLE, Flags, Result, Subject

_DIFF_BATCH_SIZE = 64


def _verify(subject: Subject, flags: Flags) -> Result:
    if flags.device not in (None, "cpu"):
        raise ArgumentError("verify takes no --device for a Python dataset")
    given = {"samples": flags.samples, "epochs": flags.epochs, "seed": flags.seed}
    given |= {"num_workers": flags.workers, "batch_size": flags.batch_size}
    options = {key: value for key, value in subject.options.items() if key != "batch_size"}
    options |= {key: value for key, value in given.items() if value}
    verdict = verify(subject.dataset, **options)
    runs = [dataclasses.asdict(run) for run in verdict.runs]
    answer = {
        "same": bool(verdict),
        "digest": verdict.runs[0].digest,
        "runs": [{"run": run.pop("name"), **run} for run in runs],
        "first": verdict.first and dataclasses.asdict(verdict.first),
    }
    return Result(FINE if verdict else FOUND, answer, repr(verdict).splitlines())


def _arguments_for_program(flags: Flags, subjects: list[Subject], folder: Path) -> list[str] | None:
    """If the program can go on from here: with native datasets' descriptions, or with two logs."""
    natives = [subject.native_form() for subject in subjects]
    paths = {subject.name: folder / f"{number}.json" for number, subject in enumerate(subjects)}
    if all(native is not None for native in natives):
        for subject, native in zip(subjects, natives, strict=True):
            paths[subject.name].write_text(to_json(native))
        return [str(paths.get(word, word)) for word in flags.typed]
    if flags.pipeline is not None:
        raise ArgumentError("--pipeline is for native datasets; a Python one has its own transform")
    if flags.command != "diff":
        return None
    if len(subjects) < 2 or any(native is not None for native in natives):
        raise ArgumentError(
            "a Python dataset's samples are hashed in another way than a native one's, so diff "
            "takes two of the same kind"
        )
    logs = [str(folder / name) for name in "ab"]
    for subject, log in zip(subjects, logs, strict=True):
        with subject.open(flags, _DIFF_BATCH_SIZE, digest_log=log) as loader:
            run_epochs(loader, flags.epochs or 1)
    return ["diff", *logs, *(["--json"] if flags.json else [])]


def _printable(line: str) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in line)


def _run(flags: Flags, output: int) -> int:
    named = zip([flags.data, flags.other or ""], flags.is_python, strict=True)
    subjects = [Subject.load(name) for name, is_python in named if is_python]
    with tempfile.TemporaryDirectory() as folder:
        if arguments := _arguments_for_program(flags, subjects, Path(folder)):
            return subprocess.run([PROGRAM, *arguments], stdout=output).returncode
    commands = {"bench": bench, "check": check, "preview": preview, "verify": _verify}
    status, answer, lines = commands[flags.command](subjects[0], flags)
    with open(output, "w", errors="backslashreplace") as stream:
        text = json.dumps(answer, indent=2) if flags.json else "\n".join(map(_printable, lines))
        print(text, file=stream)
    return status


def main() -> int:
    # Whatever the user's code prints must not end up in the command's answer.
    output = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    warnings.filterwarnings("ignore", "This DataLoader will create")
    try:
        return _run(Flags(**json.loads(sys.argv[1])), output)
    except Error as error:
        print(f"loaderd: {error}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    return TROUBLE


if __name__ == "__main__":
    sys.exit(main())
