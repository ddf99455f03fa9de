//! Numbers and quoted text as Go writes them.

use crate::syntax::Term;

/// An integer with an optional sign, base prefix and underscores. A leading zero means octal.
pub fn integer(text: &str) -> Option<i64> {
    let (radix, digits) = tiphys_object::yaml::radix(text);
    let sign = if text.starts_with('-') { '-' } else { '+' };
    i64::from_str_radix(&format!("{sign}{}", digits.replace('_', "")), radix).ok()
}

/// The number at the start of `text` and its length.
pub fn number(text: &str) -> Option<(Term, usize)> {
    let bytes = text.as_bytes();
    let continues = |at: &usize| match bytes[*at] {
        b'+' | b'-' => matches!(bytes[at - 1], b'e' | b'E'),
        byte => byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_'),
    };
    let length = 1 + (1..bytes.len()).take_while(continues).count();
    let word = text.get(..length)?;
    let float = || word.replace('_', "").parse().ok().filter(|x: &f64| x.is_finite() && word.contains(['.', 'e', 'E']));
    Some((integer(word).map(Term::Int).or_else(|| float().map(Term::Float))?, length))
}

/// The content of the string or character literal at the start of `text`, and the literal's length.
pub fn quoted(text: &str) -> Result<(String, usize), &'static str> {
    const OPEN: &str = "this quote is never closed";
    if let Some(raw) = text.strip_prefix('`') {
        let (content, _) = raw.split_once('`').ok_or(OPEN)?;
        return Ok((content.replace('\r', ""), content.len() + 2));
    }
    let mut chars = text.chars();
    let quote = chars.next().ok_or(OPEN)?;
    let mut bytes = Vec::new();
    loop {
        match chars.next().filter(|c| *c != '\n').ok_or(OPEN)? {
            c if c == quote => return Ok((String::from_utf8_lossy(&bytes).into(), text.len() - chars.as_str().len())),
            '\\' => escape(&mut chars, quote, &mut bytes)
                .ok_or("this string has an unknown escape; write \\\\ for a backslash, or use `backquotes`")?,
            c => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
}

/// The letters that follow a backslash, and the control characters that they stand for.
pub const ESCAPES: [(char, char); 8] =
    [('a', '\x07'), ('b', '\x08'), ('f', '\x0c'), ('n', '\n'), ('r', '\r'), ('t', '\t'), ('v', '\x0b'), ('\\', '\\')];

fn escape(chars: &mut std::str::Chars<'_>, quote: char, bytes: &mut Vec<u8>) -> Option<()> {
    let letter = chars.next()?;
    let mut digits =
        |count, radix, first| (0..count).try_fold(first, |sum, _| Some(sum * radix + chars.next()?.to_digit(radix)?));
    match letter {
        'x' => bytes.push(digits(2, 16, 0)? as u8),
        '0'..='3' => bytes.push(digits(2, 8, letter.to_digit(8)?)? as u8),
        'u' | 'U' => {
            let c = char::from_u32(digits(if letter == 'u' { 4 } else { 8 }, 16, 0)?)?;
            bytes.extend(c.encode_utf8(&mut [0; 4]).bytes());
        }
        _ if letter == quote => bytes.push(quote as u8),
        _ => bytes.push(ESCAPES.iter().find(|(name, _)| *name == letter)?.1 as u8),
    }
    Some(())
}
