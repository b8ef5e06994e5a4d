"""The public traffic data where it is present, and a generated mix otherwise."""

import gzip
import unicodedata
from functools import cache
from random import Random
from urllib.parse import quote, urlsplit

from urlgate import check

from .data import DATA

_FOLDER = DATA / "traffic"
SOURCE = "real" if _FOLDER.is_dir() else "generated"

_WORDS = ["news", "2026", "img", "a-long-article-title", "static", "v2", "index.html", "logo.png"]
_NAMES = ["Café", "Müller", "Сибирь", "東京", "서울", "Ψυχή", "São Paulo", "भारत"]


def _lines(name):
    return gzip.decompress((_FOLDER / name).read_bytes()).decode().splitlines()


def _generated(count):
    random = Random(1)
    queries = [""] * 16 + ["?page=2", "?q=a+b&lang=en", "?utm_source=feed", "?ids[]=1"]
    return [
        "/".join(["", str(number), *random.choices(_WORDS, k=3)]) + random.choice(queries)
        for number in range(count)
    ]


@cache
def log_targets():
    if SOURCE == "generated":
        return _generated(10_000)
    return [line.split('"')[1].split()[1] for line in _lines("access.log.gz")]


@cache
def links():
    if SOURCE == "generated":
        return [f"https://www.site{n // 20}.test{t}" for n, t in enumerate(_generated(20_000))]
    return _lines("links.txt.gz")


@cache
def names():
    if SOURCE == "generated":
        return [f"{name} {number}" for number in range(600) for name in _NAMES]
    return _lines("names.txt.gz")


@cache
def _by_outcome():
    """Every distinct target, once, by the default policy's outcome."""
    parts = map(urlsplit, links())
    found = {}
    for target in dict.fromkeys(
        [*log_targets(), *(f"{p.path}?{p.query}".rstrip("?") for p in parts)]
    ):
        if target.startswith("/"):
            verdict = check(target)
            is_reported = verdict.outcome == "pass" and verdict.findings
            found.setdefault("report" if is_reported else verdict.outcome, []).append(target)
    return found


def canonical():
    return _by_outcome()["pass"]


def non_ascii():
    return [f"/brands/{quote(unicodedata.normalize('NFC', name))}" for name in names()]


def refused():
    """Real traffic has too few, so these are canonical paths with an attack at the end."""
    attacks = ["/../etc/passwd", "/%2e%2e%2fsecret", "/%252e%252e%252fsecret", "%00.png", "/T%FCr"]
    paths = [target for target in canonical() if "?" not in target][:2500]
    return [
        path.rstrip("/") + attacks[n % len(attacks)] for n, path in enumerate(paths) if path != "/"
    ]
