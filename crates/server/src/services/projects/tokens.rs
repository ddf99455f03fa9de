//! The tokens of a project's roles.

use serde_json::json;
use tiphys_auth::{Grant, Project};
use tiphys_spec::JwtToken;

use super::RESOURCE;
use super::edit::rewrite;
use crate::call::{Answer, Call};
use crate::login::new_record;
use crate::status::{Code, Status};

/// Whoever may update the project manages its tokens, and a role's own members manage that role's.
fn require_access(call: &Call) -> Result<(), Status> {
    let (state, name) = (call.api.login.state(), call.text("project"));
    let is_member = call.caller.bearer().zip(state.config.project(name).ok()).is_some_and(|(bearer, spec)| {
        Project::is_member(&spec, call.text("role"), bearer.groups(&state.policy.scopes))
    });
    if is_member { Ok(()) } else { call.require(RESOURCE, "update", name) }
}

pub(super) async fn create(call: Call) -> Answer {
    require_access(&call)?;
    let (name, role) = (call.text("project"), call.text("role"));
    let (_, key) = call.api.login.signing().await?;
    let record = new_record(call.text("id"), call.parse("expiresIn")?)?;
    let add = |project: &mut Project| {
        // A colon would make the token's subject read as something else.
        let found = project.spec.roles.iter_mut().find(|it| it.name == role && !role.contains(':'));
        let absent = || Code::NotFound.because(format!("project '{name}' does not have role '{role}'"));
        let tokens = &mut found.ok_or_else(absent)?.jwt_tokens;
        if tokens.iter().any(|token| token.id == record.id) {
            return Err(Status::invalid(format!("token id '{}' has been used", record.id)));
        }
        tokens.insert(0, record.clone());
        project.edit_tokens(|_, _| {});
        Ok(())
    };
    rewrite(&call, name, ("ResourceCreated", "created token"), add).await?;
    Ok(json!({"token": Grant::Project(name, role).issue(&key, &record)}).into())
}

/// A token that is gone already is no failure, as in Argo CD.
pub(super) async fn delete(call: Call) -> Answer {
    require_access(&call)?;
    let (role, id, issued) = (call.text("role"), call.text("id"), call.parse::<i64>("iat")?);
    // An identifier never means another token from the same second, but a record may be from before identifiers.
    let by_time = |token: &JwtToken| token.iat == issued && (id.is_empty() || token.id == issued.to_string());
    let remove_from = |name: &str, tokens: &mut Vec<JwtToken>| {
        let by_id = tokens.iter().position(|token| token.id == id);
        let found = by_id.or_else(|| tokens.iter().position(by_time));
        if let Some(position) = found.filter(|_| name == role) {
            tokens.remove(position);
        }
    };
    let remove = |project: &mut Project| {
        project.edit_tokens(remove_from);
        Ok(())
    };
    rewrite(&call, call.text("project"), ("ResourceDeleted", "deleted token"), remove).await?;
    Ok(json!({}).into())
}
