//! Logging in with a password, and out.

use serde_json::json;
use tiphys_auth::Grant;

use crate::call::{Answer, Call, Handlers, handlers};
use crate::login::new_record;
use crate::status::Code;

pub(super) const HANDLERS: Handlers =
    handlers!("session.SessionService": Create => create, Delete => delete, GetUserInfo => user_info);

async fn create(call: Call) -> Answer {
    let refuse = |why: &str| Err(Code::Unauthenticated.because(why));
    let (login, name, password) = (&call.api.login, call.text("username"), call.text("password"));
    if name.is_empty() || password.is_empty() {
        return refuse("no credentials supplied");
    }
    let (state, key) = login.signing().await?;
    // Dated before the check, so that a change of the password during it voids the session.
    let seconds = state.settings.session_duration.as_secs_f64().ceil().min(f64::from(u32::MAX));
    let record = new_record("", seconds as i64)?;
    if !login.is_password(name, password).await? {
        return refuse("Invalid username or password");
    }
    match state.accounts.all.get(name).filter(|account| account.settings.enabled) {
        None => refuse(&format!("Account {name} is disabled")),
        Some(account) if !account.settings.login => refuse(&format!("Account {name} does not have login capability")),
        Some(_) => Ok(json!({"token": Grant::Session(name).issue(&key, &record)}).into()),
    }
}

async fn delete(call: Call) -> Answer {
    call.api.login.log_out(&call.caller).await?;
    Ok(json!({}).into())
}

async fn user_info(call: Call) -> Answer {
    let Some(bearer) = call.caller.bearer() else { return Ok(json!({}).into()) };
    let mut info = json!({"loggedIn": true, "username": bearer.name(), "iss": bearer.issuer()});
    let state = call.api.login.state();
    let groups = Vec::from_iter(bearer.groups(&state.policy.scopes));
    if !groups.is_empty() {
        info["groups"] = groups.into();
    }
    Ok(info.into())
}
