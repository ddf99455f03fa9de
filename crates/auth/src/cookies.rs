//! A token in a browser's cookies, split as Argo CD splits it.

/// The cookie with the token, or with the count of its parts and the first of them.
pub const NAME: &str = "argocd.token";
/// A browser keeps 4,096 bytes of a cookie, and some count its name and attributes.
const PART: usize = 3800;
const MOST_PARTS: usize = 20;

fn name_of(part: usize) -> String {
    if part == 0 { NAME.into() } else { format!("{NAME}-{part}") }
}

/// The names and values in a `Cookie` header.
pub fn parse(header: &str) -> impl Iterator<Item = (&str, &str)> {
    header.split(';').filter_map(|cookie| cookie.trim().split_once('='))
}

/// The names and values that hold `token`, or nothing if it is too long.
pub fn split(token: &str) -> Option<Vec<(String, String)>> {
    let count = Some(token.len().div_ceil(PART)).filter(|count| *count <= MOST_PARTS)?;
    let cookie = |(index, part)| {
        let start = if index == 0 && count > 1 { format!("{count}:") } else { String::new() };
        Some((name_of(index), start + str::from_utf8(part).ok()?))
    };
    token.as_bytes().chunks(PART).enumerate().map(cookie).collect()
}

/// The token that `cookies` hold.
pub fn join(cookies: &[(&str, &str)]) -> Option<String> {
    let part = |index| {
        let wanted = name_of(index);
        cookies.iter().find(|(name, _)| *name == wanted).map(|(_, value)| *value)
    };
    let whole = part(0).filter(|value| !value.is_empty())?;
    let Some((count, first)) = whole.split_once(':') else { return Some(whole.into()) };
    let count = count.parse().ok().filter(|count| *count <= MOST_PARTS)?;
    [Some(first)].into_iter().chain((1..count).map(part)).collect()
}
