//! The Applications and ApplicationSets that are written out in a repository's files.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use tiphys_object::{Fields, yaml};
use tiphys_source::{Kind, ObjectId, Snapshot};
use tiphys_spec::names;

use super::report::{Gap, Weight};
use crate::render::application::{self, Application};

/// Larger files are data.
const MOST_BYTES: u64 = 16 << 20;

/// It is a root, unless another application turns out to manage it.
#[derive(Clone)]
pub struct Candidate {
    pub file: Rc<str>,
    /// None for a file outside the repository.
    pub blob: Option<ObjectId>,
    pub application: Rc<Application>,
}

/// What one file holds.
#[derive(Default)]
pub struct File {
    whole: Vec<Candidate>,
    /// Those that could not be created as they are, such as Kustomize's patches.
    partial: Vec<Application>,
    error: Option<String>,
    /// It has a line like `kind: Application`.
    is_meant: bool,
    is_template: bool,
}

pub type Files = BTreeMap<Rc<str>, Rc<File>>;

pub struct Finder {
    /// The files and folders of the repository that are searched.
    within: Vec<PathBuf>,
    /// Files from elsewhere, which are the same before and after.
    outside: Files,
    read: HashMap<(Rc<str>, ObjectId), Option<Rc<File>>>,
}

impl Finder {
    pub fn new(top: &Path, roots: &[PathBuf]) -> Result<Self> {
        let within = Vec::from_iter(roots.is_empty().then(PathBuf::new));
        let mut finder = Self { within, outside: Files::new(), read: HashMap::new() };
        for root in roots {
            // What does not exist from here is from the repository's root, and may exist on one side only.
            let full = root.canonicalize().unwrap_or_else(|_| top.join(root));
            if let Some(inner) = full.strip_prefix(top).ok().filter(|_| root != Path::new("-")) {
                finder.within.push(inner.to_owned());
                continue;
            }
            let (name, bytes) = crate::input::read(root)?;
            let (found, file) = (crate::render::applications(&name, &bytes)?, Rc::<str>::from(name));
            let whole =
                found.into_iter().map(|it| Candidate { file: file.clone(), blob: None, application: it.into() });
            finder.outside.insert(file.clone(), File { whole: whole.collect(), ..File::default() }.into());
        }
        Ok(finder)
    }

    pub fn search(&mut self, snapshot: &Snapshot) -> Result<Files> {
        let (mut files, mut folders) = (self.outside.clone(), vec![String::new()]);
        while let Some(folder) = folders.pop() {
            let Some(found) = snapshot.find(&folder)? else { continue };
            let entries = snapshot.list(&found)?;
            let is_chart = entries.iter().any(|entry| entry.name == "Chart.yaml");
            for entry in entries.iter().filter(|entry| !(is_chart && matches!(&*entry.name, "templates" | "charts"))) {
                let path = if folder.is_empty() { entry.name.to_string() } else { format!("{folder}/{}", entry.name) };
                let is_within = self.within.iter().any(|root| Path::new(&path).starts_with(root));
                let is_text = matches!(path.rsplit_once('.'), Some((_, "yaml" | "yml" | "json")));
                if entry.kind == Kind::Folder && (is_within || self.within.iter().any(|it| it.starts_with(&path))) {
                    folders.push(path);
                } else if entry.kind == Kind::File && is_within && is_text {
                    let path = Rc::<str>::from(path);
                    let read = || File::read(&path, entry.id, &snapshot.read(entry.id, &path, MOST_BYTES).ok()?);
                    let file = self.read.entry((path.clone(), entry.id)).or_insert_with(|| read().map(Rc::new));
                    files.extend(file.clone().map(|file| (path, file)));
                }
            }
        }
        Ok(files)
    }
}

impl File {
    fn read(path: &Rc<str>, blob: ObjectId, bytes: &[u8]) -> Option<Self> {
        let text = yaml::decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes));
        if !text.contains("Application") && !text.contains(names::API_VERSION) {
            return None;
        }
        let says_kind = |line: &str| {
            line.trim_start_matches(['"', '\'']).starts_with("kind") && line.to_lowercase().contains("application")
        };
        let mut file =
            Self { is_meant: text.lines().any(says_kind), is_template: text.contains("{{"), ..Self::default() };
        match application::read(path, bytes) {
            Ok(found) => {
                let whole: Vec<_>;
                (whole, file.partial) = found.into_iter().partition(is_whole);
                let candidate =
                    |it: Application| Candidate { file: path.clone(), blob: Some(blob), application: it.into() };
                file.whole = whole.into_iter().map(candidate).collect();
            }
            Err(error) => file.error = Some(format!("{error:#}")),
        }
        Some(file)
    }

    /// Why it cannot stand for what it was `before`.
    fn fault(&self, before: &[Candidate]) -> Option<String> {
        let maimed = self.partial.iter().find(|it| before.iter().any(|old| old.application.key == it.key));
        let lacking = |it: &Application| if it.is_set() { "generators or template" } else { "repoURL or destination" };
        self.error.clone().or(maimed.map(|it| format!("{}: {} has no {}", it.place, it.name(), lacking(it))))
    }
}

fn is_whole(it: &Application) -> bool {
    if it.is_set() {
        let set = it.manifest();
        return !set.at(&["spec", "generators"]).is_null() && !set.at(&["spec", "template"]).is_null();
    }
    let (sources, to) = (it.spec.sources(), &it.spec.destination);
    sources.iter().any(|source| !source.repo_url.is_empty()) && !(to.server.is_empty() && to.name.is_empty())
}

/// The candidates before and after, and the files that cannot be read. One that breaks keeps what it had.
pub fn settle(old: Files, new: Files) -> (Vec<Candidate>, Vec<Candidate>, Vec<Gap>) {
    let (mut after, mut gaps) = (Vec::new(), Vec::new());
    for (path, file) in &new {
        let before = old.get(path).map_or(&[][..], |file| &file.whole);
        let Some(reason) = file.fault(before) else {
            after.extend_from_slice(&file.whole);
            continue;
        };
        after.extend_from_slice(before);
        let was_broken = old.get(path).is_some_and(|file| file.error.is_some());
        let is_new_fault = !before.is_empty() || (file.is_meant && !file.is_template && !was_broken);
        let weight = if is_new_fault { Weight::Error } else { Weight::Note };
        gaps.extend((is_new_fault || file.is_meant).then(|| Gap { of: path.to_string(), reason, weight }));
    }
    (old.values().flat_map(|file| file.whole.clone()).collect(), after, gaps)
}
