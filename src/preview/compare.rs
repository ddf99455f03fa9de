//! Follows a merge from the roots down: each application's plan decides what becomes of its children.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use anyhow::{Context, Error, Result};
use futures::{StreamExt, stream};
use tiphys_object::{Name, ObjectKey};
use tiphys_plan::{Desired, Observed, Outline, Verb};
use tiphys_render::RenderError;

use super::report::{Change, Fate, Gap, Preview, Weight};
use super::tree::{Realm, Side, Tree, children_of};
use super::{AT_ONCE, members, objects};
use crate::render::application::{Application, check_size};
use crate::render::sets;
use crate::render::sources::Unknowable;

pub struct Comparison<'a> {
    pub base: &'a Side<'a>,
    pub head: &'a Side<'a>,
    pub old: &'a Tree,
    pub new: &'a Tree,
}

/// One application to look at.
struct Visit {
    realm: Realm,
    before: Option<Rc<Application>>,
    /// As it is after the merge, or when it is deleted.
    after: Rc<Application>,
    /// `Changed` stands for staying as Git declares it, changed or not.
    fate: Fate,
    remarks: Vec<String>,
    parent: Option<ObjectKey>,
}

/// What a visit has found.
#[derive(Default)]
struct Findings {
    outline: Outline,
    /// These are shown only if something else is.
    remarks: Vec<String>,
    gap: Option<(Weight, String)>,
    next: Vec<Visit>,
}

/// Which application declares an object after the merge, by cluster, among those that change.
type Declared = HashMap<(String, ObjectKey), Name>;

fn cluster_of(it: &Application) -> String {
    match (&*it.spec.destination.server, &*it.spec.destination.name) {
        ("", "in-cluster") => tiphys_spec::ClusterSpec::local().server.to_string(),
        ("", name) => name.to_owned(),
        (server, _) => server.trim_end_matches('/').to_owned(),
    }
}

impl Comparison<'_> {
    pub async fn fill(&self, preview: &mut Preview) -> Result<()> {
        let (declared, mut level, mut seen) = (self.declared().await, self.roots(), HashSet::new());
        for depth in 1.. {
            level.retain(|it| seen.insert((it.realm.clone(), it.after.key.clone(), it.fate == Fate::Removed)));
            let Some(first) = level.first() else { break };
            check_size(depth, 0).with_context(|| first.after.name().to_owned())?;
            let visits = stream::iter(level).map(async |visit| (self.visit(&visit, &declared).await, visit));
            let found: Vec<_> = visits.buffered(AT_ONCE).collect().await;
            level = found.into_iter().flat_map(|(findings, visit)| record(visit, findings, preview)).collect();
        }
        Ok(())
    }

    fn roots(&self) -> Vec<Visit> {
        let visit = |realm: &Realm, before: Option<&Rc<Application>>, after: &Rc<Application>, fate, remarks| Visit {
            realm: realm.clone(),
            before: before.cloned(),
            after: after.clone(),
            fate,
            remarks,
            parent: None,
        };
        let present = self.new.roots.iter().map(|root| {
            let before = self.old.counterpart(self.new, &root.file, &root.application.key);
            let fate = if before.is_some() { Fate::Changed } else { Fate::Added };
            visit(&root.file, before, &root.application, fate, Vec::new())
        });
        let gone =
            self.old.roots.iter().filter(|it| self.new.counterpart(self.old, &it.file, &it.application.key).is_none());
        let gone = gone.map(|root| {
            let remark =
                format!("nothing here manages {}, so this happens once it is deleted from the cluster", root.file);
            visit(&root.file, Some(&root.application), &root.application, Fate::Removed, vec![remark])
        });
        present.chain(gone).collect()
    }

    async fn is_unchanged(&self, before: Option<&Rc<Application>>, after: &Application) -> bool {
        let Some(before) = before.filter(|before| before.digest == after.digest) else { return false };
        let (old, new) = (self.base.contents(before).await, self.head.contents(after).await);
        matches!((&*old, &*new), (Ok(old), Ok(new)) if old.inputs == new.inputs)
    }

    async fn declared(&self) -> Declared {
        let of_one = async |(realm, it): (&Realm, &Rc<Application>)| {
            let is_usable = !it.is_set() && self.head.contents(it).await.is_ok();
            if !is_usable || self.is_unchanged(self.old.counterpart(self.new, realm, &it.key), it).await {
                return Vec::new();
            }
            let (desired, _) = self.head.workshop.render(it, &self.head.sources, false).await.unwrap_or_default();
            desired.targets.iter().map(|target| ((cluster_of(it), target.key.clone()), it.key.name.clone())).collect()
        };
        stream::iter(self.new.all()).map(of_one).buffered(AT_ONCE).concat().await.into_iter().collect()
    }

    async fn visit(&self, visit: &Visit, declared: &Declared) -> Findings {
        let mut found = Findings::default();
        let outcome = match (&visit.before, visit.fate) {
            _ if visit.after.is_set() => self.set(visit, &mut found).await,
            (Some(before), Fate::Removed) => self.deletion(visit, before, declared, &mut found).await,
            _ => self.sync(visit, declared, &mut found).await,
        };
        if let Err(gap) = outcome {
            // Nothing is known of its plan, so its children stay as they are.
            let children = self.children_before(visit).await;
            found.next = children.iter().map(|child| visit.child(Some(child), child, Fate::Changed, None)).collect();
            found.gap = Some(gap);
        }
        found
    }

    async fn children_before(&self, visit: &Visit) -> Vec<Rc<Application>> {
        let Some(before) = &visit.before else { return Vec::new() };
        self.base.contents(before).await.as_ref().as_ref().map_or(Vec::new(), |it| it.children.clone())
    }

    /// How much it matters that `error` keeps an application from being previewed.
    async fn weigh(&self, visit: &Visit, error: &Error) -> (Weight, String) {
        let reason = format!("{error:#}");
        let untouched =
            visit.before.as_ref().filter(|it| it.digest == visit.after.digest && visit.fate != Fate::Removed);
        let failed_alike = match untouched {
            Some(before) => {
                self.base.contents(before).await.as_ref().as_ref().is_err_and(|it| format!("{it:#}") == reason)
            }
            None => false,
        };
        let weight = match error.downcast_ref::<RenderError>() {
            Some(RenderError::ToolMissing { .. }) => Weight::Error,
            _ if error.is::<Unknowable>() && untouched.is_some() && !self.head.follows(&visit.after) => Weight::Note,
            _ if error.is::<Unknowable>() || visit.fate == Fate::Removed => Weight::Unknown,
            _ if visit.fate == Fate::Kept => {
                return (Weight::Note, format!("it stays, and fails from now on: {reason}"));
            }
            _ if failed_alike => return (Weight::Note, format!("it fails at the base too: {reason}")),
            _ => Weight::Error,
        };
        (weight, reason)
    }

    async fn checked<T>(&self, visit: &Visit, outcome: Result<T, impl std::borrow::Borrow<Error>>) -> Checked<T> {
        match outcome {
            Ok(value) => Ok(value),
            Err(error) => Err(self.weigh(visit, error.borrow()).await),
        }
    }

    async fn set(&self, visit: &Visit, found: &mut Findings) -> Checked<()> {
        let is_removed = visit.fate == Fate::Removed;
        let contents = if is_removed { self.base } else { self.head }.contents(&visit.after).await;
        let generated =
            self.checked(visit, contents.as_ref().as_ref()).await?.generated.as_ref().filter(|_| !is_removed);
        found.remarks.extend(generated.into_iter().flat_map(sets::warnings));
        let before = self.children_before(visit).await;
        let fates = self.checked(visit, members::fates(&visit.after, generated, &before, self.head.workshop)).await?;
        let before = BTreeMap::from_iter(before.iter().map(|it| (&it.key, it)));
        for members::Fate { application, is_deleted, withheld, is_wanted } in fates {
            let was = before.get(&application.key).copied();
            found.next.extend(match (is_deleted, is_wanted) {
                (false, true) => Some(self.declared_child(visit, was, &application, withheld)),
                _ => self.dropped_child(visit, was, &application, is_deleted, withheld),
            });
        }
        Ok(())
    }

    async fn sync(&self, visit: &Visit, declared: &Declared, found: &mut Findings) -> Checked<()> {
        let (Side { workshop, sources, .. }, after) = (self.head, &visit.after);
        let contents = self.head.contents(after).await;
        let contents = self.checked(visit, contents.as_ref().as_ref()).await?;
        if self.is_unchanged(visit.before.as_ref(), after).await {
            found.next = contents.children.iter().map(|it| visit.child(Some(it), it, Fate::Changed, None)).collect();
            return Ok(());
        }
        let (mut desired, may_vary) = self.checked(visit, workshop.render(after, sources, false).await).await?;
        let was = match &visit.before {
            Some(before) if cluster_of(before) != cluster_of(after) => {
                found.remarks.push(format!("its objects in {} are left behind", cluster_of(before)));
                Desired::default()
            }
            Some(before) => match workshop.render(before, &self.base.sources, false).await {
                Ok((was, _)) => was,
                Err(error) if error.is::<Unknowable>() => return Err((Weight::Unknown, format!("{error:#}"))),
                Err(error) => {
                    found.remarks.push(format!("every object counts as new, since the base fails: {error:#}"));
                    Desired::default()
                }
            },
            None => Desired::default(),
        };
        let observed = self.cluster(after, &was, declared);
        let mut twin = None;
        if may_vary && !was.targets.is_empty() {
            let (second, _) = self.checked(visit, workshop.render(after, sources, true).await).await?;
            if second.targets.iter().map(|it| it.digest).ne(desired.targets.iter().map(|it| it.digest)) {
                found.remarks.push("its chart makes up values, and the fields that hold them are not compared".into());
            }
            desired = desired.keeping_random_values(&second, &observed, after.name());
            twin = Some(second);
        }
        let children = self.checked(visit, children_of(&desired, after)).await?;
        let (outline, remarks) = objects::sync(after, &desired, &observed, workshop);
        found.outline = outline;
        objects::narrow(&mut found.outline.steps, &was, &desired, twin.as_ref());
        found.remarks.extend(remarks.into_iter().filter(|_| !found.outline.steps.is_empty()));
        found.remarks.extend(desired.notices.iter().map(|notice| notice.message.clone()));

        let former = children_of(&was, after).unwrap_or_default();
        let mut former = BTreeMap::from_iter(former.iter().map(|it| (&it.key, it)));
        found.next.extend(children.iter().map(|it| self.declared_child(visit, former.remove(&it.key), it, None)));
        self.let_go(visit, former.into_values(), found);
        Ok(())
    }

    async fn deletion(
        &self,
        visit: &Visit,
        before: &Application,
        declared: &Declared,
        found: &mut Findings,
    ) -> Checked<()> {
        let Side { workshop, sources, .. } = self.base;
        let (was, _) = self.checked(visit, workshop.render(before, sources, false).await).await?;
        found.outline = objects::deletion(&visit.after, &was, &self.cluster(before, &was, declared), workshop);
        self.let_go(visit, children_of(&was, before).unwrap_or_default().iter(), found);
        Ok(())
    }

    /// The cluster of `it`, to which `was` has been synced.
    fn cluster(&self, it: &Application, was: &Desired, declared: &Declared) -> Observed {
        let mut observed = objects::holding(was, &self.base.workshop.lens);
        let is_taken =
            |key: &&ObjectKey| declared.get(&(cluster_of(it), (*key).clone())).is_some_and(|by| by != it.name());
        observed.declared_elsewhere = observed.objects.keys().filter(is_taken).cloned().collect();
        // Namespaces are seldom dropped, so the whole tree is searched only for them.
        let namespaces = observed.objects.keys().filter(|key| key.kind.pair() == ("", "Namespace"));
        let is_shared = |name: &Name| {
            let mut others = self.new.all().map(|(_, other)| other).filter(|other| other.key != it.key);
            others.any(|other| other.spec.destination.namespace == *name && cluster_of(other) == cluster_of(it))
        };
        let declared_here = namespaces.filter(|key| observed.inventory.contains_key(key));
        observed.shared_namespaces = declared_here.map(|key| key.name.clone()).filter(is_shared).collect();
        observed
    }

    /// Goes on into the children that are no longer declared, as the plan has decided.
    fn let_go<'a>(&self, visit: &Visit, children: impl Iterator<Item = &'a Rc<Application>>, found: &mut Findings) {
        let steps = HashMap::<_, _>::from_iter(found.outline.steps.iter().map(|step| (step.object.key(), step)));
        for child in children {
            let step = steps.get(&child.key);
            let is_deleted = step.is_some_and(|step| step.action == Verb::Prune);
            let why = step.filter(|_| !is_deleted).map(|step| step.reason.clone());
            found.next.extend(self.dropped_child(visit, Some(child), child, is_deleted, why));
        }
    }

    fn declared_child(
        &self,
        visit: &Visit,
        was: Option<&Rc<Application>>,
        is: &Rc<Application>,
        remark: Option<String>,
    ) -> Visit {
        let before = was.or_else(|| self.old.counterpart(self.new, &visit.realm, &is.key));
        visit.child(before, is, if before.is_some() { Fate::Changed } else { Fate::Added }, remark)
    }

    /// One that stays and has a new parent is visited from there.
    fn dropped_child(
        &self,
        visit: &Visit,
        was: Option<&Rc<Application>>,
        is: &Rc<Application>,
        is_deleted: bool,
        why: Option<String>,
    ) -> Option<Visit> {
        let has_moved = self.new.counterpart(self.old, &visit.realm, &is.key).is_some();
        if !is_deleted {
            return (!has_moved).then(|| visit.child(was, is, Fate::Kept, why));
        }
        let remark =
            has_moved.then(|| "it is declared elsewhere now, and may be deleted before that takes over".into());
        Some(visit.child(was, is, Fate::Removed, remark))
    }
}

type Checked<T> = Result<T, (Weight, String)>;

impl Visit {
    fn child(
        &self,
        before: Option<&Rc<Application>>,
        after: &Rc<Application>,
        fate: Fate,
        remark: Option<String>,
    ) -> Self {
        let (realm, parent) = (self.realm.clone(), Some(self.after.key.clone()));
        Self { realm, before: before.cloned(), after: after.clone(), fate, remarks: Vec::from_iter(remark), parent }
    }
}

/// Adds what was found to the preview, and gives the visits that follow.
fn record(visit: Visit, found: Findings, preview: &mut Preview) -> Vec<Visit> {
    let Visit { realm, before, after, fate, mut remarks, parent } = visit;
    let Findings { outline: Outline { steps, obstacles, .. }, remarks: asides, gap, next } = found;
    // A parent application shows its children's fields among its own objects.
    let is_shown_above = parent.as_ref().is_some_and(|parent| parent.kind.kind == "Application");
    let compared = before.filter(|before| !is_shown_above && fate == Fate::Changed && !Rc::ptr_eq(before, &after));
    let definition = compared.map_or(Vec::new(), |before| objects::differences(before.manifest(), after.manifest()));
    let is_quiet = [steps.len(), obstacles.len(), definition.len(), remarks.len()] == [0; 4] && fate == Fate::Changed;
    if !is_quiet {
        remarks.extend(asides);
        let ObjectKey { kind, namespace, name } = after.key.clone();
        let [kind, namespace, name] = [kind.kind, namespace, name].map(String::from);
        let parent = parent.map(|parent| format!("{} {}", parent.kind.kind, parent.name)).unwrap_or_default();
        let root = realm.to_string();
        preview.applications.push(Change {
            kind,
            namespace,
            name,
            fate,
            parent,
            root,
            remarks,
            obstacles,
            definition,
            steps,
        });
    } else if gap.is_none() {
        preview.unchanged += 1;
    }
    preview.gaps.extend(gap.map(|(weight, reason)| Gap { of: after.name().to_owned(), reason, weight }));
    next
}
