//! Turns any text into something that can stand in a Kubernetes name.

const MAX_NAME: usize = 253;
pub(crate) const SLUG_LENGTH: usize = 50;

/// `text` in lower case, with `-` for each character that a DNS name cannot hold, cut at 253 characters.
pub fn normalize(text: &str) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' };
    let name: String = text.chars().map(|c| allowed(c.to_lowercase().next().unwrap_or(c))).take(MAX_NAME).collect();
    name.trim_matches(['-', '.']).to_owned()
}

/// The `branch_slug` of a pull request. Unlike `slugify`, it spells out `&`, `@` and letters outside ASCII.
pub fn branch_slug(branch: &str) -> String {
    let spelled = branch.replace(['"', '\'', '’'], "").replace('&', "and").replace('@', "at").replace('€', "eu");
    // Symbols beyond the basic plane, such as emoji, are dropped and not named.
    let basic: String = spelled.chars().filter(|c| c.len_utf16() == 1).collect();
    slug(&deunicode::deunicode_with_tofu(&basic, "").to_ascii_lowercase(), SLUG_LENGTH, true)
}

/// Joins the words of `ascii` by `-`. With `whole_words`, a `length` of zero is no limit.
pub(crate) fn slug(ascii: &str, length: usize, whole_words: bool) -> String {
    let kept = if whole_words { ascii } else { ascii.get(..length).unwrap_or(ascii) };
    let words: Vec<_> = kept.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut slug = words.join("-");
    if length > 0 && slug.len() > length {
        slug.truncate(slug[..=length].rfind('-').unwrap_or(length));
    }
    slug
}
