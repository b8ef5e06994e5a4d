"""What every echo app reports of a request."""

from tests.support.cases import summary


def verdict_views(get_verdict, request):
    try:
        verdict = get_verdict(request)
    except RuntimeError:
        return {}
    return {"verdict": summary(verdict), "key": verdict.url}
