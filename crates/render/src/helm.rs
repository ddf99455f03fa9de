//! Helm charts: the arguments of `helm template`.

mod chart;
mod dependencies;
mod ignore;
mod mentions;
mod values;

use tiphys_spec::Helm;

use self::chart::Chart;
pub use self::chart::content;
pub use self::mentions::{MentionCache, Mentions};
pub use self::values::value_blobs;
use crate::error::{RenderError, Result};
use crate::job::{Job, Kind, Run};
use crate::outside::Address;
use crate::plan::Context;
use crate::repo::{self, Blob, Selection};

pub fn plan(context: &Context<'_>, helm: &Helm) -> Result<Job> {
    if !matches!(helm.version.as_str(), "" | "v3" | "3" | "v4" | "4") {
        return Err(RenderError::invalid("helm.version", "only v3 and v4 can be used"));
    }
    let mut run = Run::new(Kind::Helm, &context.folder.path, context.planner.toolbox.find("helm")?);
    let chart = Chart::read(context, context.folder.clone())?;
    let app = context.variables.app;
    let chosen_or = |chosen: &str, default: &str| if chosen.is_empty() { default } else { chosen }.to_owned();
    let release = format!("--name-template={}", chosen_or(&helm.release_name, app.name));
    let mut arguments = vec!["template".to_owned(), chart.argument(), release];
    arguments.extend(values::flags(context, helm, &mut run)?);

    // Values can hold templates too, for a chart that passes them to `tpl`.
    let mut mentions = Mentions::in_text(&arguments.join(" "));
    if run.opaque.is_some() {
        mentions |= Mentions { varying: false, ..Mentions::ALL };
    }
    chart.copy_essentials(context, &mut run)?;
    dependencies::add(context, &chart, helm.pass_credentials, &mut run)?;
    mentions |= Mentions::in_files(context, &run)?;
    if mentions.files {
        chart.copy_others(context, &mut run)?;
        mentions |= Mentions::in_files(context, &run)?;
    }
    run.may_vary = mentions.varying;

    if mentions.capabilities || mentions.kube_version {
        arguments.extend(context.kube_version_flag("--kube-version", &helm.kube_version));
    }
    if mentions.capabilities {
        arguments.extend(context.api_version_flags("--api-versions", &helm.api_versions));
    }
    let namespace = chosen_or(&helm.namespace, app.destination_namespace);
    let switches = [
        (!namespace.is_empty(), &*format!("--namespace={namespace}")),
        (!helm.skip_crds, "--include-crds"),
        (helm.skip_schema_validation, "--skip-schema-validation"),
        (helm.skip_tests, "--skip-tests"),
    ];
    arguments.extend(switches.into_iter().filter(|(on, _)| *on).map(|(_, flag)| flag.to_owned()));
    run.arguments = arguments;
    Ok(Job::Run(run.into()))
}

/// The files of the chart at `address`, once it has been fetched.
pub fn fetched_chart(context: &Context<'_>, address: &Address) -> Result<Vec<(String, Blob)>> {
    let Some(snapshot) = context.outside.snapshot(address)? else { return Ok(Vec::new()) };
    Selection::EVERYTHING.files(&snapshot, &repo::folder(&snapshot, "", "the chart")?)
}
