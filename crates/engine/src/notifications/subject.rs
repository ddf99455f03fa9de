//! An Application as the notifier reaches it.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use serde_json::{Value, json};
use tiphys_cluster::{Collection, Refusal};
use tiphys_notify::{Hold, Question, Subject};
use tiphys_object::Fields;
use tiphys_render::{AppIdentity, Details};
use tiphys_spec::{ApplicationSpec, Trust, names};
use tokio::time::timeout;

use crate::app::App;
use crate::browse::Draft;
use crate::events::Weight;
use crate::{Engine, Stored};

/// How long a delivery may put off the handing over of a share, during which the share's syncs wait.
const LONGEST_HOLD: Duration = Duration::from_secs(2);

pub(super) struct Followed {
    pub engine: Arc<Engine>,
    pub stored: Stored,
}

impl Subject for Followed {
    fn uid(&self) -> &str {
        self.stored.uid()
    }

    fn name(&self) -> &str {
        self.stored.instance()
    }

    fn project(&self) -> &str {
        self.stored.project()
    }

    fn version(&self) -> u64 {
        self.stored.version()
    }

    fn object(&self) -> Value {
        self.stored.object()
    }

    fn exists(&self) -> bool {
        self.engine.application(self.stored.namespace(), self.stored.name()).is_some_and(|it| it.uid() == self.uid())
    }

    fn may_deliver(&self) -> bool {
        self.engine.may_deliver(&self.stored)
    }

    fn hold(&self) -> BoxFuture<'_, Hold> {
        Box::pin(async {
            let pass = timeout(2 * LONGEST_HOLD, self.engine.fence_of(self.name()).pass()).await;
            let (hold, released) = tokio::sync::oneshot::channel::<()>();
            tokio::spawn(async move { drop((timeout(LONGEST_HOLD, released).await, pass)) });
            Box::new(hold) as Hold
        })
    }

    fn url(&self) -> String {
        self.engine.config().written.get("url").map(|url| url.trim().to_owned()).unwrap_or_default()
    }

    fn trust(&self) -> Arc<Trust> {
        self.engine.config().repositories.anonymous().trust
    }

    fn warn(&self, message: &str) {
        self.engine.events.push(&self.stored.0, "NotificationFailed", message, Weight::Warning);
    }

    fn record(&self, annotation: Option<String>) -> BoxFuture<'_, Result<Option<u64>, String>> {
        // The UID keeps the write from a successor of the same name.
        let patch = json!({"metadata": {"uid": self.uid(), "annotations": {names::NOTIFIED: annotation}}});
        let applications = Collection::new(names::API_VERSION, "applications", self.stored.namespace());
        let client = self.engine.cluster.client().behind(&self.engine.fence_of(self.name()));
        Box::pin(async move {
            match client.patch(&applications, self.stored.name(), &patch).await {
                Ok(stored) => Ok(Some(stored.text(&["metadata", "resourceVersion"]).parse().unwrap_or_default())),
                Err(error) if error.refusal == Refusal::NotFound || !self.exists() => Ok(None),
                Err(error) => Err(error.message),
            }
        })
    }

    fn answer<'a>(&'a self, question: &'a Question) -> BoxFuture<'a, Result<Value, String>> {
        Box::pin(async move {
            let spec = App::read(&self.stored.0).spec;
            match question {
                Question::Commit(revision) => self.commit(&spec, revision).await,
                Question::Details => self.details(&spec).await,
            }
        })
    }
}

impl Followed {
    /// From the first source that has it.
    async fn commit(&self, spec: &ApplicationSpec, revision: &str) -> Result<Value, String> {
        let (access, mut problem) = (self.engine.access(self.project())?, "no source is in Git".to_owned());
        for source in spec.sources().iter().filter(|source| source.chart.is_empty()) {
            match access.commit_info(source, revision).await {
                Ok(it) => {
                    let (date, message) = (it.date.unwrap_or_default(), it.message.trim_end());
                    return Ok(json!({"Author": it.author, "Date": date, "Message": message, "Tags": it.tags}));
                }
                Err(error) => problem = error.to_string(),
            }
        }
        Err(problem)
    }

    async fn details(&self, spec: &ApplicationSpec) -> Result<Value, String> {
        let own = spec.sources().first().ok_or("the application has no source")?;
        let references = spec.sources().iter().skip(1).filter(|source| !source.reference.is_empty());
        let (name, destination_namespace) = (self.stored.name(), &*spec.destination.namespace);
        let draft = Draft {
            access: self.engine.access(self.project())?,
            app: AppIdentity { name, instance: self.name(), project: self.project(), destination_namespace },
            sources: [own].into_iter().chain(references).cloned().collect(),
        };
        Ok(match self.engine.source_details(&draft).await.map_err(|error| error.to_string())? {
            Details::Helm(mut chart) => {
                let helm = own.helm.clone().unwrap_or_default();
                chart.parameters.extend(helm.parameters.into_iter().map(|it| (it.name, it.value)));
                let parameters = chart.parameters.iter().map(|(name, value)| json!({"Name": name, "Value": value}));
                let files = helm.file_parameters.iter().map(|it| json!({"Name": it.name, "Path": it.path}));
                json!({"Type": "Helm", "Helm": {"Name": chart.name, "ValueFiles": chart.files, "Values": chart.defaults,
                    "Parameters": Value::from_iter(parameters), "FileParameters": Value::from_iter(files)}})
            }
            Details::Kustomize(images) => json!({"Type": "Kustomize", "Kustomize": {"Images": images}}),
            Details::Directory => json!({"Type": "Directory", "Directory": {}}),
            Details::Plugin(_) => json!({"Type": "Plugin"}),
        })
    }
}
