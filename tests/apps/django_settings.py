SECRET_KEY = "for tests only"
ALLOWED_HOSTS = ["*"]
INSTALLED_APPS = ["urlgate_django"]
MIDDLEWARE = ["urlgate_django.UrlGateMiddleware"]
ROOT_URLCONF = "tests.apps.django_echo"
WSGI_APPLICATION = "tests.apps.switchboard.wsgi"
USE_TZ = True
