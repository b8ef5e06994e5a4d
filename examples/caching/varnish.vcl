vcl 4.1;

# A shared cache in front of an app that uses shared-cache.toml.
#
# It stores only what the app marks for everyone, as with `Cache-Control: public, max-age=600`.
# It takes campaign tags out of the query, so that all visitors share an entry.
#
# The app's server must drop header names with underscores, as gunicorn, waitress and daphne do.
# hypercorn, granian, uWSGI and cheroot give X_Forwarded_Host to a WSGI app as X-Forwarded-Host.
#
# Varnish's built-in code runs after each part below. It keys on the target and host, caches only
# GET and HEAD, and stores nothing with a Set-Cookie or a lifetime of 0. Varnish also appends to
# X-Forwarded-For, and drops the body of a GET.

backend app {
    .host = "127.0.0.1";
    .port = "8000";
}

sub vcl_recv {
    # With one of these, a client could change the page that is stored for everyone.
    unset req.http.Forwarded;
    unset req.http.X-Forwarded-Host;
    unset req.http.X-Forwarded-Port;
    unset req.http.X-Forwarded-Prefix;
    unset req.http.X-Forwarded-Protocol;
    unset req.http.X-Forwarded-Ssl;
    unset req.http.Daphne-Root-Path;
    # gunicorn lets this one in from a proxy, despite its underscore.
    unset req.http.SCRIPT_NAME;

    # The scheme that the visitor used. A TLS balancer names it in this header, first in any list.
    if (req.http.X-Forwarded-Proto ~ "(?i)^https\s*(,|$)") {
        set req.http.X-Forwarded-Proto = "https";
    } else {
        set req.http.X-Forwarded-Proto = "http";
    }

    # urlgate never redirects for the host's spelling, so fold that here.
    if (req.http.Host) {
        set req.http.Host = regsub(req.http.Host.lower(), "\.?(:80)?$", "");
    }

    # A write, or a request with credentials or a signature, goes past the cache with its whole
    # query. VCL cannot match header names by pattern, so add any other that your clients sign with.
    if (req.method !~ "^(GET|HEAD)$" || req.http.Authorization || req.http.Cookie ||
        req.http.Signature || req.http.X-Signature || req.http.X-Hub-Signature) {
        return (pass);
    }

    # Copies of a very long target would overflow Varnish's workspace.
    if (req.url ~ "\?" && req.url !~ "#|^.{2048}") {
        call remove_tags;
    }
}

# Do not add std.querysort(): it reorders repeated names.
sub remove_tags {
    # The query, with "&" before each parameter.
    set req.http.X-Query = regsub(req.url, "^[^?]*\?", "&");
    # urlgate's default `signed_params`. A name with an escaped letter may be one of them too.
    if (req.http.X-Query !~
        "(?i)&(sig|hmac)(?![^=&])|&[^=&]*(signature|%[46][1-9a-f]|%[57][0-9a])") {
        set req.http.X-Query = regsuball(req.http.X-Query, {"(?x)
            & (?: utm_[^=&]* | gclid | gclsrc | gbraid | wbraid | dclid | gad_source
                | gad_campaignid | srsltid | _ga | _gl | fbclid | igshid | igsh | msclkid
                | ttclid | twclid | li_fat_id | yclid | mc_cid | mc_eid | _hsenc | _hsmi
              ) (?![^=&]) [^&]*"}, "");
        set req.url = regsub(req.url, "\?.*", "");
        if (req.http.X-Query ~ "^&.") {
            set req.url = req.url + regsub(req.http.X-Query, "^&", "?");
        }
    }
    unset req.http.X-Query;
}

sub vcl_hash {
    hash_data(req.http.X-Forwarded-Proto);
}

sub vcl_backend_response {
    # `public` or `s-maxage` must be a whole directive, and come before any quoted text. The
    # built-in code overlooks `private` and the like beside Surrogate-Control, and `*` in a list.
    if (beresp.http.Cache-Control !~ {"(?i)^([^"]*,)?\s*(public|s-maxage=\d+)\s*(,|$)"} ||
        beresp.http.Cache-Control ~ "(?i)private|no-cache|no-store" ||
        beresp.http.Vary ~ "\*") {
        # Remembered for two minutes, so that requests for this page do not wait for each other.
        set beresp.ttl = 120s;
        set beresp.uncacheable = true;
        return (deliver);
    }
}
