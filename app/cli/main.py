"""The `patternwell` command. Each subcommand imports only what it needs."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import cast

from pydantic import ValidationError

from app.cli.arguments import Arguments
from app.cli.parser import SERVER_COMMANDS, parse
from app.cli.spec_options import as_flags
from patternwell import errors

_OTHER_FAULT = 1
_INTERRUPTED = 130
_EXIT_CODES: dict[int, tuple[type[Exception], ...]] = {
    2: (errors.InvalidSpec, errors.NotFound),
    3: (errors.InvalidFile, errors.TooLarge, FileNotFoundError, IsADirectoryError, PermissionError),
    4: (
        errors.EmptyDistribution,
        errors.EmptyCollection,
        errors.WorkLimit,
        errors.MemoryLimit,
        errors.TimeLimit,
        errors.NotConverged,
        errors.Cancelled,
    ),
    5: (
        errors.Unavailable,
        errors.QueueFull,
        errors.WorkerLost,
        errors.StorageFull,
        errors.Unauthorized,
        errors.Forbidden,
    ),
}


def main() -> None:
    arguments = parse(sys.argv[1:])
    command = arguments.pop("command")
    try:
        if command in SERVER_COMMANDS:
            _run_server(command, arguments)
        else:
            _run_job(command, arguments)
    except ValidationError as error:
        first = error.errors()[0]
        sys.exit(f"patternwell: the setting {first['loc'][0]}: {first['msg']}")
    except BrokenPipeError:  # as after `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (errors.PatternwellError, OSError) as error:
        print(f"patternwell: {error}", file=sys.stderr)
        if isinstance(error, errors.PatternwellError):
            for reading in error.readings:
                print(f"  for {reading['meaning']}, add: {as_flags(reading['options'])}", file=sys.stderr)
        sys.exit(_OTHER_FAULT if command in SERVER_COMMANDS else _exit_code(error))
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


def _run_server(command: str, arguments: Arguments) -> None:
    from app.serve.serving import serve
    from workers.settings import Settings

    with_example = arguments.pop("example", False)
    serve(Settings(**arguments), api=command != "worker", workers=command != "api", with_example=with_example)


def _run_job(command: str, arguments: Arguments) -> None:
    """Call `run` in the module that has the command's name."""
    # Most of a small job's time goes into loading. numba would import SciPy's BLAS, which no kernel uses.
    sys.modules.setdefault("scipy.linalg", None)  # type: ignore[arg-type]
    # The garbage collector would walk all that is loaded, again and again, and once more at exit unless it is frozen.
    gc.set_threshold(500_000)
    # Data is UTF-8 in any locale, and a terminal that lacks a letter shows a question mark.
    stdout = cast(io.TextIOWrapper, sys.stdout)
    stdout.reconfigure(encoding=None if stdout.isatty() else "utf-8", errors="replace")

    import_module(f"app.cli.{command}").run(arguments)
    stdout.flush()
    gc.freeze()


def _exit_code(error: Exception) -> int:
    for code, error_classes in _EXIT_CODES.items():
        if isinstance(error, error_classes):
            return code
    return _OTHER_FAULT


if __name__ == "__main__":
    main()
