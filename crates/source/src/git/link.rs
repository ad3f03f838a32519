//! The way to one repository's server: logging in, following redirects, and keeping away when told.

use std::{
    path::Path,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tiphys_credentials::{Credentials, Login};
use tiphys_metrics::{GitRequest, Outcome};

use super::{
    direct::{self, Direct},
    message::Fault,
    program::Program,
    refs::Refs,
    transport::{Authorization, Setup},
    url::{Scheme, Url},
};
use crate::{Cause, http};

const MAX_REDIRECTS: usize = 5;
/// Version 0 lists in one HTTP request and fetches in two. Version 2 takes one more for each.
const FEW_REQUESTS: [&str; 2] = ["-c", "protocol.version=0"];

pub(super) struct Link {
    pub git: Arc<Program>,
    /// As [`crate::Remote::is_shallow`].
    pub is_shallow: bool,
    credentials: Mutex<Arc<Credentials>>,
    /// Until when the server asked to be left alone.
    paused: Mutex<Option<Instant>>,
    direct: Direct,
}

/// One run of Git.
struct Job<'a> {
    dir: &'a Path,
    args: &'a [&'a str],
    time: Duration,
}

impl Link {
    pub fn new(git: Arc<Program>, credentials: Arc<Credentials>, is_shallow: bool) -> Self {
        Self {
            git,
            is_shallow,
            credentials: Mutex::new(credentials),
            paused: Mutex::default(),
            direct: Direct::default(),
        }
    }

    pub fn credentials(&self) -> Arc<Credentials> {
        self.credentials.lock().clone()
    }

    /// Keeps the later credentials, and returns whether attempts may now go another way.
    pub fn renew(&self, offered: &Arc<Credentials>) -> bool {
        let mut current = self.credentials.lock();
        if offered.serial <= current.serial {
            return false;
        }
        let old = std::mem::replace(&mut *current, offered.clone());
        // Rates are limited by account or by address.
        if (&old.login, &old.transport.proxy) != (&offered.login, &offered.transport.proxy) {
            *self.paused.lock() = None;
        }
        !old.act_like(offered)
    }

    pub async fn list(&self, url: &Url) -> Result<Refs, Cause> {
        let failed = |fault: Fault| Cause::List(fault.text());
        self.check_pause().map_err(failed)?;
        self.git.listings.fetch_add(1, Relaxed);
        let output = self.listing(url).await.map_err(failed)?;
        tokio::task::spawn_blocking(move || Refs::parse(&output))
            .await
            .unwrap_or_else(|_| Err(Cause::List("interrupted".into())))
    }

    async fn listing(&self, url: &Url) -> Result<Vec<u8>, Fault> {
        let (credentials, options) = (self.credentials(), &self.git.options);
        let (client, started) = (self.direct.take(url, &credentials), Instant::now());
        if let Some(client) = &client {
            let attempt = |authorization| direct::list(client, url, authorization, options);
            let result = self.git.logged_in(url, &credentials, attempt).await;
            if let Some(result) = result.transpose() {
                self.conclude(url, Some(GitRequest::List), started, &result);
                return result.inspect(|_| self.direct.worked(url, client.clone()));
            }
        }
        let job = Job {
            dir: Path::new("/dev/null"),
            args: &[&FEW_REQUESTS[..], &["ls-remote", "--symref", "origin"]].concat(),
            time: options.list_timeout,
        };
        let output = self.run(url, &job, Some(GitRequest::List)).await?;
        match client {
            Some(_) => self.direct.pause(),
            None => {
                let client = http::Client::new(credentials, options.ca_file.as_deref());
                (self.direct).worked(url, client.with_stall(options.list_timeout));
            }
        }
        Ok(output)
    }

    /// One commit, or else every branch and tag.
    pub async fn fetch(&self, url: &Url, dir: &Path, commit: Option<&str>) -> Result<(), Fault> {
        self.check_pause()?;
        self.git.fetches.fetch_add(1, Relaxed);
        // Only version 2 is sure to serve a commit that no ref points at.
        let mut args = commit.map_or(FEW_REQUESTS.to_vec(), |_| Vec::new());
        args.extend(["fetch", "--quiet", "--prune", "--no-tags"]);
        args.extend(["--no-recurse-submodules", "--no-write-fetch-head"]);
        args.extend(commit.filter(|_| self.is_shallow).map(|_| "--depth=1"));
        args.extend(["--", "origin"]);
        match commit {
            Some(commit) => args.push(commit),
            None => args.extend(["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]),
        }
        let time = self.git.options.fetch_timeout;
        self.run(
            url,
            &Job {
                dir,
                args: &args,
                time,
            },
            Some(GitRequest::Fetch(commit)),
        )
        .await
        .map(drop)
    }

    /// Moves a branch from `parent` to its child `commit`, or makes the branch if `parent` is `None`.
    pub async fn push(
        &self,
        url: &Url,
        dir: &Path,
        commit: &str,
        branch: &str,
        parent: Option<&str>,
    ) -> Result<(), Fault> {
        self.check_pause()?;
        // Despite its name this forces nothing, as the one head that it accepts is the commit's
        // parent. A plain push would also accept an older head, and so undo someone's reset.
        let lease = format!(
            "--force-with-lease=refs/heads/{branch}:{}",
            parent.unwrap_or_default()
        );
        let refspec = format!("{commit}:refs/heads/{branch}");
        let job = Job {
            dir,
            args: &["push", "--quiet", &lease, "--", "origin", &refspec],
            time: self.git.options.push_timeout,
        };
        self.run(url, &job, None).await.map(drop)
    }

    fn check_pause(&self) -> Result<(), Fault> {
        let until = *self.paused.lock();
        let left = until.and_then(|until| until.checked_duration_since(Instant::now()));
        left.map_or(Ok(()), |left| Err(Fault::RateLimited(left)))
    }

    async fn run(
        &self,
        url: &Url,
        job: &Job<'_>,
        request: Option<GitRequest<'_>>,
    ) -> Result<Vec<u8>, Fault> {
        let (credentials, started) = (self.credentials(), Instant::now());
        let attempt = |authorization| self.follow(url, &credentials, authorization, job);
        let mut result = self.git.logged_in(url, &credentials, attempt).await;
        // A server may refuse a token for one repository at another, even at a public one.
        if credentials.is_borrowed
            && matches!(url.scheme, Scheme::Http(_))
            && !matches!(result, Ok(_) | Err(Fault::RateLimited(_) | Fault::DiskFull))
        {
            result = attempt(None).await.or(result);
        }
        self.conclude(url, request, started, &result);
        result
    }

    fn conclude(
        &self,
        url: &Url,
        request: Option<GitRequest<'_>>,
        started: Instant,
        result: &Result<Vec<u8>, Fault>,
    ) {
        if let Err(Fault::RateLimited(pause)) = result {
            *self.paused.lock() = Some(Instant::now() + *pause);
        }
        if let Some(request) = request {
            let outcome = Outcome::of(result);
            tiphys_metrics::git_request(&url.address, request, outcome, started.elapsed());
        }
    }

    async fn follow(
        &self,
        url: &Url,
        credentials: &Arc<Credentials>,
        mut authorization: Option<Authorization>,
        job: &Job<'_>,
    ) -> Result<Vec<u8>, Fault> {
        let (mut url, mut credentials) = (url.clone(), credentials.clone());
        let mut has_left = false;
        for _ in 0..=MAX_REDIRECTS {
            let setup = Setup::new(
                &url,
                credentials.clone(),
                authorization.clone(),
                &self.git.options.ssh,
            )
            .await;
            let setup = setup.map_err(Fault::Unfinished)?;
            let location = match self.git.git(&setup, job.dir, job.args, job.time).await {
                Err(Fault::Moved(location)) => location,
                Err(Fault::Unauthorized(_)) if has_left => {
                    return Err(Fault::Unfinished(format!(
                        "it has moved to {}, which asks for credentials; none are sent to another \
                         server, so use that URL",
                        url.name()
                    )));
                }
                result => return result,
            };
            let (next, stays) =
                redirect(&url, &location).map_err(|why| Fault::Unfinished(why.into()))?;
            if !stays {
                let mut transport = credentials.transport.clone();
                (transport.client, transport.insecure) = (None, false);
                credentials = Arc::new(Credentials {
                    transport,
                    ..Credentials::default()
                });
                (authorization, has_left) = (None, true);
            }
            url = next;
        }
        Err(Fault::Moved(String::new()))
    }
}

impl Program {
    /// Makes an attempt with what an HTTP server is to be sent. If a GitHub App's token from the
    /// cache is refused, makes another with a new one.
    pub async fn logged_in<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        url: &Url,
        credentials: &Arc<Credentials>,
        attempt: impl Fn(Option<Authorization>) -> F,
    ) -> Result<T, Fault> {
        let authorization = match (&credentials.login, &url.scheme) {
            (Login::Unusable(why), _) => return Err(Fault::Unfinished(why.clone())),
            (_, Scheme::Ssh { .. } | Scheme::File) => None,
            (Login::GitHubApp(app), _) => loop {
                let token = self
                    .tokens
                    .get(app, url, credentials, &self.options)
                    .await?;
                let result = attempt(Some(token.authorization())).await;
                if matches!(result, Err(Fault::Unauthorized(_))) && token.refuse().await {
                    continue;
                }
                return result;
            },
            (Login::Bearer(token), _) => {
                Some(Authorization::bearer(token).map_err(Fault::Unfinished)?)
            }
            // As in Argo CD, a user name alone is no login.
            (
                Login::Password {
                    username, password, ..
                },
                _,
            ) if !password.expose().is_empty() => {
                Some(Authorization::basic(username, password.expose()))
            }
            (_, Scheme::Http(login)) => {
                (login.as_ref()).map(|(user, password)| Authorization::basic(user, password))
            }
        };
        attempt(authorization).await
    }
}

/// Where a repository has moved, and whether that is on the same server.
fn redirect(from: &Url, location: &str) -> Result<(Url, bool), &'static str> {
    let elsewhere = "the server redirects to something that is no repository, such as a login page";
    let asked = http::Url::parse(&format!("{}/info/refs", from.address)).map_err(|_| elsewhere)?;
    let to = asked.join(location).map_err(|_| elsewhere)?;
    if (asked.scheme(), to.scheme()) == ("https", "http") {
        return Err("the server redirects from HTTPS to plain HTTP");
    }
    let shown = http::shown(&to);
    let next = (shown.strip_suffix("/info/refs")).and_then(|next| Url::parse(next).ok());
    let next = next.filter(|next| matches!(next.scheme, Scheme::Http(_)));
    Ok((next.ok_or(elsewhere)?, http::is_same_server(&asked, &to)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_redirect_to_a_repository_over_as_safe_a_scheme_is_followed() {
        let from = Url::parse("https://a.test/app").unwrap();
        let follow = |to| redirect(&from, to).map(|(url, stays)| (url.address, stays));
        let renamed = follow("/new.git/info/refs?service=git-upload-pack");
        assert_eq!(renamed, Ok(("https://a.test/new.git".into(), true)));
        let moved = follow("https://a.test:8443/app/info/refs");
        assert_eq!(moved, Ok(("https://a.test:8443/app".into(), false)));
        for refused in [
            "/login",
            "http://a.test/app/info/refs",
            "file:///srv/a/info/refs",
            "ssh://a.test/a/info/refs",
        ] {
            assert!(follow(refused).is_err(), "{refused}");
        }
    }
}
