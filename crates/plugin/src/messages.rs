//! The service's methods and messages, with the fields that are used.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub const SERVICE: &str = "/plugin.ConfigManagementPluginService/";
pub const CHECK: &str = "CheckPluginConfiguration";
pub const MATCH: &str = "MatchRepository";
pub const GENERATE: &str = "GenerateManifest";
pub const ANNOUNCE: &str = "GetParametersAnnouncement";

/// One message of an upload: first the header, then the archive in pieces.
#[derive(prost::Message)]
pub struct Upload {
    #[prost(message, optional, tag = "1")]
    pub header: Option<Header>,
    #[prost(message, optional, tag = "2")]
    pub piece: Option<Piece>,
}

#[derive(prost::Message)]
pub struct Header {
    #[prost(string, tag = "1")]
    pub folder_name: String,
    #[prost(string, tag = "2")]
    pub path: String,
    /// The archive's SHA-256, in hexadecimal.
    #[prost(string, tag = "3")]
    pub checksum: String,
    #[prost(int64, tag = "4")]
    pub size: i64,
    #[prost(message, repeated, tag = "5")]
    pub variables: Vec<Variable>,
}

#[derive(prost::Message)]
pub struct Variable {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

#[derive(prost::Message)]
pub struct Piece {
    #[prost(bytes = "bytes", tag = "1")]
    pub bytes: bytes::Bytes,
}

#[derive(prost::Message)]
pub struct Checked {
    #[prost(bool, tag = "1")]
    pub has_discovery: bool,
    #[prost(bool, tag = "2")]
    pub wants_git_login: bool,
}

#[derive(prost::Message)]
pub struct Matched {
    #[prost(bool, tag = "1")]
    pub is_claimed: bool,
    #[prost(bool, tag = "2")]
    pub has_discovery: bool,
}

#[derive(prost::Message)]
pub struct Generated {
    /// One object each, as JSON.
    #[prost(string, repeated, tag = "1")]
    pub manifests: Vec<String>,
}

#[derive(prost::Message)]
pub struct Announced {
    #[prost(message, repeated, tag = "1")]
    pub parameters: Vec<Announcement>,
}

/// A parameter that a plugin takes.
#[derive(Clone, PartialEq, prost::Message, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Announcement {
    /// What an Application calls it.
    #[prost(string, tag = "1")]
    pub name: String,
    /// What a form calls it.
    #[prost(string, tag = "2")]
    pub title: String,
    /// What it is for.
    #[prost(string, tag = "3")]
    pub tooltip: String,
    /// Whether a form should insist on it.
    #[prost(bool, tag = "4")]
    pub required: bool,
    /// `string`, `number` or `boolean`.
    #[prost(string, tag = "5")]
    pub item_type: String,
    /// `string`, `array` or `map`.
    #[prost(string, tag = "6")]
    pub collection_type: String,
    /// Its default, if it is a string.
    #[prost(string, tag = "7")]
    pub string: String,
    /// Its default, if it is an array.
    #[prost(string, repeated, tag = "8")]
    pub array: Vec<String>,
    /// Its default, if it is a map.
    #[prost(btree_map = "string, string", tag = "9")]
    pub map: BTreeMap<String, String>,
}
