//! Comparing repository addresses.

/// The form in which two addresses of one repository are equal: lower case, without a final `/` or `.git`, and with
/// SSH's `user@host:path` and `ssh://user@host/path` both as `user@host/path`. For comparing only, not for fetching.
pub fn normalize_repo_url(url: &str) -> String {
    let url = url.trim().to_lowercase();
    let url = url.trim_end_matches('/');
    let url = url.strip_suffix(".git").unwrap_or(url);
    match url.split_once(':') {
        Some((login, path)) if login.contains('@') && !login.contains('/') => {
            format!("{login}/{}", path.trim_start_matches('/')).trim_end_matches('/').into()
        }
        _ => url.strip_prefix("ssh://").unwrap_or(url).into(),
    }
}

/// An address of any kind without the login that it may hold. SSH's user is none.
pub fn without_login(address: &str) -> String {
    let (scheme, rest) = address.split_at(address.find("://").map_or(0, |at| at + 3));
    let is_ssh = scheme.is_empty() || scheme.eq_ignore_ascii_case("ssh://");
    match rest.rsplit_once('@') {
        Some((login, place)) if !is_ssh || login.contains(':') => format!("{scheme}{place}"),
        _ => address.into(),
    }
}

/// The host in a normalised address, without user and port.
pub(crate) fn host(url: &str) -> &str {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let authority = rest.split(['/', '\\', '?', '#']).next().unwrap_or_default();
    let address = authority.rsplit('@').next().unwrap_or_default();
    let without_port = address.rsplit_once(':').filter(|(_, port)| port.bytes().all(|digit| digit.is_ascii_digit()));
    without_port.map_or(address, |(host, _)| host)
}
