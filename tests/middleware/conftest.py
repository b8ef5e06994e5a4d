import os

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.apps.django_settings"
django.setup()
