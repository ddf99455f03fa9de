//! A mutating admission webhook over TLS, for tests.

use std::sync::Arc;

use axum::{body::Bytes, http::header};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::{
    Result,
    net::{Task, serve_tls},
};

/// Admits every object, after changing it.
#[derive(Debug)]
pub struct Webhook {
    _server: Task,
    url: String,
    ca_bundle: String,
}

impl Webhook {
    /// Starts one on loopback. `mutate` gets each object and gives the operations of a JSON patch.
    pub fn start(mutate: impl Fn(&Value) -> Vec<Value> + Send + Sync + 'static) -> Result<Self> {
        let mutate = Arc::new(mutate);
        let router = axum::Router::new().fallback(move |body: Bytes| async move {
            let request = &serde_json::from_slice::<Value>(&body).unwrap_or_default()["request"];
            let patch = BASE64_STANDARD.encode(Value::from(mutate(&request["object"])).to_string());
            let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
                "response": {"uid": request["uid"], "allowed": true, "patchType": "JSONPatch", "patch": patch}});
            ([(header::CONTENT_TYPE, "application/json")], review.to_string())
        });
        let (server, address, certificate) = serve_tls(router)?;
        Ok(Self { _server: server, url: format!("https://{address}/"), ca_bundle: BASE64_STANDARD.encode(certificate) })
    }

    /// The value for `clientConfig.url`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// A MutatingWebhookConfiguration that sends it creations and updates of one resource, such as `configmaps`, in
    /// one namespace. It takes effect a moment after it is applied: wait until a dry run shows the change.
    pub fn configuration(&self, namespace: &str, resource: &str) -> Value {
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": format!("{namespace}-{resource}")},
            "webhooks": [{
                "name": "mutate.sandbox.invalid", "admissionReviewVersions": ["v1"], "sideEffects": "None",
                "clientConfig": {"url": self.url, "caBundle": self.ca_bundle},
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
                "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "resources": [resource], "scope": "Namespaced",
                    "operations": ["CREATE", "UPDATE"]}],
            }],
        })
    }
}
