//! The way to one API server: the client, its credentials, and whether the server is in contact.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderValue, Request, Response, StatusCode, header};
use kube::client::Body;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    time::timeout,
};

use crate::{
    Access, Error, Term,
    access::{Identity, Login},
    pace::Pace,
    pool::Pool,
    provider::Provider,
};

/// Longer than a probe takes, with a login.
const VERDICT_PATIENCE: Duration = Duration::from_secs(60);

/// A pool, and the certificate that it shows.
type Showing = (Option<Identity>, Pool);

pub(crate) struct Route {
    pub config: Option<kube::Config>,
    identity: Option<Identity>,
    pub provider: Option<Provider>,
    pub compressed: bool,
    /// For requests outside a term and inside one. Made when first needed.
    pools: Mutex<[Option<Showing>; 2]>,
    /// While it is set, requests end with it at once.
    pub outage: watch::Sender<Option<Error>>,
    pub probes: Probes,
    pub pace: Pace,
}

/// Lets a request that has failed ask whether the whole server has.
#[derive(Default)]
pub(crate) struct Probes {
    pub wanted: Notify,
    /// Zero while nobody probes.
    pub begun: AtomicU64,
    pub passed: watch::Sender<u64>,
}

impl Route {
    pub fn new(config: Option<kube::Config>) -> Self {
        Self {
            config,
            identity: None,
            provider: None,
            compressed: false,
            pools: Mutex::default(),
            outage: watch::Sender::default(),
            probes: Probes::default(),
            pace: Pace::default(),
        }
    }

    pub fn to(access: &Access) -> Self {
        Self {
            identity: access.identity.clone(),
            provider: match &access.login {
                Login::Program(program) => Some(Provider::new((**program).clone())),
                _ => None,
            },
            compressed: access.compressed,
            ..Self::new(Some(access.config()))
        }
    }

    pub fn client(&self, identity: Option<&Identity>) -> Result<kube::Client, Error> {
        let identity = identity.or(self.identity.as_ref());
        let (mut pools, term) = (self.pools.lock(), Term::current());
        let known = &mut pools[usize::from(term.is_some())];
        if let Some((shown, pool)) = known
            && shown.as_ref() == identity
            && pool.term == term
        {
            return Ok(pool.client.clone());
        }
        let config = self.config.clone();
        let mut config = config.ok_or_else(|| Error::Config("it has no address".into()))?;
        if let Some(Identity { certificate, key }) = identity {
            let encoded = |pem: &[u8]| BASE64_STANDARD.encode([pem, b"\n"].concat());
            config.auth_info.client_certificate_data = Some(encoded(certificate));
            config.auth_info.client_key_data = Some(encoded(key).into());
        }
        // kube would also retry 503, which is how an API group that is down answers.
        config.default_retry = false;
        let agent = HeaderValue::from_static(concat!("tiphys/", env!("CARGO_PKG_VERSION")));
        config.headers.push((header::USER_AGENT, agent));
        let pool = Pool::new(config, term).map_err(|error| match error {
            // Its own text has the proxy's URL, with any password.
            kube::Error::ProxyProtocolUnsupported { .. } => {
                Error::Config("its proxy is not an http, https or socks5 URL".into())
            }
            other => Error::Config(other.to_string()),
        })?;
        Ok(known.insert((identity.cloned(), pool)).1.client.clone())
    }

    /// Sends once, or twice if a program's credential turns out to have ended.
    pub async fn exchange(
        &self,
        request: impl Fn() -> Result<Request<Body>, Error>,
        limit: Duration,
    ) -> Result<Response<Body>, Error> {
        let Some(provider) = &self.provider else {
            return limited(limit, self.client(None)?.send(request()?)).await;
        };
        let mut may_repeat = true;
        loop {
            let (credential, mut request) = (provider.credential().await?, request()?);
            if let Some(value) = credential.authorization.clone() {
                request.headers_mut().insert(header::AUTHORIZATION, value);
            }
            let client = self.client(credential.identity.as_ref())?;
            let response = limited(limit, client.send(request)).await?;
            let is_refused = response.status() == StatusCode::UNAUTHORIZED;
            if !(is_refused && provider.discard(&credential) && std::mem::take(&mut may_repeat)) {
                return Ok(response);
            }
        }
    }

    /// Ends the requests under way, and refuses further ones.
    pub fn cut(&self, cause: Error) {
        // Its idle connections are most likely dead too.
        *self.pools.lock() = Default::default();
        self.outage.send_replace(Some(cause));
    }

    /// Closes every socket, so that watches resume on new ones.
    pub fn reconnect(&self) {
        let pools = std::mem::take(&mut *self.pools.lock());
        pools.iter().flatten().for_each(|(_, pool)| pool.close());
    }

    /// A failure that may be the whole server's is given out only once that is settled, so that
    /// whoever gets it can tell by [`Self::outage`].
    pub async fn unless_cut<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let checked = async {
            let result = work.await;
            if result.is_err() && Term::current().is_some_and(|term| !term.lasts()) {
                // The caller is about to be dropped, and must not take this for the server's answer.
                return std::future::pending().await;
            }
            let begun = self.probes.begun.load(Ordering::SeqCst);
            if begun > 0 && result.as_ref().is_err_and(Error::casts_doubt) {
                self.probes.wanted.notify_one();
                let mut passed = self.probes.passed.subscribe();
                let _ = timeout(VERDICT_PATIENCE, passed.wait_for(|it| *it > begun)).await;
            }
            result
        };
        let mut outage = self.outage.subscribe();
        let cut = async {
            let cause = outage.wait_for(Option::is_some).await;
            cause.ok().and_then(|cause| cause.clone())
        };
        tokio::select! {
            biased;
            Some(cause) = cut => Err(cause),
            result = checked => result,
        }
    }
}

pub(crate) async fn limited<T, E: std::error::Error>(
    limit: Duration,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, Error> {
    let late = |_| Error::Unreachable(format!("no answer within {} s", limit.as_secs()));
    let result = timeout(limit, work).await.map_err(late)?;
    result.map_err(|error| Error::unreachable(&error))
}
