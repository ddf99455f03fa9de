//! Applications as wholes: listing, editing, syncing, and what the engine knows of each.

pub(crate) mod access;
mod edit;
mod filter;
mod insight;
mod list;
mod manifests;
mod operate;
pub(crate) mod parts;
mod patch;
mod watch;

use crate::call::{Handlers, handlers};

pub(super) const HANDLERS: Handlers = handlers!("application.ApplicationService":
    List => list::list,
    Get => list::get,
    Watch => watch::applications,
    WatchResourceTree => watch::tree,
    Create => edit::create,
    Update => edit::update,
    UpdateSpec => edit::update_spec,
    Patch => edit::patch,
    Delete => edit::delete,
    Sync => operate::sync,
    Rollback => operate::rollback,
    TerminateOperation => operate::terminate,
    GetApplicationSyncWindows => operate::windows,
    GetManifests => manifests::at_revision,
    GetManifestsWithFiles => manifests::of_files,
    ManagedResources => manifests::managed,
    ServerSideDiff => manifests::diff,
    ResourceTree => insight::tree,
);

pub(super) const OWN_HANDLERS: Handlers = handlers!("tiphys.TiphysService":
    Plan => insight::plan,
    Why => insight::why,
    WatchSummaries => watch::summaries,
);
