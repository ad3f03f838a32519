//! Sending a request, with limits on time and size, and the server's requests to slow down honoured.

use std::{io::Read, time::Duration};

use bytes::Bytes;
use http::{Response, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use kube::client::Body;
use serde::de::IgnoredAny;
use tokio::time::{Instant, timeout};

use crate::{
    Connection, Error,
    connection::{Reply, Request},
    route::limited,
};

/// The API server gives up on a request after a minute by itself.
const TIME_LIMIT: Duration = Duration::from_secs(65);
/// Of one reply, or one event of a watch. Lists come in pages.
pub(crate) const MAX_REPLY: usize = 256 << 20;
const MAX_THROTTLED_TRIES: u32 = 8;
const MAX_THROTTLED_PAUSE: u64 = 30;

/// Only a reply that is read whole may be compressed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Whole,
    InPieces,
}

impl Connection {
    pub(crate) async fn send(&self, request: &Request) -> Result<Reply, Error> {
        // Each try queues again, so that those refused together do not return together.
        let reply = repeated(|is_last| async move {
            let Ok(place) = timeout(TIME_LIMIT, self.route.pace.enter()).await else {
                let seconds = TIME_LIMIT.as_secs();
                return Err(Error::Unreachable(format!(
                    "it is so busy that this request had no turn within {seconds} s"
                )));
            };
            let exchange = Box::pin(self.try_whole(request, is_last));
            place.during(exchange, || self.is_responsive()).await
        });
        self.route.unless_cut(Box::pin(reply)).await
    }

    /// How many requests it may have under way now, watches and logs aside.
    pub fn request_limit(&self) -> usize {
        self.route.pace.limit()
    }

    /// A successful response whose body is still to come.
    pub(crate) async fn open(&self, request: &Request) -> Result<Response<Body>, Error> {
        let response = repeated(|is_last| self.try_once(request, Reading::InPieces, is_last));
        self.route.unless_cut(Box::pin(response)).await
    }

    /// Whatever its status, and whether or not the connection is cut.
    pub(crate) async fn open_once(
        &self,
        request: &Request,
        limit: Duration,
    ) -> Result<Response<Body>, Error> {
        let http = || self.http(request, Reading::InPieces);
        self.route.exchange(http, limit).await
    }

    fn http(&self, request: &Request, reading: Reading) -> Result<http::Request<Body>, Error> {
        let mut http = http::Request::builder()
            .method(&request.method)
            .uri(&request.url)
            .header(header::ACCEPT, request.accept)
            .header(header::CONTENT_TYPE, request.content_type);
        if let Some(user) = &self.user {
            http = http.header("impersonate-user", &**user);
        }
        if self.route.compressed && reading == Reading::Whole {
            http = http.header(header::ACCEPT_ENCODING, "gzip");
        }
        (http.body(Body::from(request.body.clone()))).map_err(|error| Error::unreachable(&error))
    }

    async fn try_whole(&self, request: &Request, is_last: bool) -> Result<Option<Reply>, Error> {
        let Some(response) = self.try_once(request, Reading::Whole, is_last).await? else {
            return Ok(None);
        };
        let warnings = response.headers().get_all(header::WARNING).iter();
        let warnings = warnings
            .filter_map(|warning| warning_text(warning.as_bytes()))
            .collect();
        let body = Self::read(response, TIME_LIMIT).await?;
        Ok(Some(Reply { body, warnings }))
    }

    /// `None` once it has waited for as long as a server with too many requests has asked.
    async fn try_once(
        &self,
        request: &Request,
        reading: Reading,
        is_last: bool,
    ) -> Result<Option<Response<Body>>, Error> {
        let http = || self.http(request, reading);
        let (measured, sent) = (self.measure(request), Instant::now());
        let response = self.route.exchange(http, TIME_LIMIT).await;
        measured(&response);
        let response = response?;
        let status = response.status();
        if status.is_success() {
            return Ok(Some(response));
        }
        let asked = response
            .headers()
            .get(header::RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse().ok());
        let body = Self::read(response, TIME_LIMIT).await?;
        if status != StatusCode::TOO_MANY_REQUESTS || is_last {
            return Err(Error::from_reply(status.as_u16(), &body));
        }
        // A `Status` is about one kind or object. The server's own limits answer in plain text.
        if serde_json::from_slice::<IgnoredAny>(&body).is_err() {
            self.route.pace.refused(sent);
        }
        let pause = asked.unwrap_or(1).min(MAX_THROTTLED_PAUSE);
        tokio::time::sleep(Duration::from_secs(pause)).await;
        Ok(None)
    }

    pub(crate) async fn read(response: Response<Body>, limit: Duration) -> Result<Bytes, Error> {
        let encoding = response.headers().get(header::CONTENT_ENCODING);
        let is_compressed = encoding.is_some_and(|name| name == "gzip");
        let collected = async {
            let all = Limited::new(response.into_body(), MAX_REPLY).collect();
            all.await.map_err(std::io::Error::other)
        };
        let body = limited(limit, collected).await?.to_bytes();
        if !is_compressed {
            return Ok(body);
        }
        let mut plain = Vec::new();
        let mut decoder = flate2::bufread::GzDecoder::new(&*body).take(MAX_REPLY as u64 + 1);
        match decoder.read_to_end(&mut plain) {
            Ok(size) if size > MAX_REPLY => Err(too_large()),
            Ok(_) => Ok(plain.into()),
            Err(error) => Err(Error::Unreadable(error.to_string())),
        }
    }
}

/// Until it has a result. Each try is told whether it is the last, which must have one.
async fn repeated<T, F>(attempt: impl Fn(bool) -> F) -> Result<T, Error>
where
    F: Future<Output = Result<Option<T>, Error>>,
{
    let mut tries = 1;
    loop {
        if let Some(result) = attempt(tries == MAX_THROTTLED_TRIES).await? {
            return Ok(result);
        }
        tries += 1;
    }
}

pub(crate) fn too_large() -> Error {
    Error::Unreadable(format!("it has more than {} MiB", MAX_REPLY >> 20))
}

/// From `299 - "text"`.
fn warning_text(header: &[u8]) -> Option<String> {
    let quoted = std::str::from_utf8(header).ok()?.splitn(3, ' ').nth(2)?;
    Some(serde_json::from_str(quoted).unwrap_or_else(|_| quoted.to_owned()))
}
