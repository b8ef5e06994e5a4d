"""gunicorn examples.caching.django_cache:app

Django's own page cache in Redis. It needs no key function.
Start redis-server first, and install django and redis with pip.
"""

import os
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import JsonResponse
from django.urls import path
from django.views.decorators.cache import cache_page

settings.configure(
    ALLOWED_HOSTS=["127.0.0.1", "localhost", ".test"],
    ROOT_URLCONF=__name__,
    CACHES={
        "default": {
            "BACKEND": "django.core.cache.backends.redis.RedisCache",
            "LOCATION": os.environ.get("REDIS_URL", "redis://127.0.0.1:6379"),
        }
    },
    INSTALLED_APPS=["urlgate_django"],
    # Django's site-wide cache middleware is left out, since it would store private pages too.
    MIDDLEWARE=["urlgate_django.UrlGateMiddleware"],
    URLGATE=Path(__file__).with_name("urlgate.toml"),
)

# Only for a page that is the same for every visitor. It caches nothing but GET and HEAD.
public_page = cache_page(600)


def render(request, page):
    """Stands for a page's real work."""
    return JsonResponse({"page": page, "rendering": uuid4(), "query": request.GET.dict()})


@public_page
def products(request, name="all"):
    return render(request, f"products: {name}")


def account(request):
    return render(request, "account")


urlpatterns = [
    path("products", products),
    path("products/<path:name>", products),
    path("me", account),
]

app = get_wsgi_application()
