//! Every method's handler.

use crate::call::{Handler, Handlers};

const SERVICES: &[Handlers] = &[];

/// What may be called without a token. Each of these decides for itself what such a caller is told.
const PUBLIC: &[&str] = &[
    "cluster.SettingsService/Get",
    "session.SessionService/Create",
    "session.SessionService/Delete",
    "session.SessionService/GetUserInfo",
    "version.VersionService/Version",
];

pub(crate) fn handler(method: &str) -> Option<Handler> {
    SERVICES.iter().copied().flatten().find(|(name, _)| *name == method).map(|(_, handler)| *handler)
}

pub(crate) fn is_public(method: &str) -> bool {
    PUBLIC.contains(&method)
}
