//! Kubernetes objects as data: keys, digests, compact storage, and YAML as kubectl reads it.
//!
//! Nothing here does I/O. A digest never depends on the order of a map's keys, and a stored object never prints its
//! content, since it may be a Secret.

mod digest;
mod fields;
mod key;
mod packed;
mod redact;
pub mod semver;
pub mod yaml;

pub use compact_str::CompactString as Name;
pub use digest::Digest;
pub use fields::Fields;
pub use key::{GroupKind, ObjectKey, split_api_version};
pub use packed::Packed;
pub use redact::{MASK, is_copy_annotation, is_secret, mask, redact};
