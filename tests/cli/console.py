"""Settings for a bare Django, whose console log the tests read."""

SECRET_KEY = "for tests only"
ALLOWED_HOSTS = ["*"]
ROOT_URLCONF = __name__
USE_TZ = True

urlpatterns = []
