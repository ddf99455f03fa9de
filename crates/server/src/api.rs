//! What every call shares.

use std::sync::Arc;

use tiphys_engine::Engine;

use crate::login::Login;

pub(crate) struct Api {
    pub engine: Arc<Engine>,
    pub login: Login,
}
