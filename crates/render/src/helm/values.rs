//! A release's values: files, inline text and parameters.

use tiphys_source::Snapshot;
use tiphys_spec::Helm;

use crate::error::{RenderError, Result};
use crate::job::{Content, Run};
use crate::plan::Context;
use crate::repo::{self, Blob};
use crate::variables::split_name;

/// The flags that give Helm the values, with the files that they name added to `run`.
pub fn flags(context: &Context<'_>, helm: &Helm, run: &mut Run) -> Result<Vec<String>> {
    let mut flags = Vec::new();
    for file in value_files(context, helm)? {
        let name = match file {
            ValueFile::Git(blob) => add(run, blob.path.clone(), Content::Text(blob)),
            ValueFile::Url(url) => {
                run.opaque = Some(context.opaque_key());
                // The flag's value is a line of CSV.
                url.replace(',', "%2C").replace('"', "%22")
            }
        };
        flags.push(format!("--values={name}"));
    }
    let inline = match helm.values_object.as_ref().filter(|values| !values.is_null()) {
        Some(values) => Some(("helm.valuesObject", Content::of_value(values))),
        None => (!helm.values.is_empty()).then(|| ("helm.values", Content::Written(helm.values.clone()))),
    };
    if let Some((field, content)) = inline {
        flags.push(format!("--values={}", add(run, field.to_owned(), content)));
    }
    for parameter in &helm.parameters {
        let flag = if parameter.force_string { "--set-string" } else { "--set" };
        flags.push(format!("{flag}={}={}", parameter.name, escape_commas(&context.variables.expand(&parameter.value))));
    }
    for parameter in &helm.file_parameters {
        // With either, the name could go on to name a file of its own.
        if parameter.name.contains([',', '=']) {
            return Err(RenderError::invalid("helm.fileParameters", "a name cannot hold a comma or an equals sign"));
        }
        let (snapshot, path) = locate(context, &parameter.path)?;
        let blob = repo::file(snapshot, &path)?.ok_or(RenderError::NotFound { what: "the parameter's file", path })?;
        run.secret_files.push(blob.clone());
        flags.push(format!("--set-file={}={}", parameter.name, add(run, blob.path.clone(), Content::Data(blob))));
    }
    Ok(flags)
}

/// Adds a file under a name that needs no quoting, and gives that name.
fn add(run: &mut Run, known_as: String, content: Content) -> String {
    let name = format!("_values_{}_", run.aliases.len());
    run.files.insert(name.clone(), content);
    run.aliases.push((name.clone(), known_as));
    name
}

/// Helm splits a value at commas, which is wanted only in a `{list}`.
fn escape_commas(value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        return value.to_owned();
    }
    value.replace("\\,", ",").replace(',', "\\,")
}

enum ValueFile {
    Git(Blob),
    Url(String),
}

/// The value files that are not URLs, in order.
pub fn value_blobs(context: &Context<'_>, helm: &Helm) -> Result<Vec<Blob>> {
    let blob = |file| if let ValueFile::Git(blob) = file { Some(blob) } else { None };
    Ok(value_files(context, helm)?.into_iter().filter_map(blob).collect())
}

fn value_files(context: &Context<'_>, helm: &Helm) -> Result<Vec<ValueFile>> {
    let mut files = Vec::new();
    for written in &helm.value_files {
        if let Some((scheme, rest)) = written.split_once("://") {
            let has_login = rest.split('/').next().is_some_and(|host| host.contains('@'));
            if !matches!(scheme, "http" | "https") || has_login {
                return Err(RenderError::unsupported("a value file's URL with a login, or other than http(s),"));
            }
            files.push((ValueFile::Url(context.variables.expand(written)), false));
            continue;
        }
        let (snapshot, path) = locate(context, written)?;
        let before = files.len();
        match repo::file(snapshot, &path)? {
            Some(blob) => files.push((ValueFile::Git(blob), false)),
            None => files.extend(repo::matches(snapshot, &path)?.into_iter().map(|blob| (ValueFile::Git(blob), true))),
        }
        if files.len() == before && !helm.ignore_missing_value_files {
            return Err(RenderError::NotFound { what: "the value file", path });
        }
    }
    // A pattern adds a file only once, and never one that is listed by name.
    let identity = |file: &ValueFile| match file {
        ValueFile::Git(blob) => Some((blob.path.clone(), blob.id)),
        ValueFile::Url(_) => None,
    };
    let named = files.iter().filter(|(_, by_pattern)| !by_pattern);
    let mut seen: std::collections::HashSet<_> = named.map(|(file, _)| identity(file)).collect();
    files.retain(|(file, by_pattern)| !by_pattern || seen.insert(identity(file)));
    Ok(files.into_iter().map(|(file, _)| file).collect())
}

/// The snapshot and path of a file written from the chart, from the root (`/`), or from another source (`$ref/`).
fn locate<'a>(context: &Context<'a>, written: &str) -> Result<(&'a Snapshot, String)> {
    let variables = &context.variables;
    if let Some(after) = written.strip_prefix('$') {
        let (reference, rest) = after.split_once('/').unwrap_or((after, ""));
        if let Some(snapshot) = context.references.get(reference) {
            return Ok((snapshot, repo::from_folder_or_root("", &variables.expand(rest))?));
        }
        let (name, _) = split_name(after);
        if name != "$" && variables.get(name).is_none() {
            return Err(RenderError::invalid(written, format_args!("no source has `ref: {reference}`")));
        }
    }
    Ok((context.snapshot, repo::from_folder_or_root(&context.folder.path, &variables.expand(written))?))
}
