vcl 4.1;

# A shared cache in front of an app that uses shared-cache.toml.
#
# The built-in VCL does the rest: it keys on the target as sent, and obeys the no-store on
# urlgate's refusals and redirects. Do not add std.querysort(): it reorders repeated names.

backend app {
    .host = "127.0.0.1";
    .port = "8000";
}

sub vcl_recv {
    # urlgate never redirects for the host's spelling, so fold that here.
    if (req.http.Host) {
        set req.http.Host = regsub(req.http.Host.lower(), "\.?(:80)?$", "");
    }
}
