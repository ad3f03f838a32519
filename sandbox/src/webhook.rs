//! A mutating admission webhook on loopback.

use std::net::{Ipv4Addr, TcpListener};

use anyhow::Result;
use axum::{Router, body::Bytes, routing::post};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::background::Background;
use crate::git::tls;
use crate::pki::Authority;

/// Serves until dropped.
pub struct Webhook {
    client_config: Value,
    _thread: Background,
}

impl Webhook {
    /// `mutate` changes each object under review, or refuses it with a message.
    pub fn start(mutate: fn(&mut Value) -> Result<(), String>) -> Result<Self> {
        let authority = Authority::generate()?;
        let acceptor = tls::acceptor(&authority.server()?)?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let client_config = json!({
            "url": format!("https://{}/", listener.local_addr()?),
            "caBundle": STANDARD.encode(authority.certificate.pem()),
        });
        let handler = move |body: Bytes| async move {
            let review: Value = serde_json::from_slice(&body).unwrap_or_default();
            let answer = answer(&review, mutate).to_string();
            ([("content-type", "application/json")], answer)
        };
        let thread = Background::spawn("webhook", async move {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            let router = Router::new().route("/", post(handler));
            Ok(axum::serve(tls::Listener::new(listener, acceptor), router).await?)
        })?;
        Ok(Self {
            client_config,
            _thread: thread,
        })
    }

    /// A MutatingWebhookConfiguration, named after the one namespace that it covers.
    pub fn configuration(&self, namespace: &str, resources: &[&str]) -> Value {
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": namespace},
            "webhooks": [{
                "name": "mutate.example.test",
                "clientConfig": self.client_config,
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "timeoutSeconds": 30,
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
                "rules": [{
                    "operations": ["CREATE", "UPDATE"],
                    "apiGroups": ["*"],
                    "apiVersions": ["*"],
                    "resources": resources,
                }],
            }],
        })
    }
}

fn answer(review: &Value, mutate: fn(&mut Value) -> Result<(), String>) -> Value {
    let mut object = review["request"]["object"].clone();
    let mut response = match mutate(&mut object) {
        Ok(()) => {
            let patch: Value = (object.as_object().into_iter().flatten())
                .map(|(name, value)| json!({"op": "add", "path": format!("/{name}"), "value": value}))
                .collect();
            let patch = STANDARD.encode(patch.to_string());
            json!({"allowed": true, "patchType": "JSONPatch", "patch": patch})
        }
        Err(message) => json!({"allowed": false, "status": {"message": message}}),
    };
    response["uid"] = review["request"]["uid"].clone();
    json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response})
}
