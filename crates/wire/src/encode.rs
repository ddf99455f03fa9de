//! JSON to protobuf.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use prost::encoding::{WireType, encode_key, encode_varint};
use serde_json::Value;

use crate::limits::MOST_DEPTH;
use crate::table::{Count, Field, Kind, Message, Presence};

impl Message {
    /// Appends `value` as protobuf. Unknown fields, and values of the wrong type, are left out.
    pub fn encode(self, value: &Value, out: &mut Vec<u8>) {
        self.write(value, 0, out);
    }

    fn write(self, value: &Value, depth: usize, out: &mut Vec<u8>) {
        if depth < MOST_DEPTH {
            self.definition().fields.iter().for_each(|field| field.write(value, depth + 1, out));
        }
    }
}

impl Field {
    fn write(&self, outer: &Value, depth: usize, out: &mut Vec<u8>) {
        if let Some(inner) = self.inlined() {
            if self.presence != Presence::AsSent || inner.flat_fields().iter().any(|it| !outer[it.name].is_null()) {
                nest(self.number, out, |out| inner.write(outer, depth, out));
            }
            return;
        }
        match (self.count, &outer[self.name]) {
            (Count::List, Value::Array(items)) => {
                items.iter().for_each(|item| self.kind.write_or_zero(self.number, item, depth, out));
            }
            (Count::Map, Value::Object(entries)) => {
                for (key, item) in entries {
                    nest(self.number, out, |out| {
                        bytes(1, key.as_bytes(), out);
                        self.kind.write_or_zero(2, item, depth, out);
                    });
                }
            }
            (Count::One, value) if self.presence == Presence::Always => {
                self.kind.write_or_zero(self.number, value, depth, out);
            }
            (Count::One, value) if !value.is_null() => _ = self.kind.write(self.number, value, depth, out),
            _ => {}
        }
    }
}

impl Kind {
    pub(crate) fn is_varint(self) -> bool {
        matches!(self, Self::Bool | Self::Int32 | Self::Int64)
    }

    fn write_or_zero(self, number: u32, value: &Value, depth: usize, out: &mut Vec<u8>) {
        match (self.write(number, value, depth, out), self) {
            (Some(()), _) => {}
            (None, Self::Message(inner)) => nest(number, out, |out| inner.write(&Value::Null, depth, out)),
            (None, _) if self.is_varint() => integer(number, 0, out),
            (None, _) => bytes(number, b"", out),
        }
    }

    /// Writes nothing if the value does not fit.
    fn write(self, number: u32, value: &Value, depth: usize, out: &mut Vec<u8>) -> Option<()> {
        match (self, value) {
            (Self::String, Value::String(text)) => bytes(number, text.as_bytes(), out),
            (Self::Bool, Value::Bool(flag)) => integer(number, (*flag).into(), out),
            (Self::Int32 | Self::Int64, _) => integer(number, whole_number(value)?, out),
            (Self::Bytes, Value::String(text)) => bytes(number, &BASE64_STANDARD.decode(text).ok()?, out),
            (Self::Time | Self::MicroTime, Value::String(text)) => {
                let time: Timestamp = text.parse().ok()?;
                nest(number, out, |out| {
                    integer(1, time.as_second(), out);
                    integer(2, time.subsec_nanosecond().into(), out);
                });
            }
            (Self::Json, _) => nest(number, out, |out| bytes(1, value.to_string().as_bytes(), out)),
            (Self::IntOrString, Value::String(text)) => nest(number, out, |out| {
                integer(1, 1, out);
                bytes(3, text.as_bytes(), out);
            }),
            (Self::IntOrString, _) => {
                let count = value.as_i64()?;
                nest(number, out, |out| integer(2, count, out));
            }
            (Self::Message(inner) | Self::Yaml(inner), Value::Object(_)) => {
                nest(number, out, |out| inner.write(value, depth, out));
            }
            (Self::Yaml(inner), Value::String(text)) => {
                Self::Message(inner).write(number, &tiphys_object::yaml::parse_one(text).ok()?, depth, out)?;
            }
            _ => return None,
        }
        Some(())
    }
}

/// Generated REST clients write 64-bit numbers as strings.
pub(crate) fn whole_number(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

fn integer(number: u32, value: i64, out: &mut Vec<u8>) {
    encode_key(number, WireType::Varint, out);
    encode_varint(value.cast_unsigned(), out);
}

fn bytes(number: u32, content: &[u8], out: &mut Vec<u8>) {
    encode_key(number, WireType::LengthDelimited, out);
    encode_varint(content.len() as u64, out);
    out.extend_from_slice(content);
}

/// The length is known only afterwards. It is written behind the content, and turned to the front.
fn nest(number: u32, out: &mut Vec<u8>, content: impl FnOnce(&mut Vec<u8>)) {
    encode_key(number, WireType::LengthDelimited, out);
    let start = out.len();
    content(out);
    let end = out.len();
    encode_varint((end - start) as u64, out);
    out[start..].rotate_left(end - start);
}
