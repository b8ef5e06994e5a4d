"""The warnings that go with an exception, in `explain`'s advice and in a suggested policy."""

# What can reach the app once the rule is set to `allow` or `report`.
WITHOUT_RULE = {
    "traversal": "This switches off the check for '..' on the whole site, and lets path traversal "
    "attacks reach your app. No route can limit it. Correct the link instead, if you can.",
    "unsafe-file": "This stops checking declared files here, so a request can name any file.",
    "unsafe-redirect": "This stops checking declared URLs here, so they can lead to any site.",
    "host-invalid": "Your app will get invalid Host headers here.",
    "control-character": "Your app will get control characters here, such as NUL and newlines.",
    "empty-segment": "A handler here can get an absolute path, as /files//etc/passwd gives it "
    "/etc/passwd. If it opens files, use safe_join.",
    "drive-letter": "A handler here can get a path on another Windows drive, such as C:/boot.ini. "
    "If it opens files, use safe_join.",
    "partial-traversal": "A handler here can get a path that climbs out of its folder, as "
    "/static../secret can give it ../secret. If it opens files, use safe_join.",
    "query-traversal": "Any parameter here can hold '..', so never use one as a file name.",
    "query-hidden-traversal": "Any parameter here can hide '..' under a second encoding, so never "
    "use one as a file name.",
    "query-nul": "Any parameter here can hold a NUL byte, so never use one as a file name.",
}
WITH_KIND = {
    "text": "The value may then contain '..', so never use it as a file name.",
    "opaque": "No rule checks the value then, so never use it as a file name or a redirect.",
}
WITH_HOST = (
    "Each listed host is accepted here both as the Host header and in a local-url parameter."
)
