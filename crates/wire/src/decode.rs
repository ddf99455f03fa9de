//! Protobuf to JSON.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};
use serde_json::{Map, Value};

use crate::Malformed;
use crate::limits::{MOST_DEPTH, MOST_VALUES, values_fit, values_in};
use crate::table::{Count, Field, Kind, Message, Presence};

/// A field's content before its type is known.
#[derive(Clone, Copy)]
enum Raw<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

/// A value, and whether it says more than its absence would.
type Told<T = Value> = (T, bool);

struct Decoder {
    values: usize,
    depth: usize,
}

impl Message {
    /// Reads protobuf. Unknown fields are skipped.
    pub fn decode(self, bytes: &[u8]) -> Result<Value, Malformed> {
        Ok(Decoder { values: 0, depth: 0 }.message(self, bytes)?.0.into())
    }

    /// Reads a stream of messages as a list, within the limits of one.
    pub fn decode_all(self, messages: &[impl AsRef<[u8]>]) -> Result<Value, Malformed> {
        let mut decoder = Decoder { values: 0, depth: 0 };
        messages.iter().map(|it| Ok(decoder.value(Kind::Message(self), Raw::Bytes(it.as_ref()))?.0)).collect()
    }
}

impl Decoder {
    fn message(&mut self, message: Message, mut bytes: &[u8]) -> Result<Told<Map<String, Value>>, Malformed> {
        if self.depth == MOST_DEPTH {
            return Err(Malformed::new(format!("nests deeper than the limit of {MOST_DEPTH}")));
        }
        self.depth += 1;
        let fields = &message.definition().fields;
        let (mut object, mut tells) = (Map::new(), false);
        while let Some((number, raw)) = next(&mut bytes)? {
            if let Some(field) = fields.iter().find(|field| field.number == number) {
                let place = |error: Malformed| if field.inlined().is_some() { error } else { error.within(field.name) };
                tells |= self.field(field, raw, &mut object).map_err(place)?;
            }
        }
        for field in fields.iter().filter(|field| field.presence == Presence::Always) {
            if !object.contains_key(field.name) {
                let zero = match field.count {
                    Count::One => self.value(field.kind, Raw::zero(field.kind))?.0,
                    Count::List => Value::Array(Vec::new()),
                    Count::Map => Map::new().into(),
                };
                object.insert(field.name.into(), zero);
            }
        }
        self.depth -= 1;
        Ok((object, tells))
    }

    fn field(&mut self, field: &Field, raw: Raw, object: &mut Map<String, Value>) -> Result<bool, Malformed> {
        match field.count {
            Count::One => {
                let (value, tells) = self.value(field.kind, raw)?;
                let tells = tells || field.presence == Presence::AsSent;
                match value {
                    _ if !tells && field.presence == Presence::UnlessZero => {}
                    Value::Object(inner) if field.inlined().is_some() => object.extend(inner),
                    value => _ = object.insert(field.name.into(), value),
                }
                return Ok(tells);
            }
            Count::List => {
                let slot = object.entry(field.name).or_insert(Value::Array(Vec::new()));
                let Value::Array(items) = slot else { return Err(broken(())) };
                match raw {
                    Raw::Bytes(mut packed) if field.kind.is_varint() => {
                        while !packed.is_empty() {
                            let number = decode_varint(&mut packed).map_err(broken)?;
                            items.push(self.value(field.kind, Raw::Number(number))?.0);
                        }
                    }
                    _ => items.push(self.value(field.kind, raw)?.0),
                }
            }
            Count::Map => {
                let [key, item] = parts(raw)?;
                let key = key.map_or(Ok(""), Raw::text)?;
                let item = self.value(field.kind, item.unwrap_or(Raw::zero(field.kind)))?.0;
                let Value::Object(entries) = object.entry(field.name).or_insert(Map::new().into()) else {
                    return Err(broken(()));
                };
                entries.insert(key.into(), item);
            }
        }
        Ok(true)
    }

    fn count(&mut self, values: usize) -> Result<(), Malformed> {
        self.values += values;
        values_fit(self.values, MOST_VALUES)
    }

    fn value(&mut self, kind: Kind, raw: Raw) -> Result<Told, Malformed> {
        self.count(1)?;
        let number = |raw: Option<Raw>| raw.map_or(Ok(0), Raw::number);
        let value: Value = match kind {
            Kind::String => raw.text()?.into(),
            Kind::Bool => (raw.number()? != 0).into(),
            Kind::Int32 => (raw.number()? as i32).into(),
            Kind::Int64 => raw.number()?.into(),
            Kind::Bytes => BASE64_STANDARD.encode(raw.bytes()?).into(),
            Kind::Time | Kind::MicroTime if raw.bytes()?.is_empty() => Value::Null,
            Kind::Time | Kind::MicroTime => {
                let [seconds, nanos] = parts(raw)?;
                let time = Timestamp::new(number(seconds)?, number(nanos)? as i32);
                let time = time.map_err(|_| Malformed::new("is not a time"))?;
                format!("{time:.*}", if kind == Kind::Time { 0 } else { 6 }).into()
            }
            Kind::Json => {
                let [text] = parts(raw)?;
                let text = text.map_or(Ok(&[][..]), Raw::bytes)?;
                self.count(values_in(text))?;
                let value: Value = match text {
                    [] => Value::Null,
                    text => serde_json::from_slice(text).map_err(|_| Malformed::new("does not hold JSON"))?,
                };
                let tells = !value.is_null();
                return Ok((value, tells));
            }
            Kind::IntOrString => match parts(raw)? {
                [which, count, _] if number(which)? == 0 => (number(count)? as i32).into(),
                [_, _, text] => text.map_or(Ok(""), Raw::text)?.into(),
            },
            Kind::Message(inner) | Kind::Yaml(inner) => {
                let (object, tells) = self.message(inner, raw.bytes()?)?;
                let object = Value::from(object);
                return Ok((if kind == Kind::Yaml(inner) { object.to_string().into() } else { object }, tells));
            }
        };
        let is_zero = value.is_null() || value == "" || value == 0 || value == false;
        Ok((value, !is_zero))
    }
}

impl<'a> Raw<'a> {
    fn zero(kind: Kind) -> Self {
        if kind.is_varint() { Self::Number(0) } else { Self::Bytes(&[]) }
    }

    fn number(self) -> Result<i64, Malformed> {
        match self {
            Self::Number(number) => Ok(number.cast_signed()),
            Self::Bytes(_) => Err(Malformed::new("must be a number")),
        }
    }

    fn bytes(self) -> Result<&'a [u8], Malformed> {
        match self {
            Self::Bytes(bytes) => Ok(bytes),
            Self::Number(_) => Err(Malformed::new("must not be a number")),
        }
    }

    fn text(self) -> Result<&'a str, Malformed> {
        str::from_utf8(self.bytes()?).map_err(|_| Malformed::new("is not UTF-8"))
    }
}

fn broken<E>(_: E) -> Malformed {
    Malformed::new("is not protobuf, or is cut short")
}

fn next<'a>(bytes: &mut &'a [u8]) -> Result<Option<(u32, Raw<'a>)>, Malformed> {
    while !bytes.is_empty() {
        match decode_key(bytes).map_err(broken)? {
            (number, WireType::Varint) => {
                return Ok(Some((number, Raw::Number(decode_varint(bytes).map_err(broken)?))));
            }
            (number, WireType::LengthDelimited) => {
                let length = usize::try_from(decode_varint(bytes).map_err(broken)?).map_err(broken)?;
                return Ok(Some((number, Raw::Bytes(bytes.split_off(..length).ok_or(()).map_err(broken)?))));
            }
            // No field in the table has another wire type.
            (number, other) => skip_field(other, number, bytes, DecodeContext::default()).map_err(broken)?,
        }
    }
    Ok(None)
}

/// The fields numbered from 1 to `N`.
fn parts<const N: usize>(raw: Raw<'_>) -> Result<[Option<Raw<'_>>; N], Malformed> {
    let (mut bytes, mut parts) = (raw.bytes()?, [None; N]);
    while let Some((number, raw)) = next(&mut bytes)? {
        if let Some(part) = (number as usize).checked_sub(1).and_then(|index| parts.get_mut(index)) {
            *part = Some(raw);
        }
    }
    Ok(parts)
}
