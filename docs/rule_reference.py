"""Writes docs/rules.md from the rule table. `make docs` runs it."""

from typing import get_args

from urlgate import Preset
from urlgate._rules.table import RULES
from urlgate.cli.terminal import printable

_INTRODUCTION = """\
<!-- Written by `make docs` from src/urlgate/_rules/table.py. -->

# Rules

In the order in which findings are listed and fixes run. [Policy](policy.md) has the actions, and
[Recipes](recipes.md) the usual exceptions. `default` refuses only what honest clients hardly ever
send, since a guard that breaks real links gets switched off. `strict` suits an API whose clients
you control. `cache` is `default` with one spelling for each query.
"""


def reference():
    presets = get_args(Preset)
    lines = [_INTRODUCTION, f"| rule | {' | '.join(presets)} |", "|---" * (len(presets) + 1) + "|"]
    for code, rule in RULES.items():
        lines.append(f"| [`{code}`](#{code}) | {' | '.join(map(rule.action_in, presets))} |")
    for code, rule in RULES.items():
        lines += [
            f"\n## {code}\n\n{rule.problem}\n",
            f"- Fires on: {rule.fires_on}.",
            f"- Example: `{printable(rule.example, 40)}`",
            f"- Remedy: {rule.remedy}",
            f"- Takes: {', '.join(rule.actions)}.",
        ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
