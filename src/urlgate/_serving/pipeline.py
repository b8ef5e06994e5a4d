"""The one way from a request to a decision. It does no I/O, but for the log."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from .._config.compiled import Screening
from .._config.route import Ruleset
from .._judge.record import Fired
from .._text.percent import decode
from ..policy import Policy, rulebook_of
from .cache_deception import private_unless_static
from .decision import PASS, PASS_UNENFORCED, Amendment, Decision, Hook
from .hooks import Hooks, checked_hook, listed
from .log import Log
from .no_vary_search import no_vary_search
from .prefix import whole_raw_path
from .reconcile import judge_request
from .request import HeaderNames, Request, Store
from .responses import fallback_to, response_to
from .routed import fixed_parameters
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
        header_names: HeaderNames,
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
        # Then a missing prefix says something too.
        self._minds_no_prefix = bool(self._book.routes and self._book.routing.allowed_prefixes)

    def decide(self, request: Request, store: Store) -> Decision:
        """Judge the request, log what was found, and keep the verdict in `store`."""
        book, raw_path, query, mount = self._book, request.raw_path, request.query, None
        if len(raw_path or request.path) + len(query) >= book.max_target_length:
            return self._judge(request, store)
        if (
            not raw_path
            or request.prefix
            or self._minds_no_prefix
            or decode(raw_path) != request.path
        ):
            if not (whole := whole_raw_path(request)):
                return self._judge(request, store)
            raw_path, mount = whole
            if len(raw_path) + len(query) >= book.max_target_length:
                return self._judge(request, store)
        if raw_path[0] != _SLASH or request.raw_query is not None:
            return self._judge(request, store)

        # The app is about to get just what was sent, so the screen can speak for it.
        screening = rules, in_path, in_query = book.screen(raw_path, query, mount)
        if in_path or in_query or (VERDICT_KEY in store and may_hold_findings(store[VERDICT_KEY])):
            return self._judge(request, store, None if mount else screening)
        host = None
        if request.host not in rules.host.clean:
            fired, canonical, is_changed = rules.host.inspect(request.host, request.scheme)
            if fired and not self._is_unheard_fix(rules, fired):
                return self._judge(request, store)
            host = canonical.encode() if is_changed else None
        store[VERDICT_KEY] = book, request, self._header_names if host else None
        amendments = self._amendments(rules, store, request.path, query) if rules.amends else ()
        if host or amendments:
            return Decision(host=host, amendments=amendments)
        return PASS if rules.enforce else PASS_UNENFORCED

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
        hasty = not (self._on_verdict or self._on_reject)
        result, rewrite = judge_request(
            self._book, request, store, self._header_names, hasty, screening
        )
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
            fixed_parameters(request, rewrite) if rewrite and request.path_params else None,
            verdict,
            on_verdict,
            amendments=self._amendments(rules, store, decode(result.path), result.query)
            if rules.amends
            else (),
            fallback=fallback_to(result.fallback) if result.fallback else None,
            keeps_slashes=rules.enforce and self._book.routing.keeps_slashes(result.path),
            judged_path=result.path if rules.enforce else None,
            is_enforced=rules.enforce,
        )

    def _amendments(
        self, rules: Ruleset, store: Store, path: bytes, query: bytes
    ) -> tuple[Amendment, ...]:
        found: tuple[Amendment, ...] = ()
        if rules.static_suffixes and (amend := private_unless_static(rules, path)):
            found += (amend,)
        if rules.no_vary_search and (
            amend := no_vary_search(rules, query, partial(self._header_names, store))
        ):
            found += (amend,)
        return found
