"""The one way from a request to a decision. It does no I/O, but for the log."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from .._config.compiled import Screening
from .._config.route import Ruleset
from .._judge.record import Fired, Judgement
from .._text.percent import decode
from .._text.unicode import nfc_if_safe
from ..policy import Policy, rulebook_of
from .decision import PASS, Amendment, Decision, Hook
from .hooks import Hooks, checked_hook, listed
from .log import Log
from .no_vary_search import NoVarySearch
from .prefix import whole_raw_path
from .reconcile import judge_request
from .request import Request, Store
from .responses import response_to
from .stored import VERDICT_KEY, adds_nothing, get_verdict, may_hold_findings

_SLASH = ord("/")


class Pipeline:
    """A policy, its hooks and its log. Build it once, at start-up, and ask it about each request.

    `header_names` lists the header names of the request in a store, for `signed_headers`. With
    `can_await=False`, an async hook raises `PolicyError`.
    """

    def __init__(
        self,
        policy: Policy | None = None,
        *,
        header_names: Callable[[Any], Iterable[str]],
        on_verdict: Hooks = None,
        on_reject: Hook | None = None,
        can_await: bool = True,
    ) -> None:
        self._book = rulebook_of(policy)
        self._header_names = header_names
        checked = partial(checked_hook, can_await=can_await)
        self._on_verdict = tuple(checked("on_verdict", hook) for hook in listed(on_verdict))
        self._on_reject = None if on_reject is None else checked("on_reject", on_reject)
        self._log = Log()
        self._no_vary_search = NoVarySearch()

    def decide(self, request: Request, store: Store) -> Decision:
        """Judge the request, log what was found, and keep the verdict in `store`."""
        book, raw_path, query = self._book, request.raw_path, request.query
        if raw_path and len(raw_path) > book.max_target_length:
            return self._judge(request, store)
        if request.prefix or not raw_path or decode(raw_path) != request.path:
            raw_path = whole_raw_path(request)
        if (
            not raw_path
            or raw_path[0] != _SLASH
            or request.raw_query is not None
            or len(raw_path) + len(query) >= book.max_target_length
        ):
            return self._judge(request, store)

        # The app is about to get just what was sent, so the screen can speak for it.
        screening = rules, in_path, in_query = book.screen(raw_path, query)
        if in_path or in_query or (VERDICT_KEY in store and may_hold_findings(store[VERDICT_KEY])):
            return self._judge(request, store, screening)
        host = None
        if request.host not in rules.host.clean:
            fired, canonical, is_changed = rules.host.inspect(request.host, request.scheme)
            if fired and not self._is_unheard_fix(rules, fired):
                return self._judge(request, store, screening)
            host = canonical.encode() if is_changed else None
        store[VERDICT_KEY] = book, request, self._header_names if host else None
        amendments = self._amendments(rules, store, query) if rules.no_vary_search else ()
        return Decision(host=host, amendments=amendments) if host or amendments else PASS

    @contextmanager
    def running(self, hook_name: str) -> Iterator[None]:
        """Run a hook inside this. If it raises, that is logged and the verdict stands."""
        try:
            yield
        except Exception:
            self._log.hook_failed(hook_name)

    def _is_unheard_fix(self, rules: Ruleset, fired: Fired) -> bool:
        """Whether all that fired is a fix, of which no hook or log is to hear."""
        is_heard = self._on_verdict or self._log.shows_fixes()
        return rules.enforce and not is_heard and [*fired.values()] == ["fix"]

    def _judge(
        self, request: Request, store: Store, screening: Screening | None = None
    ) -> Decision:
        signed = partial(self._header_names, store)
        hasty = not (self._on_verdict or self._on_reject)
        result, rewrite = judge_request(self._book, request, signed, hasty, screening)
        on_verdict = self._on_verdict if result.fired else ()
        on_reject = self._on_reject if result.outcome == "reject" else None
        verdict = result.verdict() if on_verdict or on_reject else None
        if VERDICT_KEY not in store or not adds_nothing(result, get_verdict(store)):
            stored = self._book, request, self._header_names
            store[VERDICT_KEY] = stored if verdict is None else verdict
        if result.fired:
            self._log.findings(result, request)
        if result.status:
            return Decision(None, None, None, verdict, on_verdict, on_reject, response_to(result))

        rules = result.rules
        return Decision(
            rewrite,
            result.host.encode() if result.host_changed else None,
            _composed(request, result) if request.path_params else None,
            verdict,
            on_verdict,
            amendments=self._amendments(rules, store, result.query) if rules.no_vary_search else (),
            judged_path=result.path if rules.enforce else None,
        )

    def _amendments(self, rules: Ruleset, store: Store, query: bytes) -> tuple[Amendment, ...]:
        amend = self._no_vary_search.amendment(rules, query, partial(self._header_names, store))
        return (amend,) if amend else ()


def _composed(request: Request, result: Judgement) -> dict[str, Any] | None:
    """The parameters that a router took before the path was put into NFC."""
    if not request.path_params or result.outcome != "rewrite":
        return None
    if result.fired.get("non-nfc") != "fix":
        return None
    return {
        name: nfc_if_safe(value) if isinstance(value, str) else value
        for name, value in request.path_params.items()
    }
