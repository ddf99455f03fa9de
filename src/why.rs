//! `tiphys why`: why an application is out of sync, unhealthy or not syncing.

use std::process::ExitCode;

use jiff::Timestamp;
use tiphys_plan::{Topic, Why};

use crate::output::{self, Format, Page, Section, Verdict};
use crate::remote::{self, Connection, Named};

/// The arguments of `tiphys why`.
#[derive(clap::Args)]
#[command(after_help = "Exit code: 0 if the application is well, 1 if it is not, 2 if the server could not be asked.")]
pub struct Args {
    /// The application, as NAME or NAMESPACE/NAME.
    app: Named,
    /// How to print the result.
    #[arg(long, short, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

/// Asks, prints, and gives the exit code.
pub fn run(args: Args) -> ExitCode {
    output::finish(remote::ask(args.connection, &args.app, "why", None).and_then(|why: Why| {
        output::print(args.output, &why, || page(&why, Timestamp::now()))?;
        Ok(if why.well { Verdict::Fine } else { Verdict::Changes })
    }))
}

fn page(why: &Why, now: Timestamp) -> Page {
    let Why { name, namespace, sync, health, reasons, woken, .. } = why;
    let mut section = Section::default();
    for reason in reasons {
        let sign = match reason.topic {
            Topic::Error | Topic::Health => '!',
            Topic::Drift | Topic::Waiting => '~',
            Topic::Note => '#',
        };
        section.labelled(sign, 0, &format!("{:?}", reason.topic).to_lowercase(), &reason.message);
    }
    let summary = woken.as_ref().map(|woken| {
        let ago = jiff::SignedDuration::from_secs(now.duration_since(woken.at).as_secs().max(0));
        format!("Last woken {ago:#} ago: {}", woken.cause)
    });
    let title = format!("{namespace}/{name} is {sync} and {health}");
    Page { title, sections: vec![section], summary: summary.unwrap_or_default() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn each_cause_has_a_line() {
        let why = json!({"name": "web", "namespace": "argocd", "sync": "OutOfSync", "health": "Degraded", "reasons": [
            {"topic": "health", "message": "Pod ns/web-1 keeps crashing:\nexit code 1"},
            {"topic": "drift", "message": "kubectl-edit changed .spec.replicas"},
        ], "woken": {"cause": "a webhook", "at": "2030-01-01T00:00:00Z"}});
        let page = super::page(&serde_json::from_value(why).unwrap(), "2030-01-01T00:01:05.5Z".parse().unwrap());
        let expected = "\
argocd/web is OutOfSync and Degraded

! health   Pod ns/web-1 keeps crashing:
!          exit code 1
~ drift    kubectl-edit changed .spec.replicas

Last woken 1m 5s ago: a webhook
";
        assert_eq!(page.as_text(false), expected);
    }
}
