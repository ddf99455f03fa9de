//! Every method's handler.

mod account;
mod actions;
pub(crate) mod applications;
mod certificates;
mod clusters;
mod events;
mod gpgkeys;
mod links;
mod logs;
mod notifications;
mod projects;
mod repocreds;
mod repositories;
mod resources;
mod revisions;
mod session;
pub(crate) mod sets;
mod settings;
mod shapes;
mod storage;
mod trusted;
mod version;

use crate::call::{Handler, Handlers};

const SERVICES: &[Handlers] = &[
    certificates::HANDLERS,
    clusters::HANDLERS,
    gpgkeys::HANDLERS,
    repocreds::HANDLERS,
    repositories::HANDLERS,
    revisions::HANDLERS,
    applications::HANDLERS,
    applications::OWN_HANDLERS,
    actions::HANDLERS,
    events::HANDLERS,
    links::HANDLERS,
    logs::HANDLERS,
    notifications::HANDLERS,
    resources::HANDLERS,
    sets::HANDLERS,
    sets::OWN_HANDLERS,
    account::HANDLERS,
    account::OWN_HANDLERS,
    projects::HANDLERS,
    session::HANDLERS,
    settings::HANDLERS,
    version::HANDLERS,
];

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
