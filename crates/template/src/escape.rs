//! Keeps a printed value from changing the structure of the JSON, address or HTML around it.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};

const QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// A slash stays, because `owner/name` is one value.
const PATH: &AsciiSet = &QUERY.remove(b'/').remove(b':').remove(b'@').remove(b'+').remove(b',').remove(b'=');
const NEVER_IN_A_URL: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'\\');

/// What a template writes. A value that the template has escaped itself is not escaped again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// Values are printed as they are.
    #[default]
    Text,
    /// Values between double quotes are escaped.
    Json,
    /// A URL's path, perhaps with a query.
    Path,
    /// A form's fields.
    Form,
    /// Values hold no markup.
    Html,
}

impl Format {
    /// Whether this function escapes for the format.
    pub(crate) fn is_made_by(self, function: &str) -> bool {
        match self {
            Self::Text => false,
            Self::Json => {
                function.ends_with("Json") && !function.ends_with("romJson") || matches!(function, "quote" | "js")
            }
            Self::Path | Self::Form => matches!(function, "urlquery" | "QueryEscape"),
            Self::Html => function == "html",
        }
    }

    /// Whether a string in the template shows that its author writes the format by hand, as `"\\n"` does.
    pub(crate) fn is_written_in(self, literal: &str) -> bool {
        match self {
            Self::Text => false,
            Self::Json => literal.contains('\\') || literal.contains("%q"),
            Self::Path | Self::Form => literal.contains("%2") || literal.contains('=') && literal.contains(['?', '&']),
            Self::Html => literal.contains('<') && literal.contains('>'),
        }
    }
}

/// Follows the output, to know where the next value lands.
pub(crate) struct Escaper {
    pub format: Format,
    read: usize,
    /// In a JSON string or a URL's query.
    inside: bool,
    after_backslash: bool,
}

impl Escaper {
    pub fn new(format: Format) -> Self {
        Self { format, read: 0, inside: format == Format::Form, after_backslash: false }
    }

    /// `value` as it is to follow `output`. If it is `prepared`, only what the template left unescaped is escaped.
    pub fn escape<'v>(&mut self, output: &str, value: &'v str, prepared: bool) -> Cow<'v, str> {
        for byte in output[self.read..].bytes() {
            match self.format {
                Format::Json => self.inside ^= byte == b'"' && !self.after_backslash,
                _ => self.inside |= byte == b'?',
            }
            self.after_backslash = byte == b'\\' && !self.after_backslash;
        }
        self.read = output.len();
        match self.format {
            Format::Json if self.inside => json(value, prepared).into(),
            Format::Path | Format::Form if prepared => utf8_percent_encode(value, NEVER_IN_A_URL).into(),
            Format::Path | Format::Form => utf8_percent_encode(value, if self.inside { QUERY } else { PATH }).into(),
            Format::Html if !prepared => {
                let marks = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&#34;"), ('\'', "&#39;")];
                marks.into_iter().fold(value.to_owned(), |text, (mark, name)| text.replace(mark, name)).into()
            }
            _ => value.into(),
        }
    }
}

fn json(value: &str, keeps_escapes: bool) -> String {
    let (mut escaped, mut rest) = (String::new(), value);
    while let Some(c) = rest.chars().next() {
        let kept = match rest.as_bytes() {
            _ if !keeps_escapes => 0,
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(|digit| digit.is_ascii_hexdigit()) => 6,
            _ => 0,
        };
        match c {
            _ if kept > 0 => escaped += &rest[..kept],
            // `js` escapes an apostrophe, which JSON forbids.
            '\\' if keeps_escapes && rest.starts_with("\\'") => {}
            '"' | '\\' => escaped.extend(['\\', c]),
            '\n' => escaped += "\\n",
            '\0'..' ' => escaped += &format!("\\u{:04x}", c as u32),
            _ => escaped.push(c),
        }
        rest = &rest[kept.max(c.len_utf8())..];
    }
    escaped
}
