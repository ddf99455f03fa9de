//! Kustomize trees in Git: the arguments of `kustomize build`.

mod edit;
mod inputs;
mod remote;

use serde_json::Value;
use tiphys_source::{Found, Snapshot};
use tiphys_spec::{Kustomize, ToolSettings};

use self::inputs::Collector;
use crate::error::{RenderError, Result};
use crate::helm::Mentions;
use crate::job::{Content, Job, Kind, Run, copied};
use crate::plan::Context;
use crate::repo::{self, Blob};

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The kustomization files in `folder`, each under the path that Kustomize looks for.
pub fn files_in(snapshot: &Snapshot, folder: &Found) -> Result<Vec<(String, Blob)>> {
    let paths = FILE_NAMES.iter().map(|name| repo::child(&folder.path, name));
    paths.filter_map(|path| repo::file(snapshot, &path).transpose().map(|file| Ok((path, file?)))).collect()
}

/// The one kustomization in `folder`.
fn file_in(snapshot: &Snapshot, folder: &Found) -> Result<(String, Blob)> {
    let mut files = files_in(snapshot, folder)?;
    let missing = || RenderError::NotFound { what: "the file", path: repo::child(&folder.path, FILE_NAMES[0]) };
    let file = files.pop().ok_or_else(missing)?;
    match files.pop() {
        Some((other, _)) => Err(RenderError::invalid(other, format_args!("{} is beside it; keep one", file.0))),
        None => Ok(file),
    }
}

pub fn plan(context: &Context<'_>, kustomize: &Kustomize) -> Result<Job> {
    let (program, options) = program_and_options(context.tools, &kustomize.version)?;
    let (path, file) = file_in(context.snapshot, &context.folder)?;
    let mut run = Run::new(Kind::Kustomize, &path, context.planner.toolbox.find(program)?);

    let written = file.parse()?;
    let mut edited = edit::apply(context, kustomize, written.clone())?;
    let enables_helm = options.iter().any(|option| matches!(option.as_str(), "--enable-helm" | "--enable-helm=true"));
    let has_charts = Collector::collect(context, &mut edited, enables_helm, &mut run)?;
    run.files.insert(copied(&path), as_edited(file, &written, &edited));

    let mut arguments = vec!["build".to_owned(), format!("./{}", copied(&context.folder.path))];
    if enables_helm && (has_charts || run.opaque.is_some()) {
        run.may_vary = Mentions::in_files(context, &run)?.varying;
        let helm = context.planner.toolbox.find("helm")?;
        arguments.push(format!("--helm-command={}", helm.path.display()));
        arguments.extend(context.kube_version_flag("--helm-kube-version", &kustomize.kube_version));
        arguments.extend(context.api_version_flags("--helm-api-versions", &kustomize.api_versions));
        run.helm = Some(helm);
    }
    arguments.extend(options.iter().cloned());
    run.arguments = arguments;
    Ok(Job::Run(run.into()))
}

/// A kustomization's file, or what it has become.
fn as_edited(file: Blob, written: &Value, edited: &Value) -> Content {
    if edited == written { Content::Text(file) } else { Content::of_value(edited) }
}

fn program_and_options<'a>(tools: &'a ToolSettings, version: &str) -> Result<(&'a str, &'a [String])> {
    if version.is_empty() {
        return Ok(("kustomize", &tools.kustomize_build_options));
    }
    let unknown =
        || RenderError::invalid("kustomize.version", format_args!("argocd-cm has no kustomize.path.{version}"));
    let chosen = tools.kustomize_versions.get(version).ok_or_else(unknown)?;
    Ok((&chosen.path, &chosen.build_options))
}
