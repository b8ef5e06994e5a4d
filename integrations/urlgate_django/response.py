"""Turns urlgate's answers into Django's responses, and amends the app's."""

from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, HttpResponseBase

from urlgate.adapter import Response, protected


def finished(response: object) -> HttpResponseBase | None:
    """What `on_reject` returned, ready to send."""
    if response is not None and not isinstance(response, HttpResponseBase):
        raise TypeError(f"expected an HttpResponse or None, not {type(response).__name__}")
    if render := getattr(response, "render", None):
        render()
    return response


def to_send(
    request: HttpRequest, answer: Response, hook_response: HttpResponseBase | None = None
) -> HttpResponseBase:
    response = hook_response
    if response is None:
        response = HttpResponse(answer.body, status=answer.status, headers=dict(answer.headers))
    set_headers(response, protected(response.items()))
    if request.method == "HEAD":
        setattr(response, "streaming_content" if response.streaming else "content", b"")
    # Django would log each refusal again, with no limit on the rate.
    response._has_been_logged = True  # type: ignore[attr-defined]
    return response


def set_headers(response: HttpResponseBase, headers: list[tuple[str, str]]) -> None:
    for name, _ in set(response.items()).difference(headers):
        del response[name]
    for name, value in headers:
        response[name] = value


def in_place_of(response: HttpResponseBase, answer: HttpResponseBase | None) -> HttpResponseBase:
    """`answer` if there is one, with the view's cookies and the resources that it must close."""
    if answer is None:
        return response
    if response.status_code != HTTPStatus.NOT_FOUND:
        for name, cookie in response.cookies.items():
            answer.cookies.setdefault(name, cookie)
        if "Set-Cookie" in response:
            answer.setdefault("Set-Cookie", response["Set-Cookie"])
    # `close()` would also announce the request's end, and so close the database connections.
    answer._resource_closers += response._resource_closers  # type: ignore[attr-defined]
    return answer
