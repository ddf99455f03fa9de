//! What one request may cost.

use crate::Malformed;

/// How deep messages may nest.
pub(crate) const MOST_DEPTH: usize = 64;
/// Two bytes of a request can become hundreds in memory, so a limit on bytes is not enough.
pub(crate) const MOST_VALUES: usize = 250_000;
/// An upload may be large, but is a few long strings.
pub(crate) const MOST_UPLOAD_VALUES: usize = 50_000;

pub(crate) fn values_fit(count: usize, most: usize) -> Result<(), Malformed> {
    if count <= most { Ok(()) } else { Err(Malformed::new(format!("goes past the limit of {most} values"))) }
}

/// Counts the values within a JSON text, without parsing it, by the signs that come before them.
pub(crate) fn values_in(json: &[u8]) -> usize {
    let (mut in_string, mut escaped) = (false, false);
    let signs = json.iter().filter(|byte| {
        in_string ^= **byte == b'"' && !escaped;
        escaped = **byte == b'\\' && !escaped;
        !in_string && matches!(byte, b'{' | b'[' | b',')
    });
    signs.count()
}
