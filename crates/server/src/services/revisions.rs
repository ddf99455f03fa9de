//! The methods of `application.ApplicationService` that describe a revision of a source.

use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_source::{Access, SourceError, is_oci};
use tiphys_spec::Source;

use super::applications::parts::{spec_of, status_of};
use crate::call::{Answer, Call, Handlers, handlers};
use crate::status::{Code, Status};

pub(super) const HANDLERS: Handlers = handlers!("application.ApplicationService":
    RevisionMetadata => commit,
    RevisionChartDetails => chart,
    GetOCIMetadata => artifact,
);

/// How the trailers begin with which a commit names the commits that caused it.
const REFERENCE: &str = "Argocd-reference-commit-";

pub(super) fn unreadable(cause: impl ToString) -> Status {
    Code::FailedPrecondition.because(cause)
}

/// The source at `sourceIndex`, as it is now or as it was in the sync `versionId`.
fn source(call: &Call) -> Result<(Access, Source), Status> {
    let stored = call.application("get")?;
    let (spec, status) = (spec_of(&stored)?, status_of(&stored));
    let sources = match call.request["versionId"].as_i64() {
        Some(id) => {
            let missing = || Code::NotFound.because(format!("the application's history has no entry {id}"));
            status.history.iter().find(|entry| entry.id == id).ok_or_else(missing)?.sources()
        }
        None => spec.sources(),
    };
    let index = call.request["sourceIndex"].as_i64().unwrap_or_default();
    let source = usize::try_from(index).ok().and_then(|index| sources.get(index));
    let source = source.ok_or_else(|| Status::invalid(format!("there is no source at index {index}")))?;
    Ok((call.engine().access(stored.project()).map_err(unreadable)?, source.clone()))
}

async fn commit(call: Call) -> Answer {
    let (access, source) = source(&call)?;
    if is_oci(&source.repo_url) || !source.chart.is_empty() {
        return Err(Status::invalid("the source is not in Git, so it has no commits"));
    }
    let info = access.commit_info(&source, call.text("revision")).await.map_err(unreadable)?;
    let signature = match info.signature {
        None => String::new(),
        Some(Ok(())) => "Good signature from one of the project's keys".into(),
        Some(Err(SourceError::Signature { cause, .. })) => format!("The revision {cause}"),
        Some(Err(other)) => other.to_string(),
    };
    let references = Vec::from_iter(referenced_commit(&info.message).map(|commit| json!({"commit": commit})));
    Ok(json!({"author": info.author, "date": info.date, "tags": info.tags, "message": info.message,
        "signatureInfo": signature, "references": references})
    .into())
}

fn referenced_commit(message: &str) -> Option<Value> {
    let field = |line: &str| {
        let (name, text) = line.strip_prefix(REFERENCE)?.split_once(':')?;
        let name = ["author", "date", "subject", "body", "sha", "repoUrl"]
            .into_iter()
            .find(|it| it.eq_ignore_ascii_case(name))?;
        // A body is a JSON string, so that it fits on a line.
        let text = if name == "body" { serde_json::from_str(text).ok()? } else { text.trim().to_owned() };
        let is_link = name != "repoUrl" || text.starts_with("https://") || text.starts_with("http://");
        is_link.then_some((name, text))
    };
    Some(Value::from_iter(message.lines().filter_map(field))).filter(|commit| *commit != json!({}))
}

async fn chart(call: Call) -> Answer {
    let (access, source) = source(&call)?;
    if source.chart.is_empty() {
        return Err(Status::invalid("the source names no chart"));
    }
    let chart = call.engine().chart_metadata(&access, &source, call.text("revision")).await.map_err(unreadable)?;
    let maintainers = chart.items(&["maintainers"]).iter().map(|it| match (it.text(&["name"]), it.text(&["email"])) {
        (name, "") => name.to_owned(),
        (name, email) => format!("{name} <{email}>").trim().to_owned(),
    });
    let (description, home) = (chart.text(&["description"]), chart.text(&["home"]));
    Ok(json!({"description": description, "home": home, "maintainers": Value::from_iter(maintainers)}).into())
}

async fn artifact(call: Call) -> Answer {
    let (access, source) = source(&call)?;
    if !is_oci(&source.repo_url) && (source.chart.is_empty() || source.repo_url.contains("://")) {
        return Err(Status::invalid("the source is not in a registry"));
    }
    let annotations = access.annotations(&source, call.text("revision")).await.map_err(unreadable)?;
    let fields = [
        ("createdAt", "created"),
        ("authors", "authors"),
        ("imageUrl", "url"),
        ("docsUrl", "documentation"),
        ("sourceUrl", "source"),
        ("version", "version"),
        ("description", "description"),
    ];
    let read = |(field, key)| Some((field, annotations.get(&format!("org.opencontainers.image.{key}"))?.clone()));
    Ok(Value::from_iter(fields.into_iter().filter_map(read)).into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::referenced_commit;

    #[test]
    fn trailers_name_another_commit() {
        let message = "Bump\n\nArgocd-reference-commit-sha: abc123\nArgocd-reference-commit-body: \"a\\nb\"\n\
            Argocd-reference-commit-repourl: javascript:x\nArgocd-reference-commit-other: x";
        assert_eq!(referenced_commit(message), Some(json!({"sha": "abc123", "body": "a\nb"})));
        assert_eq!(referenced_commit("Bump"), None);
    }
}
