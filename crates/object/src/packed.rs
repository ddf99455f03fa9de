//! Objects at rest.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

/// A JSON value as compressed text: a small fraction of its parsed size, and cheap to clone.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Packed(Arc<[u8]>);

impl Packed {
    /// Packs `value`.
    pub fn new(value: &Value) -> Self {
        Self::from_json(&value.to_string())
    }

    /// Packs JSON text without parsing it.
    pub fn from_json(json: &str) -> Self {
        Self(lz4_flex::block::compress_prepend_size(json.as_bytes()).into())
    }

    /// The value again, or null if what was packed is not JSON or nests deeper than 128 levels.
    pub fn unpack(&self) -> Value {
        serde_json::from_slice(&self.json()).unwrap_or_default()
    }

    /// The text that was packed.
    pub fn json(&self) -> Vec<u8> {
        lz4_flex::block::decompress_size_prepended(&self.0).unwrap_or_default()
    }

    /// The bytes that it takes in memory.
    pub fn size(&self) -> usize {
        self.0.len()
    }
}

impl fmt::Debug for Packed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Packed({} bytes)", self.size())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fraction_keeps_its_last_digit() {
        assert_eq!(Packed::from_json("0.19844004278856286").unpack().to_string(), "0.19844004278856286");
    }
}
