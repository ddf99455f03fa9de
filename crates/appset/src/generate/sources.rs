//! The parameters of each generator that holds no others.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};
use tiphys_object::{Fields, yaml};
use tiphys_spec::{
    ClusterDecisionGenerator, ClusterGenerator, Generator, GitGenerator, LabelSelector, ListGenerator, PluginGenerator,
    PullRequestGenerator, ScmProviderGenerator,
};
use tiphys_template::{branch_slug, normalize};

use super::{Run, check_requirements};
use crate::error::{Result, Within, invalid};
use crate::merge::{flatten, overlay};
use crate::{Answer, Cluster, Query};

type Values = BTreeMap<String, String>;

impl<'a> Run<'a> {
    pub(super) fn source(&mut self, generator: &Generator, earlier: Option<&Value>) -> Result<Vec<Value>> {
        let (found, values) = match generator {
            Generator { list: Some(list), .. } => return self.list(list, earlier),
            Generator { clusters: Some(clusters), .. } => return self.clusters(clusters, earlier),
            Generator { git: Some(git), .. } => (self.git(git)?, &git.values),
            Generator { scm_provider: Some(host), .. } => (self.repositories(host)?, &host.values),
            Generator { pull_request: Some(host), .. } => (self.pull_requests(host)?, &host.values),
            Generator { cluster_decision_resource: Some(it), .. } => (self.decisions(it)?, &it.values),
            Generator { plugin: Some(plugin), .. } => (self.plugin(plugin)?, &plugin.values),
            _ => return Ok(Vec::new()),
        };
        found.into_iter().map(|parameters| self.finish(parameters, values, earlier)).collect()
    }

    /// Gives the parameters the shape of the template mode, and adds `values`, which cannot use each other.
    fn finish(&self, parameters: Value, values: &Values, earlier: Option<&Value>) -> Result<Value> {
        if !parameters.is_object() {
            return Err(invalid("each set of parameters must be a map"));
        }
        let shaped = |nested: Value| if self.filler.is_go() { nested } else { flatten(&nested) };
        let mut parameters = shaped(parameters);
        if !values.is_empty() {
            let mut context = parameters.clone();
            earlier.iter().for_each(|earlier| overlay(&mut context, earlier));
            overlay(&mut parameters, &shaped(self.filler.with(&context).value(&json!({"values": values}))?));
        }
        Ok(parameters)
    }

    fn list(&self, list: &ListGenerator, earlier: Option<&Value>) -> Result<Vec<Value>> {
        let more = match earlier {
            _ if list.elements_yaml.is_empty() => Ok(Value::Null),
            Some(context) => self.filler.with(context).document(&list.elements_yaml),
            None => yaml::parse_one(&list.elements_yaml).map_err(Into::into),
        };
        let more = more.within("elementsYaml")?;
        if !more.is_array() && !more.is_null() {
            return Err(invalid("it must be a list; to print a parameter as one, use toJson").within("elementsYaml"));
        }
        list.elements.iter().chain(more.items(&[])).map(|it| self.finish(it.clone(), &Values::new(), None)).collect()
    }

    fn known_clusters(&mut self) -> Result<&'a [Cluster]> {
        Ok(if let Some(Answer::Clusters(known)) = self.ask(Query::Clusters, None)? { known } else { &[] })
    }

    fn clusters(&mut self, generator: &ClusterGenerator, earlier: Option<&Value>) -> Result<Vec<Value>> {
        let selector = &generator.selector;
        check_requirements(&selector.match_expressions).within("selector")?;
        let is_selected = |cluster: &&Cluster| match &cluster.metadata {
            Value::Null => *selector == LabelSelector::default(),
            metadata => selector.matches(&metadata["labels"]),
        };
        let mut found = Vec::new();
        for Cluster { name, server, project, metadata } in self.known_clusters()?.iter().filter(is_selected) {
            let mut own =
                json!({"name": name, "nameNormalized": normalize(name), "server": server, "project": project});
            for field in ["labels", "annotations"] {
                own.put(&["metadata", field], metadata[field].as_object().cloned().unwrap_or_default().into());
            }
            found.push(self.finish(own, &generator.values, earlier)?);
        }
        if generator.flat_list && !found.is_empty() {
            return Ok(vec![json!({"clusters": found})]);
        }
        Ok(found)
    }

    fn git(&mut self, git: &GitGenerator) -> Result<Vec<Value>> {
        let (paths, files) = match (&git.directories[..], &git.files[..]) {
            ([], []) => return Err(invalid("it needs directories or files")),
            ([], files) => (files.to_vec(), true),
            (directories, _) => (directories.to_vec(), false),
        };
        let query = Query::Git { url: git.repo_url.clone(), revision: git.revision.clone(), paths, files };
        let Some(Answer::Paths(paths)) = self.ask(query, git.requeue_after_seconds)? else { return Ok(Vec::new()) };
        let mut found = Vec::new();
        for (path, content) in paths {
            let read = yaml::decode(content).and_then(|text| yaml::parse_one(&text));
            let items = match read.map_err(|error| invalid(format!("{path}: {error}")))? {
                Value::Null => vec![json!({})],
                Value::Array(items) => items,
                one => vec![one],
            };
            let place = self.place(path, files, &git.path_param_prefix);
            for item in items {
                let Value::Object(mut parameters) = item else {
                    return Err(invalid(format!("{path} must hold a map or a list of maps")));
                };
                parameters.extend(place.as_object().cloned().unwrap_or_default());
                found.push(parameters.into());
            }
        }
        Ok(found)
    }

    fn place(&self, path: &str, is_file: bool, prefix: &str) -> Value {
        let (folder, file) = if is_file { path.rsplit_once('/').unwrap_or((".", path)) } else { (path, "") };
        let segments: Vec<_> = folder.split('/').collect();
        let base = segments.last().copied().unwrap_or_default();
        let mut fields = json!({"basename": base, "basenameNormalized": normalize(base)});
        if is_file {
            overlay(&mut fields, &json!({"filename": file, "filenameNormalized": normalize(file)}));
        }
        let prefixed = |place: Value| if prefix.is_empty() { place } else { json!({prefix: place}) };
        if self.filler.is_go() {
            overlay(&mut fields, &json!({"path": folder, "segments": segments}));
            return prefixed(json!({"path": fields}));
        }
        let mut place = flatten(&json!({"path": fields}));
        place["path"] = folder.into();
        segments.iter().enumerate().for_each(|(at, segment)| place[format!("path[{at}]")] = (*segment).into());
        flatten(&prefixed(place))
    }

    fn items(&mut self, query: Query, requeue_after_seconds: Option<i64>) -> Result<Vec<Value>> {
        let Some(Answer::Items(items)) = self.ask(query, requeue_after_seconds)? else { return Ok(Vec::new()) };
        let are_maps = items.iter().all(Value::is_object);
        if are_maps { Ok(items.clone()) } else { Err(invalid("the answer must be a list of maps")) }
    }

    fn repositories(&mut self, host: &ScmProviderGenerator) -> Result<Vec<Value>> {
        let asked = ScmProviderGenerator { values: Values::new(), template: Value::Null, ..host.clone() };
        let mut found = self.items(Query::Repositories(asked.into()), host.requeue_after_seconds)?;
        for it in &mut found {
            let labels: Vec<_> = it.items(&["labels"]).iter().filter_map(Value::as_str).collect();
            let derived = json!({
                "short_sha": short(it, "sha", 8),
                "short_sha_7": short(it, "sha", 7),
                "branchNormalized": normalize(it.text(&["branch"])),
                "labels": labels.join(","),
            });
            overlay(it, &derived);
        }
        Ok(found)
    }

    fn pull_requests(&mut self, host: &PullRequestGenerator) -> Result<Vec<Value>> {
        let asked = PullRequestGenerator { values: Values::new(), template: Value::Null, ..host.clone() };
        let mut found = self.items(Query::PullRequests(asked.into()), host.requeue_after_seconds)?;
        for it in &mut found {
            let derived = json!({
                "number": it["number"].to_string(),
                "branch_slug": branch_slug(it.text(&["branch"])),
                "target_branch_slug": branch_slug(it.text(&["target_branch"])),
                "head_short_sha": short(it, "head_sha", 8),
                "head_short_sha_7": short(it, "head_sha", 7),
            });
            overlay(it, &derived);
            if !self.filler.is_go() {
                it.pull(&["labels"]);
            }
        }
        Ok(found)
    }

    fn plugin(&mut self, plugin: &PluginGenerator) -> Result<Vec<Value>> {
        let parameters = &plugin.input.parameters;
        let query = Query::Plugin { config_map: plugin.config_map_ref.name.clone(), parameters: parameters.clone() };
        let mut found = self.items(query, plugin.requeue_after_seconds)?;
        found.iter_mut().for_each(|it| it["generator"] = json!({"input": {"parameters": parameters}}));
        Ok(found)
    }

    fn decisions(&mut self, generator: &ClusterDecisionGenerator) -> Result<Vec<Value>> {
        let ClusterDecisionGenerator { name, label_selector, config_map_ref, .. } = generator;
        if name.is_empty() == (*label_selector == LabelSelector::default()) {
            return Err(invalid("it needs either a name or a labelSelector"));
        }
        check_requirements(&label_selector.match_expressions).within("labelSelector")?;
        let clusters: HashMap<_, _> = self.known_clusters()?.iter().rev().map(|it| (it.name.as_str(), it)).collect();
        let answer = self.ask(Query::Decisions(config_map_ref.clone()), generator.requeue_after_seconds)?;
        let Some(Answer::Decisions { config, objects }) = answer else { return Ok(Vec::new()) };
        let setting = |key| config.get(key).map(|text| text.trim()).filter(|text| !text.is_empty());
        let match_key = setting("matchKey").ok_or_else(|| invalid(format!("{config_map_ref} has no matchKey")))?;
        let is_meant = |object: &&Value| {
            (name.is_empty() || object["metadata"]["name"] == *name)
                && label_selector.matches(&object["metadata"]["labels"])
        };
        let chosen: Vec<_> = objects.iter().filter(is_meant).collect();
        if chosen.is_empty() {
            return Err(invalid(format!("no object of the kind in {config_map_ref} has that name or those labels")));
        }
        let list_key = setting("statusListKey").unwrap_or("clusters");
        let entry = |decision: &Value| {
            let cluster = clusters.get(decision[match_key].as_str()?)?;
            let mut parameters = json!({"name": cluster.name, "server": cluster.server});
            overlay(&mut parameters, decision);
            Some(parameters)
        };
        Ok(chosen.iter().flat_map(|object| object["status"].items(&[list_key])).filter_map(entry).collect())
    }
}

fn short(item: &Value, key: &str, length: usize) -> String {
    item.text(&[key]).chars().take(length).collect()
}
