from hashlib import sha256

from django.core.exceptions import DisallowedHost
from django.http import JsonResponse, StreamingHttpResponse
from django.urls import path, re_path

from tests.apps.views import verdict_views
from urlgate_django import get_verdict


def echo(request, rest=None):
    meta = request.META
    raw = meta.get("RAW_URI") or meta.get("REQUEST_URI")
    if scope := getattr(request, "scope", None):
        query = scope["query_string"]
        raw = "raw_path" in scope and (scope["raw_path"] + (query and b"?" + query)).decode(
            "latin-1"
        )
    try:
        url = request.build_absolute_uri()
    except DisallowedHost:
        url = None
    return JsonResponse(
        {
            "route": request.resolver_match.url_name,
            "param": rest,
            "query": list(request.GET.lists()),
            "host": request.headers.get("Host", ""),
            "url": url,
            "raw": raw,
            **verdict_views(get_verdict, request),
        }
    )


def stream(request):
    chunks = [request.method, " ", sha256(request.body).hexdigest()]

    async def async_chunks():
        for chunk in chunks:
            yield chunk

    return StreamingHttpResponse(async_chunks() if hasattr(request, "scope") else iter(chunks))


urlpatterns = [
    path("café", echo, name="café"),
    path("stream", stream),
    path("dir/<path:rest>/", echo, name="dir"),
    re_path(r"^(?!dir/)(?P<rest>[\s\S]*)", echo, name="any"),
]
