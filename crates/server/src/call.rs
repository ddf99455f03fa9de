//! One call to the API, as a handler sees it whichever transport brought it.
//!
//! Requests and replies are JSON in the shape of the REST API. Path and query parameters are fields of the request.

use std::net::IpAddr;
use std::sync::Arc;

use futures::future::BoxFuture;
use futures::stream::{BoxStream, Stream, StreamExt};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tiphys_engine::Engine;
use tiphys_object::Fields;
use tiphys_spec::LabelSelector;

use crate::api::Api;
use crate::login::Caller;
use crate::status::Status;

pub(crate) struct Call {
    pub api: Arc<Api>,
    pub caller: Caller,
    /// The message, or the list of them if the client streams.
    pub request: Value,
    pub peer: IpAddr,
}

/// One message of a reply.
pub(crate) enum Message {
    Value(Value),
    /// The map `rest` with a long list as its `items`. Each is JSON text, and is made only when it is to be sent.
    List {
        rest: Value,
        items: Texts,
    },
}

pub(crate) type Texts = Box<dyn Iterator<Item = Vec<u8>> + Send>;

pub(crate) enum Reply {
    One(Message),
    /// It is polled only as fast as the client reads.
    Stream(BoxStream<'static, Result<Message, Status>>),
}

pub(crate) type Answer = Result<Reply, Status>;
pub(crate) type Handler = fn(Call) -> BoxFuture<'static, Answer>;

/// A service's handlers, by the full names of their methods.
pub(crate) type Handlers = &'static [(&'static str, Handler)];

/// Lists `async fn(Call) -> Answer` as [`Handlers`].
macro_rules! handlers {
    ($service:literal: $($method:ident => $handler:expr),* $(,)?) => {
        &[$((concat!($service, "/", stringify!($method)), |call| Box::pin($handler(call)))),*]
    };
}
pub(crate) use handlers;

impl From<Value> for Reply {
    fn from(value: Value) -> Self {
        Self::One(Message::Value(value))
    }
}

impl Reply {
    pub fn stream(messages: impl Stream<Item = Result<Message, Status>> + Send + 'static) -> Self {
        Self::Stream(messages.boxed())
    }
}

impl Call {
    pub fn engine(&self) -> &Arc<Engine> {
        &self.api.engine
    }

    /// A string of the request, or an empty one.
    pub fn text(&self, field: &str) -> &str {
        self.request.text(&[field])
    }

    pub fn flag(&self, field: &str) -> bool {
        self.request[field] == true
    }

    /// The strings of a repeated field.
    pub fn texts(&self, field: &str) -> impl Iterator<Item = &str> {
        self.request.items(&[field]).iter().filter_map(Value::as_str)
    }

    /// A field as a type. An error names the place.
    pub fn parse<T: DeserializeOwned + Default>(&self, field: &str) -> Result<T, Status> {
        tiphys_spec::parse(&self.request[field]).map_err(|error| Status::invalid(format!("{field}.{error}")))
    }

    /// The label selector of a list or a watch. It fails if any filter would be costly to hold against every item.
    pub fn checked_selector(&self) -> Result<LabelSelector, Status> {
        const MOST_ENTRIES: usize = 256;
        const MOST_BYTES: usize = 4096;
        for field in ["fields", "selector", "project", "projects"] {
            let text = self.text(field);
            if text.len() > MOST_BYTES {
                return Err(Status::invalid(format!("{field} is longer than {MOST_BYTES} bytes")));
            }
            if text.split(',').count().max(self.texts(field).count()) > MOST_ENTRIES {
                return Err(Status::invalid(format!("{field} has more than {MOST_ENTRIES} entries")));
            }
        }
        LabelSelector::parse(self.text("selector")).map_err(|why| Status::invalid(format!("selector: {why}")))
    }

    /// What a policy calls an application or a set. It leaves out the controller's namespace.
    pub fn rbac_object(&self, project: &str, namespace: &str, name: &str) -> String {
        match namespace == self.engine().namespace() {
            true => [project, name].join("/"),
            false => [project, namespace, name].join("/"),
        }
    }

    /// Whether the policy, as it is now, lets the caller do this.
    pub fn allows(&self, resource: &str, action: &str, object: &str) -> bool {
        self.api.login.rights(&self.caller).allows(resource, action, object)
    }

    pub fn require(&self, resource: &str, action: &str, object: &str) -> Result<(), Status> {
        self.allows(resource, action, object).then_some(()).ok_or_else(Status::denied)
    }
}
