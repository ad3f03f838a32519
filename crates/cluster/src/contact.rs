//! Following a cluster that may go away: probing it, giving it up at once, and finding it again.

use std::{
    convert::Infallible,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use tiphys_manifest::Object;
use tokio::time::{sleep, timeout};

use crate::{
    Catalog, Cluster, Connection, Error,
    connection::{JSON, Request},
};

const PROBE_EVERY: Duration = Duration::from_secs(10);
const PROBE_LIMIT: Duration = Duration::from_secs(10);
/// However many requests fail.
const MIN_PROBE_PAUSE: Duration = Duration::from_millis(200);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LAST_PAUSE: Duration = Duration::from_secs(10);
/// A server that says for longer that it is not ready may be of use all the same.
const READY_PATIENCE: Duration = Duration::from_secs(30);
/// The objects of a kind that takes longer to list are read singly.
const LIST_PATIENCE: Duration = Duration::from_secs(15);

impl Connection {
    /// Logs in, and returns the server's version, as `v1.34.3`.
    pub async fn check(&self) -> Result<String, Error> {
        self.probe().await?;
        Ok(self.ask("/version").await?.str_at(&["gitVersion"]).into())
    }

    /// Also during an outage.
    async fn ask(&self, path: &str) -> Result<Object, Error> {
        let request = Request::get(path.into(), JSON);
        let response = self.open_once(&request, PROBE_LIMIT).await?;
        let (status, body) = (response.status(), Self::read(response, PROBE_LIMIT).await?);
        match status.is_success() {
            true => Ok(Object::new(
                serde_json::from_slice(&body).unwrap_or_default(),
            )),
            false => Err(Error::from_reply(status.as_u16(), &body)),
        }
    }

    /// `/api` is tiny, and open to all who have logged in and to nobody else.
    async fn probe(&self) -> Result<(), Error> {
        let cause = match self.ask("/api").await {
            Ok(reply) if reply.kind() == "APIVersions" => return Ok(()),
            Ok(_) => "what answers at its address is no Kubernetes API server".into(),
            Err(error) => match error.code() {
                None => return Err(error),
                Some(429) => return Ok(()),
                Some(401 | 403) => format!("it does not accept the credentials: {error}"),
                Some(_) => error.to_string(),
            },
        };
        // Never a refusal: a gateway's 404 must not pass for the answer to another request.
        Err(Error::Config(cause))
    }

    /// `/api` waits in the server's queues, and `/readyz` for etcd. Neither meets a webhook.
    pub(crate) async fn is_responsive(&self) -> bool {
        let (queued, ready) = futures::join!(self.ask("/api"), self.ask("/readyz"));
        let is_answered = |reply: Result<Object, Error>| match reply {
            Ok(_) => true,
            Err(error) => error.code().is_some_and(|code| code != 429),
        };
        is_answered(queued) && is_answered(ready)
    }

    /// Returns when a probe fails.
    async fn monitor(&self) -> Error {
        let probes = &self.route.probes;
        loop {
            let number = probes.begun.fetch_add(1, Ordering::SeqCst) + 1;
            if let Err(error) = self.probe().await {
                return error;
            }
            probes.passed.send_replace(number);
            sleep(MIN_PROBE_PAUSE).await;
            let _ = timeout(PROBE_EVERY, probes.wanted.notified()).await;
        }
    }

    async fn keep_logged_in(&self) -> Infallible {
        loop {
            sleep(PROBE_EVERY).await;
            if let Some(provider) = &self.route.provider {
                provider.renew().await;
            }
        }
    }
}

impl Cluster {
    /// [`Self::follow`] until dropped, through outages. `report` hears when the index has been
    /// filled, and of each failure to reach the server, before any request fails for it. While the
    /// server is away only probes are sent, and when it is back everything is listed again.
    pub async fn keep(self: Arc<Self>, report: impl Fn(Result<(), Error>)) -> Infallible {
        let (connection, mut pause) = (&self.connection, FIRST_PAUSE);
        loop {
            let mut cause = connection.probe().await.err();
            if cause.is_none() {
                connection.route.outage.send_replace(None);
                let filled = || {
                    pause = FIRST_PAUSE;
                    report(Ok(()));
                };
                cause = Some(tokio::select! {
                    error = connection.monitor() => error,
                    error = self.fill_and_follow(filled) => error,
                    never = connection.keep_logged_in() => match never {},
                });
            }
            if let Some(cause) = cause {
                report(Err(cause.clone()));
                connection.cut(cause);
                self.relist();
            }
            sleep(pause).await;
            pause = LAST_PAUSE.min(pause * 2);
        }
    }

    async fn fill_and_follow(self: &Arc<Self>, filled: impl FnOnce()) -> Error {
        // A server that is starting serves only some of its kinds, and knows only some of its roles.
        let is_starting = async || {
            let reply = self.connection.ask("/readyz").await;
            reply.is_err_and(|error| matches!(error.code(), Some(429 | 500)))
        };
        let started = async {
            while is_starting().await {
                sleep(FIRST_PAUSE).await;
            }
        };
        let _ = timeout(READY_PATIENCE, started).await;
        if let Err(error) = Catalog::fetch(&self.connection).await {
            return Error::Config(format!("discovery failed: {error}"));
        }
        self.relist();
        let announce = async {
            self.discovered().await;
            let _ = timeout(LIST_PATIENCE, self.listed()).await;
            filled();
        };
        futures::join!(self.clone().follow(), announce);
        Error::Config("it is no longer followed".into())
    }
}
