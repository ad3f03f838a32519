//! Answers Git's HTTP requests by running `git http-backend` as a CGI program.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{Context, Result};
use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use tokio::io::AsyncWriteExt;

use super::{Fault, Served, git};

const MAX_BODY: usize = 1 << 30;
const ENDPOINTS: [&str; 3] = ["/info/refs", "/git-upload-pack", "/git-receive-pack"];

pub(super) fn router(served: Arc<Served>) -> Router {
    Router::new().fallback(handle).with_state(served)
}

async fn handle(State(served): State<Arc<Served>>, request: Request) -> Response {
    answer(&served, request).await.unwrap_or_else(|error| {
        (StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}\n")).into_response()
    })
}

async fn answer(served: &Served, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    let found = split(head.uri.path()).and_then(|(name, endpoint)| {
        let traffic = served.repos.lock().get(name)?.clone();
        Some((format!("/{name}.git{endpoint}"), traffic))
    });
    let Some((path, traffic)) = found else {
        return Ok((StatusCode::NOT_FOUND, "Repository not found\n").into_response());
    };
    traffic.requests.fetch_add(1, Ordering::SeqCst);
    let mut faults = traffic.fault.subscribe();
    let fault = *faults.wait_for(|fault| *fault != Fault::Hang).await?;
    if let Fault::Status(status) = fault {
        return Ok(StatusCode::from_u16(status)?.into_response());
    }
    if let Fault::RateLimit(seconds) = fault {
        let wait = [("retry-after", seconds.to_string())];
        return Ok((StatusCode::TOO_MANY_REQUESTS, wait).into_response());
    }
    let agent = head.headers.get("user-agent").map(|value| value.to_str());
    *traffic.agent.lock() = agent.transpose()?.unwrap_or_default().into();
    let sent = head.headers.get("authorization");
    let sent = sent.map(|value| value.to_str()).transpose()?;
    traffic.authorizations.lock().extend(sent.map(Into::into));
    let required = traffic.required.lock().clone();
    if required.is_some_and(|required| Some(&*required) != sent) {
        let challenge = [("www-authenticate", "Basic realm=\"sandbox\"")];
        return Ok((StatusCode::UNAUTHORIZED, challenge).into_response());
    }
    if let Some(url) = &*traffic.moved_to.lock() {
        let location = format!("{url}/info/refs?{}", head.uri.query().unwrap_or_default());
        return Ok((StatusCode::MOVED_PERMANENTLY, [("location", location)]).into_response());
    }

    let body = axum::body::to_bytes(body, MAX_BODY).await?;
    let mut command = tokio::process::Command::from(git());
    command
        .args(["-c", "http.receivepack=true", "-c", "receive.autogc=false"])
        .args(["-c", "uploadpack.allowFilter=true", "http-backend"])
        .env("GIT_PROJECT_ROOT", &served.root)
        .env("GIT_HTTP_EXPORT_ALL", "1")
        .env("PATH_INFO", path)
        .env("REQUEST_METHOD", head.method.as_str())
        .env("QUERY_STRING", head.uri.query().unwrap_or_default())
        .env("CONTENT_LENGTH", body.len().to_string());
    for (header, variable) in [
        ("content-type", "CONTENT_TYPE"),
        // The backend inflates gzip itself.
        ("content-encoding", "HTTP_CONTENT_ENCODING"),
        ("git-protocol", "GIT_PROTOCOL"),
    ] {
        if let Some(value) = head.headers.get(header) {
            command.env(variable, value.to_str()?);
        }
    }
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .context("cannot start git")?;
    let mut stdin = child.stdin.take().context("git has no input pipe")?;
    // A backend that refuses the request stops reading, and says why in its answer.
    let feed = async move { stdin.write_all(&body).await };
    let (_, output) = tokio::join!(feed, child.wait_with_output());
    let output = output?;
    cgi_response(output.stdout.into()).with_context(|| {
        let stderr = String::from_utf8_lossy(&output.stderr);
        format!("git http-backend: {}", stderr.trim())
    })
}

/// The repository and endpoint in a path. As on the big hosts, `.git` is optional.
fn split(path: &str) -> Option<(&str, &'static str)> {
    ENDPOINTS.into_iter().find_map(|endpoint| {
        let name = path.strip_suffix(endpoint)?.trim_matches('/');
        Some((name.strip_suffix(".git").unwrap_or(name), endpoint))
    })
}

fn cgi_response(mut output: Bytes) -> Result<Response> {
    let end = (output.windows(4))
        .position(|window| window == b"\r\n\r\n")
        .context("the answer has no headers")?;
    let head = output.split_to(end + 4);
    let mut response = Response::builder();
    for line in str::from_utf8(&head)?.lines() {
        response = match line.split_once(": ") {
            Some(("Status", status)) => response.status(status.get(..3).unwrap_or(status)),
            Some((name, value)) => response.header(name, value),
            None => response,
        };
    }
    Ok(response.body(Body::from(output))?)
}
