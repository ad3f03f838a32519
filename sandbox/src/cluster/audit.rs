//! The API server's own record of who asked for what.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{CONTROLLER_MANAGER_USER, NODE_USER};

const WRITES: [&str; 5] = ["create", "update", "patch", "delete", "deletecollection"];

/// One create, update, patch or delete that reached the API server, accepted or not.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Write {
    /// `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: String,
    /// The plural name, such as `configmaps`.
    pub resource: String,
    /// This, `namespace` and `name` are empty where they do not apply.
    pub subresource: String,
    pub namespace: String,
    pub name: String,
    /// Whether the URL asks for a dry run. A delete that asks in its body does not show here.
    pub dry_run: bool,
    /// The HTTP status of the answer.
    pub code: u64,
    pub received: Timestamp,
}

/// Writes the policy into `dir`, and returns the flags for an API server that runs there.
pub(super) fn configure(dir: &Path, with_reads: bool) -> Result<[&'static str; 3]> {
    let policy = json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [
            {"level": "None", "users": ["system:apiserver", CONTROLLER_MANAGER_USER, NODE_USER]},
            // Reviews are questions, though they are asked with `create`.
            {"level": "None", "resources": [
                {"group": "authentication.k8s.io"}, {"group": "authorization.k8s.io"},
            ]},
            {"level": "Metadata", "verbs": WRITES},
            {"level": if with_reads { "Metadata" } else { "None" }},
        ],
    });
    fs::write(dir.join("audit-policy.json"), policy.to_string())?;
    Ok([
        "--audit-policy-file=audit-policy.json",
        "--audit-log-path=audit.log",
        // In megabytes: never rotate, which would hide writes from the reader.
        "--audit-log-maxsize=1000000",
    ])
}

pub(super) fn writes(dir: &Path, user: &str) -> Result<Vec<Write>> {
    let mut writes = requests(dir, user)?;
    writes.retain(|request| WRITES.contains(&&*request.verb));
    Ok(writes)
}

pub(super) fn reads(dir: &Path, user: &str) -> Result<Vec<Timestamp>> {
    let all = requests(dir, user)?.into_iter();
    let reads = all.filter(|request| !WRITES.contains(&&*request.verb));
    Ok(reads.map(|request| request.received).collect())
}

fn requests(dir: &Path, user: &str) -> Result<Vec<Write>> {
    let path = dir.join("audit.log");
    let file = File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut log = BufReader::new(file);
    let quoted_user = serde_json::to_string(user)?;
    let (mut requests, mut line) = (Vec::new(), String::new());
    // A last line without its newline is still being written.
    while log.read_line(&mut line)? > 0 && line.ends_with('\n') {
        if line.contains(&quoted_user) {
            let event: Value = serde_json::from_str(&line).context("bad line in the audit log")?;
            // A watch is recorded as it begins, too.
            let is_repeat = event["verb"] == "watch" && event["stage"] == "ResponseComplete";
            if event["user"]["username"] == user && !is_repeat {
                requests.push(parse(&event)?);
            }
        }
        line.clear();
    }
    requests.sort_by_key(|request| request.received);
    Ok(requests)
}

fn parse(event: &Value) -> Result<Write> {
    let text = |pointer| {
        let value = event.pointer(pointer).and_then(Value::as_str);
        value.unwrap_or_default().to_owned()
    };
    Ok(Write {
        verb: text("/verb"),
        resource: text("/objectRef/resource"),
        subresource: text("/objectRef/subresource"),
        namespace: text("/objectRef/namespace"),
        name: text("/objectRef/name"),
        dry_run: (text("/requestURI").split(['?', '&'])).any(|pair| pair == "dryRun=All"),
        code: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
        received: text("/requestReceivedTimestamp").parse()?,
    })
}
