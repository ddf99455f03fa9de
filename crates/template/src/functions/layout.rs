//! Go's layouts of times, which spell out Monday, 2 January 2006 at 15:04:05 -0700.

use jiff::ZonedDateTime;
use jiff::civil::Date;
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::TimeZone;

use crate::error::{Result, invalid};

/// Each before any that it starts with.
const DIRECTIVES: [(&str, &str); 28] = [
    ("January", "%B"),
    ("Jan", "%b"),
    ("Monday", "%A"),
    ("Mon", "%a"),
    ("MST", "%Z"),
    ("2006", "%Y"),
    ("_2006", "_%Y"),
    ("002", "%j"),
    ("__2", "%_j"),
    ("_2", "%e"),
    ("01", "%m"),
    ("02", "%d"),
    ("03", "%I"),
    ("04", "%M"),
    ("05", "%S"),
    ("06", "%y"),
    ("15", "%H"),
    ("1", "%-m"),
    ("2", "%-d"),
    ("3", "%-I"),
    ("4", "%-M"),
    ("5", "%-S"),
    ("PM", "%p"),
    ("pm", "%P"),
    ("-07:00:00", "%::z"),
    ("-07:00", "%:z"),
    ("-0700", "%z"),
    ("-07", "%:::z"),
];

/// `layout` for `strftime`. With `zulu`, an offset such as `Z07:00` is the letter Z.
fn translate(layout: &str, zulu: bool, fraction: impl Fn(&str) -> String, rename: fn(&str) -> &str) -> String {
    let (mut format, mut rest) = (String::new(), layout);
    while let Some(c) = rest.chars().next() {
        let after = &rest[c.len_utf8()..];
        let digits =
            &after[..if matches!(c, '.' | ',') { after.bytes().take_while(u8::is_ascii_digit).count() } else { 0 }];
        let starts = |go: &str| rest.starts_with(go) || c == 'Z' && go.starts_with('-') && after.starts_with(&go[1..]);
        let ends_word =
            |go: &str| !matches!(go, "Jan" | "Mon") || !rest[3..].starts_with(|c: char| c.is_ascii_lowercase());
        let length = if let Some((go, directive)) = DIRECTIVES.iter().find(|(go, _)| starts(go) && ends_word(go)) {
            format += if c == 'Z' && zulu { "Z" } else { rename(directive) };
            go.len()
        } else if !digits.is_empty() && b"09".iter().any(|digit| digits.bytes().all(|byte| byte == *digit)) {
            format += &fraction(&rest[..=digits.len()]);
            1 + digits.len()
        } else {
            format.extend(std::iter::repeat_n(c, if c == '%' { 2 } else { 1 }));
            c.len_utf8()
        };
        rest = &rest[length..];
    }
    format
}

pub fn format(time: &ZonedDateTime, layout: &str) -> Result<String> {
    let fraction = |pattern: &str| {
        let mut written = format!("{}{:09}", &pattern[..1], time.subsec_nanosecond());
        written.truncate(pattern.len());
        if pattern.ends_with('9') { written.trim_end_matches('0').trim_end_matches(['.', ',']).into() } else { written }
    };
    let format = translate(layout, time.offset().is_zero(), fraction, |directive| directive);
    // Go names a zone that has only an offset by that offset.
    let unnamed = time.time_zone().iana_name().is_none();
    strtime::format(if unnamed { format.replace("%Z", "%z") } else { format }, time).map_err(invalid)
}

/// A time without an offset is in UTC.
pub fn parse(text: &str, layout: &str) -> Result<ZonedDateTime> {
    // Any seconds may have a fraction, and a zone's abbreviation is read and ignored.
    let format = translate(
        layout,
        text.ends_with('Z'),
        |_| String::new(),
        |directive| match directive {
            "%S" => "%S%.f",
            "%Z" => "%Q",
            other => other,
        },
    );
    let read = || {
        let fields = BrokenDownTime::parse(format, text)?;
        let (year, month, day) = (fields.year().unwrap_or(0), fields.month().unwrap_or(1), fields.day().unwrap_or(1));
        let date = fields.to_date().or_else(|_| Date::new(year, month, day))?;
        let zone = fields.offset().filter(|offset| !offset.is_zero()).map_or(TimeZone::UTC, TimeZone::fixed);
        date.to_datetime(fields.to_time()?).to_zoned_datetime(zone)
    };
    read().map_err(invalid)
}
