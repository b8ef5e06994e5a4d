"""Turns urlgate's answers into Django's responses, and amends the app's."""

from django.http import HttpRequest, HttpResponse, HttpResponseBase

from urlgate.adapter import PROTECTIVE_HEADERS, Decision, Response


def finished(response: object) -> HttpResponseBase | None:
    """What `on_reject` returned, ready to send."""
    if response is not None and not isinstance(response, HttpResponseBase):
        raise TypeError(f"expected an HttpResponse or None, not {type(response).__name__}")
    if render := getattr(response, "render", None):
        render()
    return response


def to_send(
    request: HttpRequest, answer: Response, custom: HttpResponseBase | None = None
) -> HttpResponseBase:
    response = custom
    if response is None:
        response = HttpResponse(answer.body, status=answer.status, headers=dict(answer.headers))
    for name, value in PROTECTIVE_HEADERS:
        response[name] = value
    if request.method == "HEAD":
        setattr(response, "streaming_content" if response.streaming else "content", b"")
    # Django would log each refusal again, with no limit on the rate.
    response._has_been_logged = True  # type: ignore[attr-defined]
    return response


def amended(
    request: HttpRequest, response: HttpResponseBase, decision: Decision
) -> HttpResponseBase:
    if decision.fallback and response.status_code == 404:
        return to_send(request, decision.fallback)
    for amend in decision.amendments:
        before = [*response.items()]
        after = amend(response.status_code, before)
        for name, _ in set(before).difference(after):
            del response[name]
        for name, value in after:
            response[name] = value
    return response
