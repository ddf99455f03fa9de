//! JSON from a client, held against the types of a message.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::Value;

use crate::Malformed;
use crate::encode::whole_number;
use crate::table::{Count, Field, Kind};

impl Field {
    fn check(&self, value: &mut Value, in_template: bool) -> Result<(), Malformed> {
        match (self.count, value) {
            (_, Value::String(text)) if in_template && text.contains("{{") => Ok(()),
            (Count::One, value) => self.kind.check(value, in_template),
            (Count::List, Value::Array(items)) => items.iter_mut().enumerate().try_for_each(|(index, item)| {
                self.kind.check(item, in_template).map_err(|error| error.within(&format!("[{index}]")))
            }),
            (Count::Map, Value::Object(entries)) => entries
                .iter_mut()
                .try_for_each(|(key, item)| self.kind.check(item, in_template).map_err(|error| error.within(key))),
            (Count::List, _) => Err(Malformed::new("must be a list")),
            (Count::Map, _) => Err(Malformed::new("must be an object")),
        }
    }
}

impl Kind {
    /// Also gives the value its one form: names in the table's spelling, numbers as numbers, and no null field.
    pub(crate) fn check(self, value: &mut Value, in_template: bool) -> Result<(), Malformed> {
        let (fits, expected) = match (self, &mut *value) {
            (Self::Message(message), Value::Object(object)) => {
                let in_template = in_template || message.definition().is_template;
                for (name, mut value) in std::mem::take(object) {
                    match message.field(&name) {
                        Some(_) if value.is_null() => {}
                        Some(field) => {
                            field.check(&mut value, in_template).map_err(|error| error.within(field.name))?;
                            object.insert(field.name.into(), value);
                        }
                        None => _ = object.insert(name, value),
                    }
                }
                return Ok(());
            }
            (Self::Json, _) => return Ok(()),
            (Self::Message(_), _) => (false, "an object"),
            (Self::String | Self::Yaml(_), _) => (value.is_string(), "a string"),
            (Self::Bool, _) => (value.is_boolean(), "true or false"),
            (Self::Int32 | Self::Int64, _) => {
                let number = whole_number(value).filter(|number| self == Self::Int64 || i32::try_from(*number).is_ok());
                (number.map(|number| *value = number.into()).is_some(), "a whole number within its range")
            }
            (Self::IntOrString, _) => (value.is_string() || value.is_i64(), "a whole number or a string"),
            (Self::Bytes, _) => (value.as_str().is_some_and(|text| BASE64_STANDARD.decode(text).is_ok()), "base64"),
            (Self::Time | Self::MicroTime, _) => {
                let parses = value.as_str().is_some_and(|text| text.parse::<Timestamp>().is_ok());
                (parses, "a time such as 2026-01-31T12:00:00Z")
            }
        };
        if fits { Ok(()) } else { Err(Malformed::new(format!("must be {expected}"))) }
    }
}
