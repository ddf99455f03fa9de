//! Local accounts, their passwords and tokens, and what a caller may do.

use serde_json::{Value, json};
use tiphys_auth::{ACTIONS, Account, Bearer, Grant, Kind, PROJECT_RESOURCES, RESOURCES};
use tiphys_object::Fields;
use tiphys_spec::JwtToken;

use super::shapes::without_zeros;
use crate::call::{Answer, Call, Handlers, handlers};
use crate::login::{Rights, new_record, now};
use crate::status::{Code, Status};

pub(super) const HANDLERS: Handlers = handlers!("account.AccountService":
    CanI => can_i,
    ListAccounts => list,
    GetAccount => get,
    UpdatePassword => update_password,
    CreateToken => create_token,
    DeleteToken => delete_token,
);

pub(super) const OWN_HANDLERS: Handlers = handlers!("tiphys.TiphysService": CanIMany => can_i_many);

const MOST_QUESTIONS: usize = 10_000;
const LONGEST_QUESTION: usize = 2048;
/// All accounts share one Secret, which holds 1 MiB.
const MOST_TOKENS: usize = 1000;
/// How recent a single sign-on must be to set a password, in seconds.
const FRESH: i64 = 300;

fn answer(call: &Call, rights: &Rights, question: &Value) -> Result<bool, Status> {
    let [resource, action, object] = ["resource", "action", "subresource"].map(|field| question.text(&[field]));
    if action.len() + object.len() > LONGEST_QUESTION {
        return Err(Status::invalid(format!("the action and subresource are longer than {LONGEST_QUESTION} bytes")));
    }
    if !RESOURCES.contains(&resource) {
        return Err(Status::invalid(format!("resource: it is none of {}", RESOURCES.join(", "))));
    }
    if !action.split('/').next().is_some_and(|verb| ACTIONS.contains(&verb)) {
        return Err(Status::invalid(format!("action: it is none of {}", ACTIONS.join(", "))));
    }
    Ok(match object.split('/').collect::<Vec<_>>()[..] {
        [project, namespace, name] if PROJECT_RESOURCES.contains(&resource) => {
            rights.allows(resource, action, &call.rbac_object(project, namespace, name))
        }
        _ => rights.allows(resource, action, object),
    })
}

async fn can_i(call: Call) -> Answer {
    let allowed = answer(&call, &call.api.login.rights(&call.caller), &call.request)?;
    Ok(json!({"value": if allowed { "yes" } else { "no" }}).into())
}

async fn can_i_many(call: Call) -> Answer {
    let (rights, questions) = (call.api.login.rights(&call.caller), call.request.items(&["questions"]));
    if questions.len() > MOST_QUESTIONS {
        return Err(Status::invalid(format!("questions: there are more than {MOST_QUESTIONS}")));
    }
    let answers: Result<Vec<bool>, Status> =
        questions.iter().map(|question| answer(&call, &rights, question)).collect();
    Ok(json!({"answers": answers?}).into())
}

fn is_own(call: &Call, name: &str) -> bool {
    call.caller.bearer().and_then(Bearer::account) == Some(name)
}

/// An account always has access to itself.
fn account(call: &Call, action: &str, name: &str) -> Result<Account, Status> {
    if !is_own(call, name) {
        call.require("accounts", action, name)?;
    }
    let found = call.api.login.state().accounts.all.get(name).cloned();
    found.ok_or_else(|| Code::NotFound.because(format!("account '{name}' does not exist")))
}

fn describe(name: &str, account: &Account) -> Value {
    let capabilities = [("login", account.settings.login), ("apiKey", account.settings.api_key)];
    let capabilities = Vec::from_iter(capabilities.into_iter().filter_map(|(name, has)| has.then_some(name)));
    let mut tokens = Vec::from_iter(&account.tokens);
    tokens.sort_by_key(|token| std::cmp::Reverse(token.iat));
    let describe =
        |JwtToken { id, iat, exp }: &JwtToken| without_zeros(json!({"id": id, "issuedAt": iat, "expiresAt": exp}));
    let tokens = Vec::from_iter(tokens.into_iter().map(describe));
    without_zeros(
        json!({"name": name, "enabled": account.settings.enabled, "capabilities": capabilities, "tokens": tokens}),
    )
}

async fn list(call: Call) -> Answer {
    let (state, rights) = (call.api.login.state(), call.api.login.rights(&call.caller));
    let shown =
        state.accounts.all.iter().filter(|(name, _)| is_own(&call, name) || rights.allows("accounts", "get", name));
    Ok(json!({"items": Vec::from_iter(shown.map(|(name, account)| describe(name, account)))}).into())
}

async fn get(call: Call) -> Answer {
    let name = call.text("name");
    Ok(describe(name, &account(&call, "get", name)?).into())
}

/// The caller proves who they are once more: with their own password, or with a recent single sign-on.
async fn update_password(call: Call) -> Answer {
    let (login, bearer, password) = (&call.api.login, call.caller.bearer(), call.text("newPassword"));
    let name = Some(call.text("name")).filter(|name| !name.is_empty()).or(bearer.and_then(Bearer::account));
    let name = name.unwrap_or_default();
    account(&call, "update", name)?;
    match bearer {
        Some(Bearer { kind: Kind::SingleSignOn, issued, .. }) if now().saturating_sub(*issued) <= FRESH => {}
        Some(Bearer { kind: Kind::SingleSignOn, .. }) => {
            return Err(
                Code::FailedPrecondition.because("the login is older than 5 minutes; run `argocd relogin` first")
            );
        }
        _ => {
            let own =
                bearer.and_then(Bearer::account).ok_or_else(|| Status::invalid("only a user can change a password"))?;
            if !login.is_password(own, call.text("currentPassword")).await? {
                return Err(Status::invalid("current password does not match"));
            }
        }
    }
    let pattern = login.state().settings.password_pattern.clone();
    let regex = regex::Regex::new(&pattern)
        .map_err(|_| Code::FailedPrecondition.because("passwordPattern in argocd-cm is not a regular expression"))?;
    if password.is_empty() || !regex.is_match(password) {
        return Err(Status::invalid(format!("new password does not match the following expression: {pattern}")));
    }
    login.set_password(name, password).await?;
    tracing::info!(account = name, by = call.caller.name(), "a password was changed");
    Ok(json!({}).into())
}

async fn create_token(call: Call) -> Answer {
    let (login, name) = (&call.api.login, call.text("name"));
    if !account(&call, "update", name)?.settings.api_key {
        return Err(Code::FailedPrecondition.because(format!("account '{name}' does not have apiKey capability")));
    }
    let (_, key) = login.signing().await?;
    let record = new_record(call.text("id"), call.parse("expiresIn")?)?;
    let add = |tokens: &mut Vec<JwtToken>| {
        if tokens.iter().any(|token| token.id == record.id) {
            return Err(Code::AlreadyExists.because(format!("account already has token with id '{}'", record.id)));
        }
        if tokens.len() >= MOST_TOKENS {
            tokens.retain(|token| token.exp == 0 || token.exp > record.iat);
        }
        tokens.push(record.clone());
        let full =
            || Code::ResourceExhausted.because(format!("account '{name}' has {MOST_TOKENS} tokens; delete some"));
        (tokens.len() <= MOST_TOKENS).then_some(()).ok_or_else(full)
    };
    login.edit_tokens(name, add).await?;
    tracing::info!(account = name, id = record.id, by = call.caller.name(), "a token was issued");
    Ok(json!({"token": Grant::ApiKey(name).issue(&key, &record)}).into())
}

async fn delete_token(call: Call) -> Answer {
    let (name, id) = (call.text("name"), call.text("id"));
    account(&call, "update", name)?;
    let remove = |tokens: &mut Vec<JwtToken>| match tokens.extract_if(.., |token| token.id == id).count() {
        0 => Err(Code::NotFound.because(format!("token with id '{id}' does not exist"))),
        _ => Ok(()),
    };
    call.api.login.edit_tokens(name, remove).await?;
    tracing::info!(account = name, id, by = call.caller.name(), "a token was deleted");
    Ok(json!({}).into())
}
