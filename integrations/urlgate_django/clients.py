"""What Django's test clients do that no server does. Each is known by a mark that only it has."""

from django.http import HttpRequest

from urlgate.adapter import Request


def allow_for_test_clients(read: Request, request: HttpRequest) -> None:
    meta, scope = request.META, getattr(request, "scope", None)
    if scope is None and type(meta.get("wsgi.input")).__name__ == "FakePayload":
        # Client sends no Host, and names its server instead.
        read.host = read.host or meta["SERVER_NAME"].encode()
    elif scope is not None and isinstance(scope.get("query_string"), str):
        # Only AsyncClient gives text. Its path is mojibake, and a test's Host follows its own.
        read.host = read.host.removeprefix(b"testserver,")
        if max(request.path_info, default="") <= "\xff":
            read.path = request.path_info.encode("latin-1")
    else:
        return
    if read.path[:1] not in (b"/", b"*"):
        # Both send whatever the test wrote, such as "no-such-page".
        read.path = b"/" + read.path
