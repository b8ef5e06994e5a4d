"""The `urlgate` command."""

import io
import os
import sys
from collections.abc import Sequence
from dataclasses import replace

from ..errors import PolicyError
from ..policy import Policy
from .arguments import build_parser
from .terminal import UsageError, complain

# What a shell reports for a program that the signal ended.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options = build_parser().parse_args(argv)
        policy = Policy.from_toml(options.policy) if options.policy is not None else Policy()
        if options.preset is not None:
            policy = replace(policy, preset=options.preset)
        status: int = options.run(options, policy)
        sys.stdout.flush()
    except (UsageError, PolicyError) as error:
        complain(str(error))
        return 2
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        # Python would try to flush once more on its way out, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        complain(f"cannot write the output: {error.strerror}")
        return 2
    return status
