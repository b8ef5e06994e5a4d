"""What a log format hides from the audit, each with its cure."""

NGINX_URI = (
    "The log has a decoded path, such as nginx's $uri, in which '..', '.' and '//' are already "
    "resolved and %2F is a slash. Log the target as sent: in nginx's log_format, $request_uri."
)
PATH_ALONE = (
    "The log seems to have a decoded path and no query, as nginx's $uri has. So no query rule ran, "
    "'..', '.' and '//' may be resolved already, and %2F is a slash. Log the target as sent: in "
    "nginx's log_format, $request_uri."
)
NO_QUERY = (
    "The log has no query, so no query rule ran. Add the field ClientRequestURI in Cloudflare, or "
    "cs-uri-query in a W3C log."
)
TRAEFIK = (
    "Traefik resolves '..', '.' and '//' and escapes raw characters before it logs a path, and "
    "your app gets that path too. The entry point's http.sanitizePath=false stops the resolving, "
    "for the log and the app alike."
)
HYPERCORN = (
    "hypercorn logs the decoded path, which hides %2F, bad escapes and bad UTF-8, and by default "
    "no query. %(R)s in --access-logformat adds the query; for the path, audit your proxy's log."
)
GRANIAN = (
    "granian logs the decoded path, which hides %2F, bad escapes and bad UTF-8, and by default no "
    "query. %(path)s?%(query_string)s in --access-log-fmt adds the query; for the path, audit "
    "your proxy's log."
)
WERKZEUG = (
    "Werkzeug's development server logs the target partly decoded and with its leading slashes "
    "merged, which hides its spelling. It has no setting for that: audit the log of gunicorn "
    "(--access-logfile) or of your proxy."
)
DAPHNE_WEBSOCKET = (
    "daphne logs a websocket without its query. It has no setting for that: audit your proxy's log."
)
IIS = (
    "IIS logs the decoded path in cs-uri-stem, which hides %2F and how the path was spelled. "
    "Audit the access log of the server behind it."
)
NO_HEADER = (
    "The table has no header, so some columns were not read. If one of them has the query, the "
    "host, the method or the status, add a header."
)
NO_W3C_FIELDS = (
    "Some lines seem to be from a W3C log, such as CloudFront's or IIS's, and no #Fields line "
    "above them says which field is which. Put the log's own first, or write one for a real-time "
    "log."
)
JOURNAL_WITHOUT_ALL = (
    "journalctl left out some messages: it gives null or 'blob data' for one that is over 4,096 "
    "bytes in JSON, or has control characters in text. Run it with --all."
)
