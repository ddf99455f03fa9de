//! The complete description of one source's render.
//!
//! Running a job uses nothing but the job, so its hash is an exact cache key. A file that was looked for and not found
//! is in the key by its absence.

use std::collections::BTreeMap;
use std::sync::Arc;

use tiphys_plugin::Sidecar;
use tiphys_spec::SourceType;

use crate::Inputs;
use crate::plugin::Subject;
use crate::repo::Blob;
use crate::tool::Tool;

/// The folder, in a tool's working directory, that stands for the repository's root.
pub const REPO: &str = "_repo_";

#[derive(Hash)]
pub enum Job {
    /// Files to read as manifests, each under its path, and the evaluation of the Jsonnet beside them.
    Directory { folder: String, files: Vec<(String, Blob)>, jsonnet: Option<Box<Run>> },
    /// A program to run.
    Run(Box<Run>),
    /// A plugin to call.
    Plugin(Sidecar, Arc<Subject>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Helm,
    Kustomize,
    Jsonnet,
}

#[derive(Hash)]
pub struct Run {
    pub kind: Kind,
    /// The chart's folder, or the kustomization's file.
    pub origin: String,
    pub tool: Tool,
    /// The Helm that Kustomize may call.
    pub helm: Option<Tool>,
    /// The working directory.
    pub files: BTreeMap<String, Content>,
    pub arguments: Vec<String>,
    /// What stands for anything that the tool fetches itself.
    pub opaque: Option<Inputs>,
    pub may_vary: bool,
    /// The files among them of which every word may be secret.
    pub secret_files: Vec<Blob>,
    /// The plain manifests among the files, where the cause of a failure is looked for first.
    pub manifests: Vec<Blob>,
    /// Files whose names in the working directory would mean nothing to the user, and what to call them.
    pub aliases: Vec<(String, String)>,
}

#[derive(Hash)]
pub enum Content {
    /// Copied byte for byte.
    Data(Blob),
    /// Copied as UTF-8, whatever it was saved as.
    Text(Blob),
    Written(String),
    /// A symbolic link with this relative target.
    Link(String),
    Folder,
    /// A gzipped tar of these files.
    Archive(Vec<(String, Content)>),
}

impl Content {
    /// `value` for a tool that reads YAML, which refuses or folds some characters that JSON leaves bare.
    pub fn of_value(value: &serde_json::Value) -> Self {
        let mut text = String::new();
        for letter in value.to_string().chars() {
            match letter {
                '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                    text += &format!("\\u{:04x}", u32::from(letter));
                }
                _ => text.push(letter),
            }
        }
        Self::Written(text)
    }
}

impl Run {
    pub fn new(kind: Kind, origin: &str, tool: Tool) -> Self {
        Self {
            kind,
            origin: origin.to_owned(),
            tool,
            helm: None,
            files: BTreeMap::new(),
            arguments: Vec::new(),
            opaque: None,
            may_vary: false,
            secret_files: Vec::new(),
            manifests: Vec::new(),
            aliases: Vec::new(),
        }
    }

    fn contents(&self) -> impl Iterator<Item = &Content> {
        self.files.values().flat_map(|content| match content {
            Content::Archive(files) => files.iter().map(|(_, content)| content).collect(),
            _ => vec![content],
        })
    }

    /// The files that it takes from snapshots.
    pub fn blobs(&self) -> impl Iterator<Item = &Blob> {
        self.contents().filter_map(|content| match content {
            Content::Data(blob) | Content::Text(blob) => Some(blob),
            _ => None,
        })
    }

    /// The texts that are written for it.
    pub fn written(&self) -> impl Iterator<Item = &str> {
        self.contents().filter_map(|content| if let Content::Written(text) = content { Some(&**text) } else { None })
    }
}

impl Job {
    pub fn nothing() -> Self {
        Self::Directory { folder: String::new(), files: Vec::new(), jsonnet: None }
    }

    pub fn source_type(&self) -> SourceType {
        match self {
            Self::Directory { .. } => SourceType::Directory,
            Self::Run(run) if run.kind == Kind::Helm => SourceType::Helm,
            Self::Run(_) => SourceType::Kustomize,
            Self::Plugin(..) => SourceType::Plugin,
        }
    }

    pub fn run(&self) -> Option<&Run> {
        match self {
            Self::Directory { jsonnet, .. } => jsonnet.as_deref(),
            Self::Run(run) => Some(run),
            Self::Plugin(..) => None,
        }
    }

    pub fn tools(&self) -> Vec<Tool> {
        self.run().into_iter().flat_map(|run| [&run.tool].into_iter().chain(&run.helm)).cloned().collect()
    }

    /// Whether its result may hold a generated password. That errs on the side of yes, unlike [`Self::may_vary`].
    pub fn is_private(&self) -> bool {
        self.may_vary() || self.run().is_some_and(|run| run.kind == Kind::Helm || run.helm.is_some())
    }

    pub fn may_vary(&self) -> bool {
        matches!(self, Self::Plugin(..)) || self.run().is_some_and(|run| run.may_vary)
    }
}

/// Where a path of the repository is in the working directory.
pub fn copied(path: &str) -> String {
    format!("{REPO}/{path}")
}
