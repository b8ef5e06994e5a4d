"""Whether a request that is not refused still reaches the app as it did without urlgate."""

from collections import Counter

from .._config.compiled import Rulebook
from .._judge.record import Judgement
from .._rules.table import RULES
from .._syntax.target import split_target
from .._text.percent import decode
from .logs import Entry


def changing_rules(target: bytes, result: Judgement) -> list[str]:
    """The rules that redirect `target`, and then those that give the app other decoded text.

    It is empty if the request is not changed, or is refused. A dropped parameter is a change, and
    a new order is none.
    """
    if result.outcome not in ("rewrite", "redirect"):
        return []
    fired = [code for code in RULES if code in result.fired]
    redirecting = [code for code in fired if result.fired[code] == "redirect"]
    fixing = [code for code in fired if result.fired[code] == "fix" and RULES[code].changes_text]
    if redirecting or (fixing and _as_the_app_reads(target) != _as_the_app_reads(result.target)):
        return redirecting + fixing
    return []


def may_be_own_redirect(entry: Entry, result: Judgement, book: Rulebook) -> bool:
    """Whether the logged answer is the one that urlgate gives, and so perhaps not the app's."""
    return result.outcome == "redirect" and entry.status == book.redirect_status


def _as_the_app_reads(target: bytes) -> tuple[bytes, Counter[tuple[bytes, bytes]]]:
    _, path, query = split_target(target)
    pairs = (pair.partition(b"=") for pair in query.replace(b"+", b" ").split(b"&") if pair)
    return decode(path), Counter((decode(name), decode(value)) for name, _, value in pairs)
