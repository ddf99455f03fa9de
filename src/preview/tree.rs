//! Which applications there are at one commit, and which of them nobody manages.
//!
//! Only an application whose files name the API group of Applications is rendered for this.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use anyhow::{Context, Result};
use futures::{StreamExt, stream};
use serde_json::Value;
use tiphys_object::{Digest, ObjectKey};
use tiphys_plan::Desired;
use tiphys_render::Inputs;
use tiphys_source::ObjectId;
use tiphys_spec::names;

use super::AT_ONCE;
use super::roots::Candidate;
use crate::render::application::{Application, check_size, collect};
use crate::render::sets;
use crate::render::sources::Sources;
use crate::render::workshop::Workshop;

/// The repository at one commit.
pub struct Side<'a> {
    pub workshop: &'a Workshop,
    pub sources: Sources,
    known: RefCell<HashMap<Digest, Rc<Result<Contents>>>>,
}

/// What is known of an application before it is compared.
#[derive(Default)]
pub struct Contents {
    /// None for a set, and where the repository cannot matter.
    pub inputs: Option<Inputs>,
    pub children: Vec<Rc<Application>>,
    pub generated: Option<tiphys_appset::Rendered>,
    /// The files from which its children may come.
    files: Vec<ObjectId>,
}

impl<'a> Side<'a> {
    pub fn new(workshop: &'a Workshop, sources: Sources) -> Self {
        Self { workshop, sources, known: RefCell::default() }
    }

    /// Whether a commit to the branch may change what it renders.
    pub fn follows(&self, it: &Application) -> bool {
        let named = it.named_sources();
        named.is_empty() || named.iter().any(|source| self.sources.follows(source))
    }

    pub async fn contents(&self, it: &Application) -> Rc<Result<Contents>> {
        if let Some(known) = self.known.borrow().get(&it.digest) {
            return known.clone();
        }
        let contents = Rc::new(self.load(it).await);
        self.known.borrow_mut().insert(it.digest, contents.clone());
        contents
    }

    async fn load(&self, it: &Application) -> Result<Contents> {
        if it.is_set() {
            let generated = self.workshop.expand(it, &self.sources).await?;
            let children = nested(sets::manifests(&it.manifest(), &generated), it)?;
            return Ok(Contents { children, generated: Some(generated), ..Contents::default() });
        }
        // A published chart leads back here only if its values do, so most need not be fetched.
        let sources = it.spec.sources();
        let leads_back = |source: &tiphys_spec::Source| {
            source.chart.is_empty() || self.sources.is_named_in(&serde_json::json!(source.helm).to_string())
        };
        if !sources.is_empty() && !sources.iter().any(leads_back) {
            return Ok(Contents::default());
        }
        let survey = self.workshop.survey(it, &self.sources).await?;
        let children = match survey.may_nest {
            true => children_of(&self.workshop.render(it, &self.sources, false).await?.0, it)?,
            false => Vec::new(),
        };
        Ok(Contents { inputs: Some(survey.inputs), children, generated: None, files: survey.nesting_files })
    }

    /// The children that [`Self::contents`] has found.
    fn children(&self, it: &Application) -> Vec<Rc<Application>> {
        let known = self.known.borrow();
        known.get(&it.digest).and_then(|it| it.as_ref().as_ref().ok()).map_or(Vec::new(), |it| it.children.clone())
    }

    /// `root` and all below it, each once.
    fn below(&self, root: &Rc<Application>) -> BTreeMap<ObjectKey, Rc<Application>> {
        let (mut found, mut level) = (BTreeMap::new(), vec![root.clone()]);
        while !level.is_empty() {
            level.retain(|it| !found.contains_key(&it.key) && found.insert(it.key.clone(), it.clone()).is_none());
            level = level.iter().flat_map(|it| self.children(it)).collect();
        }
        found
    }
}

/// The Applications and sets among what `parent` declares.
pub fn children_of(desired: &Desired, parent: &Application) -> Result<Vec<Rc<Application>>> {
    let ours = desired.targets.iter().filter(|it| it.key.kind.group == names::GROUP && it.is_resource());
    nested(ours.map(|target| target.body.unpack()), parent)
}

fn nested(objects: impl IntoIterator<Item = Value>, parent: &Application) -> Result<Vec<Rc<Application>>> {
    let mut found = Vec::new();
    for object in objects {
        collect(&object, parent.name(), &mut found).with_context(|| ObjectKey::of(&object).to_string())?;
    }
    Ok(found.into_iter().map(Rc::new).collect())
}

/// The file of a root. One repository may serve several installations, whose applications share names.
pub type Realm = Rc<str>;

#[derive(Default)]
pub struct Tree {
    pub roots: Vec<Candidate>,
    nodes: BTreeMap<ObjectKey, BTreeMap<Realm, Rc<Application>>>,
    /// The files whose Applications all come out of other applications.
    managed: BTreeSet<Rc<str>>,
}

impl Tree {
    pub async fn grow(side: &Side<'_>, candidates: &[Candidate]) -> Result<Self> {
        let makers = Makers::find(side, candidates).await?;
        let (free, made): (Vec<_>, Vec<_>) = candidates.iter().partition(|it| makers.of(it).next().is_none());
        let mut tree = Self::default();
        free.into_iter().for_each(|root| tree.plant(side, root));
        // What is left is below a root, or in a cycle. A cycle is entered where the most can be reached.
        let is_loose = |tree: &Self, it: &Candidate| !makers.of(it).any(|maker| tree.nodes.contains_key(maker));
        let mut loose = Vec::from_iter(made.iter().filter(|it| is_loose(&tree, it)));
        loose.sort_by_cached_key(|it| Reverse(side.below(&it.application).len()));
        for candidate in loose {
            if is_loose(&tree, candidate) {
                tree.plant(side, candidate);
            }
        }
        tree.managed = made.iter().map(|it| it.file.clone()).collect();
        tree.roots.iter().for_each(|root| _ = tree.managed.remove(&root.file));
        Ok(tree)
    }

    fn plant(&mut self, side: &Side, root: &Candidate) {
        for (key, application) in side.below(&root.application) {
            self.nodes.entry(key).or_default().entry(root.file.clone()).or_insert(application);
        }
        self.roots.push(root.clone());
    }

    pub fn manages(&self, file: &str) -> bool {
        self.managed.contains(file)
    }

    pub fn all(&self) -> impl Iterator<Item = (&Realm, &Rc<Application>)> {
        self.nodes.values().flatten()
    }

    /// What is here of an application that the `other` tree has in `realm`. It may have moved to another root.
    pub fn counterpart(&self, other: &Self, realm: &Realm, key: &ObjectKey) -> Option<&Rc<Application>> {
        let here = self.nodes.get(key)?;
        let is_vacated = |realm: &Realm| other.nodes.get(key).is_none_or(|there| !there.contains_key(realm));
        here.get(realm).or_else(|| Some(here.iter().find(|(realm, _)| is_vacated(realm))?.1))
    }
}

/// Which applications make others, by the files that they read and by what comes out.
#[derive(Default)]
struct Makers {
    by_file: HashMap<ObjectId, Vec<ObjectKey>>,
    by_child: HashMap<Digest, Vec<ObjectKey>>,
}

impl Makers {
    /// Loads the candidates and everything below them.
    async fn find(side: &Side<'_>, candidates: &[Candidate]) -> Result<Self> {
        let (mut makers, mut seen) = (Self::default(), HashSet::new());
        let mut level = Vec::from_iter(candidates.iter().map(|it| it.application.clone()));
        for depth in 1.. {
            level.retain(|it| seen.insert(it.digest));
            let Some(first) = level.first() else { break };
            check_size(depth, seen.len()).with_context(|| first.name().to_owned())?;
            let loaded: Vec<_> = stream::iter(&level).map(|it| side.contents(it)).buffered(AT_ONCE).collect().await;
            let mut next = Vec::new();
            for (parent, contents) in level.iter().zip(&loaded) {
                let Some(contents) = contents.as_ref().as_ref().ok().filter(|it| !it.children.is_empty()) else {
                    continue;
                };
                contents
                    .files
                    .iter()
                    .for_each(|file| makers.by_file.entry(*file).or_default().push(parent.key.clone()));
                for child in &contents.children {
                    makers.by_child.entry(Self::identity(child)).or_default().push(parent.key.clone());
                }
                next.extend_from_slice(&contents.children);
            }
            level = next;
        }
        Ok(makers)
    }

    fn identity(it: &Application) -> Digest {
        Digest::of(&(&it.key, &it.spec.destination))
    }

    /// Kustomize may rename what it reads, so reading a candidate's file is enough to be its maker.
    fn of<'a>(&'a self, candidate: &'a Candidate) -> impl Iterator<Item = &'a ObjectKey> {
        let readers = candidate.blob.and_then(|blob| self.by_file.get(&blob));
        let makers = readers.into_iter().chain(self.by_child.get(&Self::identity(&candidate.application)));
        makers.flatten().filter(|maker| **maker != candidate.application.key)
    }
}
