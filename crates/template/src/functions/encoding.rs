//! Checksums, base64 and base32, JSON and YAML.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use data_encoding::BASE32;
use serde_json::Value as Json;
use sha2::Digest;

use super::{Call, Entry, Exactly, dates, layout, ok, versions, yaml};
use crate::context::{Context, DICT_COST, ITEM_COST};
use crate::error::{Result, invalid, refuse};
use crate::limits::text_fits;
use crate::value::Value;

/// Aliases can make a short text slow to read, even where little of it ends up in the result.
const ALIAS_COST: usize = 256 << 10;

pub const FUNCTIONS: &[Entry] = &[
    ("sha1sum", Exactly(1), |c| ok(hex::encode(sha1::Sha1::digest(c.str(0)?)))),
    ("sha256sum", Exactly(1), |c| ok(hex::encode(sha2::Sha256::digest(c.str(0)?)))),
    ("sha512sum", Exactly(1), |c| ok(hex::encode(sha2::Sha512::digest(c.str(0)?)))),
    ("adler32sum", Exactly(1), |c| ok(adler2::adler32_slice(c.str(0)?.as_bytes()).to_string())),
    ("b64enc", Exactly(1), |c| ok(STANDARD.encode(c.str(0)?))),
    ("b32enc", Exactly(1), |c| ok(BASE32.encode(c.str(0)?.as_bytes()))),
    ("b64dec", Exactly(1), |c| decode(c, |text| STANDARD.decode(text).map_err(invalid))),
    ("b32dec", Exactly(1), |c| decode(c, |text| BASE32.decode(text.as_bytes()).map_err(invalid))),
    ("toJson mustToJson", Exactly(1), |c| ok(escape_html(&export(c, c.any(0))?.to_string()))),
    ("toPrettyJson mustToPrettyJson", Exactly(1), |c| ok(escape_html(&format!("{:#}", export(c, c.any(0))?)))),
    ("toRawJson mustToRawJson", Exactly(1), |c| ok(export(c, c.any(0))?.to_string())),
    ("fromJson mustFromJson", Exactly(1), |c| {
        let parsed = serde_json::from_str(document(c)?).map_err(invalid);
        c.or_unless_must(parsed.and_then(|json| c.import(&json, 0)), Value::Nil)
    }),
    ("toYaml", Exactly(1), |c| ok(yaml::write(c, &export(c, c.any(0))?)?)),
    ("fromYaml", Exactly(1), |c| from_yaml(c, c.dict::<&str>([])?)),
    ("fromYamlArray", Exactly(1), |c| from_yaml(c, c.list::<Value>([])?)),
];

fn decode(call: &Call<'_>, decoder: fn(&str) -> Result<Vec<u8>>) -> Result<Value> {
    ok(&*String::from_utf8_lossy(&decoder(&call.str(0)?.replace(['\r', '\n'], ""))?))
}

/// Text that is about to be parsed, which takes many times its size.
fn document<'a>(call: &Call<'a>) -> Result<&'a str> {
    let text = call.str(0)?;
    call.spend(DICT_COST + text.len() * ITEM_COST).map(|()| text)
}

fn from_yaml(call: &Call<'_>, empty: Value) -> Result<Value> {
    let text = document(call)?;
    if text.contains('&') && text.contains('*') {
        call.spend(ALIAS_COST)?;
    }
    let first = tiphys_object::yaml::documents(text).next().transpose().map_err(invalid)?;
    let Some(first) = first else { return Ok(empty) };
    let value = call.import(&first.value, 0)?;
    if value.kind() != empty.kind() {
        refuse!("the YAML must hold {}, found {}", empty.described(), value.described());
    }
    Ok(value)
}

fn escape_html(json: &str) -> String {
    let unsafe_in_html = ['<', '>', '&', '\u{2028}', '\u{2029}'];
    unsafe_in_html.into_iter().fold(json.into(), |json, c| json.replace(c, &format!("\\u{:04x}", c as u32)))
}

fn export(context: &Context, value: &Value) -> Result<Json> {
    to_json(context, value, 0, &mut 0)
}

/// `size` counts the text and indentation so far, so that shared values cannot multiply past the limit.
fn to_json(context: &Context, value: &Value, depth: usize, size: &mut usize) -> Result<Json> {
    *size += 1 + depth + value.text_size();
    text_fits(*size)?;
    let depth = context.visit(value, depth)?;
    Ok(match value {
        Value::Nil => Json::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) | Value::Duration(number) => (*number).into(),
        Value::Function(_) => refuse!("JSON and YAML cannot hold a function"),
        Value::Float(number) if !number.is_finite() => refuse!("JSON and YAML cannot hold {number}"),
        // Go writes a whole float without a fraction.
        Value::Float(number) => number.to_string().parse::<i64>().map_or((*number).into(), Json::from),
        Value::Text(text) => (**text).into(),
        Value::Time(time) => layout::format(time, dates::RFC_3339_NANO)?.into(),
        Value::Version(original) => versions::canonical(original).into(),
        Value::List(list) => {
            list.items.iter().map(|item| to_json(context, item, depth, size)).collect::<Result<_>>()?
        }
        Value::Dict(dict) => {
            context.spend(DICT_COST)?;
            let entries = context.entries(dict)?.into_iter().map(|(key, item)| {
                *size += key.len();
                Ok((key.to_string(), to_json(context, &item, depth, size)?))
            });
            Json::Object(entries.collect::<Result<_>>()?)
        }
    })
}
