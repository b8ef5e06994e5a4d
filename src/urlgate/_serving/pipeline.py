"""What every adapter shares: a policy, its hooks and its log, checked once at start-up."""

from collections.abc import Awaitable, Callable, MutableMapping
from functools import partial
from typing import Any

from .._config.screen import FastPath
from .._judge.check import judge
from .._judge.record import Judgement
from .._syntax.target import join_target
from ..errors import PolicyError
from ..policy import Policy, rulebook_of
from ..verdict import Verdict
from .log import Log
from .request import Arrival, Rewrite, judge_arrival
from .response_headers import Amendment, add_no_vary_search, no_vary_search_for

# Where the scope or environ holds a Judgement, or for a canonical request only what is
# needed to make one: (rulebook, raw path, query, host).
VERDICT_KEY = "urlgate.verdict"

_CLOSED = FastPath([], max_target_length=0)

Hook = Callable[[Any, Verdict], Any]


class Gate:
    def __init__(
        self, policy: Policy | None, on_verdict: Hook | None, on_reject: Hook | None
    ) -> None:
        self.book = rulebook_of(policy)
        self.on_verdict, self.on_reject = on_verdict, on_reject
        check_hook("on_verdict", on_verdict)
        check_hook("on_reject", on_reject)
        self._log = Log()
        self._no_vary_search = {
            rules: partial(add_no_vary_search, value)
            for rules in self.book.rulesets
            if (value := no_vary_search_for(rules))
        }
        # That header depends on the route, which the fast path does not know.
        self.fast = _CLOSED if self._no_vary_search else self.book.fast

    def admits(
        self,
        store: MutableMapping[str, Any],
        host: bytes,
        prefix: str,
        path: str,
        raw_path: bytes,
        query: bytes,
    ) -> bool:
        """The fast path: whether the request is canonical, and `path` is what `raw_path` says."""
        if prefix:
            if path[:1] != "/" or not prefix.isascii():
                return False
            path = prefix + path
            if not raw_path.startswith(prefix.encode() + b"/"):
                raw_path = prefix.encode() + raw_path
        # An outer instance's judgement is left for `decide` to keep or replace.
        if isinstance(store.get(VERDICT_KEY), Judgement):
            return False
        if self.fast.admit(host, raw_path, query) != path:
            return False
        store[VERDICT_KEY] = self.book, raw_path, query, host
        return True

    def decide(
        self, store: MutableMapping[str, Any], arrival: Arrival, method: str | None
    ) -> tuple[Judgement, Rewrite | None]:
        """The full path. A websocket has no `method`, and cannot follow a redirect."""
        judgement, rewrite = judge_arrival(self.book, arrival)
        if method is None and judgement.outcome == "redirect":
            judgement.refuse(judgement.first_with("redirect"))
        if VERDICT_KEY not in store or not _adds_nothing(judgement, store[VERDICT_KEY]):
            store[VERDICT_KEY] = judgement
        if judgement.fired:
            self._log.findings(judgement, method or "websocket", arrival.host)
        return judgement, rewrite

    def no_vary_search(self, judgement: Judgement) -> Amendment | None:
        return None if judgement.signed else self._no_vary_search.get(judgement.rules)

    def call(self, name: str, hook: Callable[..., Any], *arguments: object) -> Any:
        """Run a hook. If it fails, that is logged and the result is None."""
        try:
            return hook(*arguments)
        except Exception:
            self._log.hook_failed(name)
            return None

    async def call_async(self, name: str, hook: Callable[..., Any], *arguments: object) -> Any:
        try:
            result = hook(*arguments)
            return await result if isinstance(result, Awaitable) else result
        except Exception:
            self._log.hook_failed(name)
            return None


def _adds_nothing(inner: Judgement, outer: object) -> bool:
    """Installed twice, only the outer instance knows what was sent, and what was fixed."""
    return (
        isinstance(outer, Judgement)
        and inner.outcome == "pass"
        and inner.fired.items() <= outer.fired.items()
        and inner.url() == outer.url()
    )


def check_hook(name: str, hook: object) -> None:
    if hook is not None and not callable(hook):
        raise PolicyError(f"{name}: expected a function, not {type(hook).__name__}")


def stored_verdict(store: MutableMapping[str, Any], scheme: str) -> Verdict:
    stored = store.get(VERDICT_KEY)
    if stored is None:
        raise RuntimeError("this request has no verdict: urlgate's middleware did not run on it")
    if isinstance(stored, tuple):
        book, raw_path, query, host = stored
        stored = store[VERDICT_KEY] = judge(book, join_target(raw_path, query), host, scheme)
    judgement: Judgement = stored
    return judgement.verdict()
