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
    /// JSON text, which REST sends as it is.
    Text(Vec<u8>),
}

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

    /// Whether the policy, as it is now, lets the caller do this.
    pub fn allows(&self, resource: &str, action: &str, object: &str) -> bool {
        self.api.login.rights(&self.caller).allows(resource, action, object)
    }

    pub fn require(&self, resource: &str, action: &str, object: &str) -> Result<(), Status> {
        self.allows(resource, action, object).then_some(()).ok_or_else(Status::denied)
    }
}
