"""gunicorn examples.django_app:app"""

import os
from pathlib import Path

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse, JsonResponse
from django.urls import path
from django.views.static import serve

settings.configure(
    ALLOWED_HOSTS=["127.0.0.1", "localhost", ".test"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=["urlgate_django"],
    # `make demo` runs each example a second time, without urlgate.
    MIDDLEWARE=[] if "WITHOUT_URLGATE" in os.environ else ["urlgate_django.UrlGateMiddleware"],
    URLGATE=Path(__file__).parent / "urlgate.toml",
)


def cafe(request):
    return HttpResponse("Welcome", content_type="text/plain; charset=utf-8")


def echo(request, name):
    return JsonResponse({"host": request.get_host(), "name": name, "query": request.GET.dict()})


urlpatterns = [
    path("café", cafe),
    path("echo/<path:name>", echo),
    path("files/<path:path>", serve, {"document_root": Path(__file__).parent / "files"}),
]

app = get_wsgi_application()
