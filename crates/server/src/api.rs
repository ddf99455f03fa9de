//! What every call shares.

use std::sync::Arc;

use tiphys_engine::Engine;

use crate::login::Login;
use crate::services::sets::LatelyDeleted;

pub(crate) struct Api {
    pub engine: Arc<Engine>,
    pub login: Login,
    pub deleted_sets: LatelyDeleted,
    /// The path below which everything answers: empty, or such as `/cd`. Handlers see paths without it.
    pub root_path: String,
    /// The path at which a browser sees the UI: `/`, or such as `/cd/`.
    pub base_href: String,
    /// Whether this process speaks TLS itself.
    pub secure: bool,
}
