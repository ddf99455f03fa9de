//! What Git declares at each commit. Every object carries the serial number of the commit that last changed it.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_sandbox::Repo;

use super::rig::{HOME, TARGET};
use crate::harness::{config_map, deployment, marked, with, yaml};

/// The application with hooks.
pub const WAVES: &str = "waves";
/// How the names of its hooks begin. Only the first outlives a sync that succeeds.
pub const HOOKS: [&str; 3] = ["hook-migrate", "hook-fleeting", "hook-smoke"];
const ROOTS: [&str; 7] = ["plain", WAVES, "keeper", "left", "right", "kustomized", "parent"];
const MOVER: &str = "mover";

/// What commits may add, change and remove, each with the folder that it is in.
const PIECES: [(&str, &str); 16] = [
    ("web", "plain"),
    ("plain-0", "plain"),
    ("plain-1", "plain"),
    ("wave-0", WAVES),
    ("wave-1", WAVES),
    ("wave-2", WAVES),
    ("wave-3", WAVES),
    ("kept-0", "keeper"),
    ("kept-1", "keeper"),
    (MOVER, "left"),
    ("left-0", "left"),
    ("kustomized-0", "kustomized"),
    ("child-0", "parent"),
    ("child-1", "parent"),
    ("member-0", "members"),
    ("member-1", "members"),
];

/// A kind and a name.
pub type Key = (&'static str, String);

pub struct Declared {
    /// The application that tracks it, if any.
    pub owner: Option<&'static str>,
    /// Absent where no application's manifest holds it.
    pub serial: Option<usize>,
}

pub struct Model {
    url: String,
    /// By name, the folder and the serial.
    pieces: BTreeMap<&'static str, (&'static str, usize)>,
    /// By serial, each commit's id and objects.
    commits: Vec<(String, BTreeMap<Key, Declared>)>,
    /// The commit that everything last converged on.
    converged: usize,
}

pub fn is_kept(name: &str) -> bool {
    name.starts_with("kept-")
}

impl Model {
    pub fn new(url: String) -> Self {
        // So that no application is ever empty.
        let anchors = ROOTS.map(|root| (root, root)).into_iter().chain([("member", "members")]);
        let pieces = anchors.chain(PIECES).map(|(name, folder)| (name, (folder, 0))).collect();
        Self { url, pieces, commits: Vec::new(), converged: 0 }
    }

    /// Changes one piece for the next commit, and says how.
    pub fn change(&mut self, random: &mut Rng) -> String {
        let ((name, mut folder), serial) = (random.choice(PIECES).unwrap(), self.commits.len());
        let (before, is_drastic) = (self.pieces.remove(name), random.u8(..3) == 0);
        let verb = match before {
            Some((was_in, _)) if name == MOVER => {
                folder = if was_in == "left" { "right" } else { "left" };
                "move"
            }
            Some(_) if is_drastic => return format!("remove {name}"),
            Some(_) => "edit",
            None => "add",
        };
        self.pieces.insert(name, (folder, serial));
        format!("{verb} {name}")
    }

    /// Commits the pieces as they are, and gives the commit's serial.
    pub fn commit(&mut self, repo: &Repo) -> usize {
        let mut files =
            BTreeMap::from([("kustomized/kustomization.yaml".to_owned(), "resources: [all.yaml]".to_owned())]);
        let mut objects = BTreeMap::new();
        let mut declare =
            |kind, name: &str, owner, serial| objects.insert((kind, name.into()), Declared { owner, serial });
        let mut write = |folder: &str, manifest: Value| {
            *files.entry(format!("{folder}/all.yaml")).or_default() += &format!("---\n{manifest}\n");
        };
        for (&name, &(folder, serial)) in &self.pieces {
            let numbered = |mut manifest: Value| {
                manifest.put(&["metadata", "labels", "serial"], serial.to_string().into());
                manifest
            };
            let plain = numbered(config_map(name, &serial.to_string()));
            let (kind, owner, folder, manifest) = match name.split_once('-') {
                _ if folder == "members" => {
                    declare("Application", name, None, None);
                    ("ConfigMap", name, format!("members/{name}"), plain)
                }
                Some(("child", _)) => {
                    declare("Application", name, Some(folder), Some(serial));
                    write(folder, numbered(self.application(name, &format!("children/{name}"))));
                    ("ConfigMap", name, format!("children/{name}"), plain)
                }
                Some(("wave", wave)) => ("ConfigMap", folder, folder.into(), marked(plain, "sync-wave", wave)),
                _ if is_kept(name) => {
                    ("ConfigMap", folder, folder.into(), marked(plain, "sync-options", "Prune=false"))
                }
                _ if name == "web" => {
                    ("Deployment", folder, folder.into(), numbered(deployment(name, &format!("image: 'web:{serial}'"))))
                }
                _ => ("ConfigMap", folder, folder.into(), plain),
            };
            declare(kind, name, Some(owner), Some(serial));
            write(&folder, manifest);
        }
        hooks().into_iter().for_each(|hook| write(WAVES, hook));
        for root in ROOTS {
            declare("Application", root, None, None);
        }
        for folder in ["members", "children"] {
            let _ = std::fs::remove_dir_all(repo.dir().join(folder));
        }
        let id = repo.commit(&Vec::from_iter(files.iter().map(|(path, text)| (path.as_str(), text)))).unwrap();
        self.commits.push((id, objects));
        self.commits.len() - 1
    }

    /// What is created by hand: the Applications without a parent, and the set.
    pub fn roots(&self) -> Vec<Value> {
        let mut template = self.application("{{path.basename}}", "{{path}}");
        template["metadata"] = json!({"name": template["metadata"]["name"]});
        let set = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet",
            "metadata": {"name": "members", "namespace": HOME},
            "spec": {"template": {"metadata": template["metadata"], "spec": template["spec"]},
                "generators": [{"git": {"repoURL": self.url, "revision": "main", "directories": [{"path": "members/*"}]}}]}});
        ROOTS.iter().map(|root| self.application(root, root)).chain([set]).collect()
    }

    fn application(&self, name: &str, path: &str) -> Value {
        // The garbage collector, which a foreground deletion needs, takes up to 30 s to learn of Applications.
        let options = Vec::from_iter((name == "parent").then_some("PrunePropagationPolicy=background"));
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
            "metadata": {"name": name, "namespace": HOME, "finalizers": ["resources-finalizer.argocd.argoproj.io"]},
            "spec": {"project": "default", "source": {"repoURL": self.url, "path": path, "targetRevision": "main"},
                "destination": {"server": "https://kubernetes.default.svc", "namespace": TARGET},
                "syncPolicy": {"automated": {"prune": true, "selfHeal": true}, "syncOptions": options,
                    "retry": {"limit": 10, "backoff": {"duration": "250ms", "factor": 2}}}}})
    }

    pub fn head(&self) -> &BTreeMap<Key, Declared> {
        &self.commits[self.commits.len() - 1].1
    }

    pub fn head_id(&self) -> &str {
        &self.commits[self.commits.len() - 1].0
    }

    pub fn serial_of(&self, id: &str) -> Option<usize> {
        self.commits.iter().rposition(|(known, _)| known == id)
    }

    pub fn note_convergence(&mut self) {
        self.converged = self.commits.len() - 1;
    }

    /// Whether Git has dropped an object since it was applied at `serial`, in a commit that may still be at work.
    pub fn has_dropped(&self, key: &Key, serial: usize) -> bool {
        self.commits.iter().skip(self.converged.max(serial)).any(|(_, objects)| !objects.contains_key(key))
    }
}

fn hooks() -> [Value; 3] {
    let [migrate, fleeting, smoke] = HOOKS;
    let pod =
        yaml("{apiVersion: v1, kind: Pod, spec: {restartPolicy: Never, containers: [{name: main, image: task}]}}");
    let passing =
        |hook, phase| marked(marked(hook, "hook", phase), "hook-delete-policy", "BeforeHookCreation,HookSucceeded");
    [
        marked(with(pod.clone(), &format!("metadata: {{name: {migrate}}}")), "hook", "PreSync"),
        marked(passing(config_map(fleeting, "1"), "Sync"), "sync-wave", "1"),
        passing(with(pod, &format!("metadata: {{generateName: {smoke}-}}")), "PostSync"),
    ]
}
