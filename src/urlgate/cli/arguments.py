"""The commands and their flags."""

from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable
from typing import NoReturn

from ..policy import Policy
from . import audit, explain, normalize, rules
from .terminal import UsageError


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see '{self.prog} --help'")

    def print_help(self, file: object = None) -> None:
        # argparse would hide an error in writing.
        print(self.format_help(), end="")


class _ShowVersion(Action):
    def __call__(self, parser: ArgumentParser, *args: object, **kwargs: object) -> None:
        # Imported here, since it takes longer than the rest of the start-up.
        from importlib.metadata import version

        print("urlgate", version("urlgate"))
        parser.exit()


def build_parser() -> ArgumentParser:
    # No abbreviations: a later flag would make a working one ambiguous.
    parser = _Parser(
        prog="urlgate", description="See what a policy does to URLs and logs.", allow_abbrev=False
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(name: str, run: Callable[[Namespace, Policy], int], summary: str) -> ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(run=run)
        command.add_argument(
            "--policy", metavar="FILE", help="a policy in TOML, or a pyproject.toml"
        )
        command.add_argument("--preset", metavar="NAME", help="default, strict or cache")
        command.add_argument("--json", action="store_true", help="write JSON")
        return command

    command = add("explain", explain.run, "show the verdict on one URL; exit 1 on a refusal")
    command.add_argument("url", metavar="URL", help="a whole URL, or a target such as /a?b")

    command = add("normalize", normalize.run, "write each line's canonical URL")
    command.add_argument("files", metavar="FILE", nargs="*", help="default: standard input")

    command = add("audit", audit.run, "replay access logs through the policy")
    command.add_argument("files", metavar="LOG", nargs="*", help="default: standard input")
    command.add_argument(
        "--suggest", action="store_true", help="write a policy that breaks nothing"
    )
    command.add_argument("--fail-on-reject", action="store_true", help="exit 1 on any refusal")
    command.add_argument(
        "--fail-on-change", action="store_true", help="exit 1 if a working request would change"
    )
    command.add_argument(
        "--redact", action="store_true", help="mask values in --json, as the text report does"
    )

    command = add("rules", rules.run, "list the rules under the policy, or explain one")
    command.add_argument("rule", metavar="RULE", nargs="?")
    return parser
