//! A plugin's `plugin.yaml`.

use std::path::Path;

use serde::Deserialize;
use tiphys_object::yaml;

use crate::{Announcement, PluginError};

/// What a plugin is called, what it recognises and what it runs.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Config {
    kind: String,
    metadata: Metadata,
    pub(crate) spec: Spec,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Spec {
    version: String,
    pub init: Program,
    pub generate: Program,
    discover: Discover,
    pub preserve_file_mode: bool,
    provide_git_creds: bool,
    pub parameters: Parameters,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Parameters {
    #[serde(rename = "static")]
    pub fixed: Vec<Announcement>,
    /// Prints more of them, as JSON.
    pub dynamic: Program,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Program {
    pub command: Vec<String>,
    pub args: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Discover {
    file_name: String,
    find: Find,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Find {
    glob: String,
    #[serde(flatten)]
    program: Program,
}

/// How a plugin recognises a source.
pub(crate) enum Rule<'a> {
    /// Some path, from the source's folder, matches.
    Glob(String),
    /// The program prints something.
    Program(&'a Program),
}

impl Config {
    /// Reads `plugin.yaml` in `folder`.
    pub fn read(folder: &Path) -> Result<Self, PluginError> {
        let file = folder.join("plugin.yaml");
        let config = std::fs::read(&file).map_err(|error| error.to_string()).and_then(|bytes| Self::parse(&bytes));
        config.map_err(|cause| PluginError::Config { file: file.display().to_string(), cause })
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let value = yaml::decode(bytes).and_then(|text| yaml::parse_one(&text));
        let mut value = value.map_err(|error| error.to_string())?;
        tidy(&mut value);
        let config: Self = tiphys_spec::parse(&value).map_err(|error| error.to_string())?;
        let faults = [
            (config.kind != "ConfigManagementPlugin", "kind must be ConfigManagementPlugin"),
            (config.metadata.name.is_empty(), "metadata.name is missing"),
            (config.name().contains('/'), "metadata.name and spec.version cannot hold a slash"),
            (config.spec.generate.command.is_empty(), "spec.generate.command is missing"),
        ];
        faults.into_iter().find(|(is_so, _)| *is_so).map_or(Ok(config), |(_, fault)| Err(fault.to_owned()))
    }

    /// The name by which an Application asks for the plugin.
    pub fn name(&self) -> String {
        let (name, version) = (&self.metadata.name, &self.spec.version);
        if version.is_empty() { name.clone() } else { format!("{name}-{version}") }
    }

    pub(crate) fn wants_git_login(&self) -> bool {
        self.spec.provide_git_creds
    }

    pub(crate) fn rule(&self) -> Option<Rule<'_>> {
        let Discover { file_name, find } = &self.spec.discover;
        if !file_name.is_empty() {
            Some(Rule::Glob(file_name.replace("**", "*")))
        } else if !find.glob.is_empty() {
            Some(Rule::Glob(find.glob.clone()))
        } else {
            (!find.program.command.is_empty()).then_some(Rule::Program(&find.program))
        }
    }
}

/// People write `version: 1` and `command: [true]` and mean text, and leave a field empty and mean none.
pub(crate) fn tidy(value: &mut serde_json::Value) {
    use serde_json::Value;
    match value {
        Value::Object(map) => {
            map.retain(|_, field| !field.is_null());
            let is_switch = |name: &str| matches!(name, "preserveFileMode" | "provideGitCreds" | "required");
            map.iter_mut().filter(|(name, _)| !is_switch(name)).for_each(|(_, field)| tidy(field));
        }
        Value::Array(items) => items.iter_mut().for_each(tidy),
        Value::Number(number) => *value = number.as_f64().unwrap_or_default().to_string().into(),
        Value::Bool(flag) => *value = flag.to_string().into(),
        Value::Null | Value::String(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use super::Config;

    const CONFIG: &str = "kind: ConfigManagementPlugin
metadata: {name: cue}
spec:
  version: 2
  init:
  generate: {command: [true], args: [1]}
";

    #[test]
    fn a_version_is_part_of_the_name_and_scalars_are_text() {
        let config = Config::parse(format!("\u{feff}{}", CONFIG.replace('\n', "\r\n")).as_bytes()).unwrap();
        assert_eq!((&*config.name(), &*config.spec.generate.command[0]), ("cue-2", "true"));
        assert!(config.rule().is_none() && !config.wants_git_login());
        let config = Config::parse(format!("{CONFIG}  provideGitCreds: true").as_bytes()).unwrap();
        assert!(config.wants_git_login());
    }

    #[test]
    fn a_fault_names_its_field() {
        for (from, to, named) in [
            ("ConfigManagementPlugin", "ConfigMap", "kind"),
            ("name: cue", "", "metadata.name"),
            ("cue", "a/b", "slash"),
            ("[true]", "[]", "spec.generate.command"),
            ("[true]", "sh", "spec.generate.command"),
            ("init:", "init: a: b", "line 5"),
        ] {
            let error = Config::parse(CONFIG.replace(from, to).as_bytes()).unwrap_err();
            assert!(error.contains(named), "{error}");
        }
    }
}
