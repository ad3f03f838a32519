//! From an Application's sources to their manifests: resolving each, and fetching what they name.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::join_all;
use tiphys_credentials::Access;
use tiphys_model::Source;
use tiphys_source::{Form, Freshness, Locator, Remote, Repositories, Snapshot, Tree};
use tiphys_version::Version;

use crate::{Cache, Error, Rendered, Renderer, Request, Want, error::Lack};

/// Remote bases that name further remote bases.
const MAX_DEPTH: usize = 16;

/// The revision of each remote input, by its name.
pub type Pins = BTreeMap<String, String>;

/// Loads the sources of one application, once.
pub struct Load<'a> {
    pub repositories: &'a Repositories,
    pub renderer: &'a Renderer,
    pub access: &'a Access,
    pub freshness: Freshness,
    pub cache: Cache,
    /// Taken in place of the revisions that the files name.
    pub pins: &'a Pins,
    /// From earlier loads. Only here can a file at a URL be had at another revision than its latest.
    pub held: &'a [&'a RemoteInput],
    /// For each source, as [`Request::was_plugin`]. It may be shorter.
    pub were_plugins: &'a [bool],
}

/// Something that a source's files name by URL.
#[derive(Clone)]
pub struct RemoteInput {
    /// Such as `https://example.com/bases.git at main`. It has no credentials.
    pub name: String,
    pub remote: Remote,
    /// `None` if it could not be had.
    pub snapshot: Option<Snapshot>,
}

/// Of those that could be had.
pub fn pins_of(inputs: &[RemoteInput]) -> Pins {
    let pin = |input: &RemoteInput| {
        Some((
            input.name.clone(),
            input.snapshot.as_ref()?.revision().into(),
        ))
    };
    inputs.iter().filter_map(pin).collect()
}

/// What a source means by its repository and revision.
pub fn remote_of(source: &Source, revision: &str, access: &Access) -> Remote {
    let form = if is_artifact(source) {
        Form::Artifact
    } else if source.chart.is_empty() {
        let tag_prefix = source.tag_prefix.clone();
        Form::Git { tag_prefix }
    } else {
        let name = source.chart.clone();
        Form::Chart { name }
    };
    let locator = Locator {
        form,
        url: source.repo_url.clone(),
        revision: revision.into(),
    };
    Remote {
        pass_credentials: passes_credentials(source),
        ..Remote::new(locator, access)
    }
}

/// Whether a revision of this source is one that resolving it gives, and so cannot move.
pub fn is_fixed(source: &Source, revision: &str) -> bool {
    if is_artifact(source) {
        revision.starts_with("sha256:")
    } else if source.chart.is_empty() {
        is_commit(revision)
    } else {
        Version::parse(revision).is_ok()
    }
}

fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// As in Argo CD, such a URL names the artifact itself, even beside a `chart`.
pub(crate) fn is_artifact(source: &Source) -> bool {
    source.repo_url.starts_with("oci://")
}

fn passes_credentials(source: &Source) -> bool {
    (source.helm.as_ref()).is_some_and(|helm| helm.pass_credentials)
}

impl Load<'_> {
    /// `revisions` stand in for the sources' own. It may be shorter, or have empty ones.
    pub async fn resolve(
        &self,
        sources: &[Source],
        revisions: &[String],
    ) -> Result<Vec<Snapshot>, Error> {
        let mut found: Vec<(Locator, Snapshot)> = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            let given = revisions.get(index).filter(|given| !given.is_empty());
            let revision = given.unwrap_or(&source.target_revision);
            let remote = remote_of(source, revision, self.access);
            // Two sources on one branch get one commit, even if it moves in between.
            let snapshot = match found.iter().find(|(earlier, _)| *earlier == remote.locator) {
                Some((_, snapshot)) => snapshot.clone(),
                None => self.fetch(&remote).await?,
            };
            found.push((remote.locator, snapshot));
        }
        Ok(found.into_iter().map(|(_, snapshot)| snapshot).collect())
    }

    /// Renders each source at its snapshot, with the rest of the request from `common`. A source
    /// with neither a path nor a chart only lends its files, and has `None`.
    ///
    /// `used` gets the remote inputs. After a failure it has those whose change might mend it.
    pub async fn render(
        &self,
        sources: &[Source],
        snapshots: &[Snapshot],
        common: Request,
        used: &mut Vec<RemoteInput>,
    ) -> Result<Vec<Option<Arc<Rendered>>>, Error> {
        let refs = refs(sources, snapshots)?;
        let mut all = Vec::new();
        for (index, (source, snapshot)) in sources.iter().zip(snapshots).enumerate() {
            if source.path.is_empty() && source.chart.is_empty() {
                all.push(None);
                continue;
            }
            let request = &mut Request {
                source: source.clone(),
                revision: snapshot.revision().into(),
                refs: refs.clone(),
                was_plugin: self.were_plugins.get(index) == Some(&true),
                ..common.clone()
            };
            all.push(Some(self.supplying(&snapshot.tree(), request, used).await?));
        }
        used.retain(|input| input.snapshot.is_some());
        Ok(all)
    }

    /// Renders one tree, and fetches what it names.
    pub async fn tree(
        &self,
        tree: &Tree,
        mut request: Request,
        used: &mut Vec<RemoteInput>,
    ) -> Result<Arc<Rendered>, Error> {
        self.supplying(tree, &mut request, used).await
    }

    async fn supplying(
        &self,
        tree: &Tree,
        request: &mut Request,
        used: &mut Vec<RemoteInput>,
    ) -> Result<Arc<Rendered>, Error> {
        for _ in 0..=MAX_DEPTH {
            let outcome = self.renderer.render(tree, request, self.cache).await;
            let wants = match outcome.as_ref().err().and_then(Error::lack) {
                Some(Lack::Remotes(wants)) => wants,
                Some(Lack::Tool(release)) => {
                    let (toolbox, trust) = (self.renderer.toolbox(), self.access.anonymous());
                    (Box::pin(toolbox.install(release, &trust)).await).map_err(Error::transient)?;
                    continue;
                }
                Some(Lack::Files | Lack::Renderer | Lack::Secret) | None => return outcome,
            };
            let supply = |want| self.supply(want, &request.source);
            let supplies = join_all(wants.iter().map(supply)).await;
            for (want, (input, snapshot)) in wants.iter().zip(supplies) {
                used.extend(input);
                request.supplies.insert(want.clone(), snapshot);
            }
        }
        Err(Error::invalid(format!(
            "remote bases are nested deeper than the limit of {MAX_DEPTH}"
        )))
    }

    pub(crate) async fn supply(
        &self,
        want: &Want,
        source: &Source,
    ) -> (Option<RemoteInput>, Result<Snapshot, Error>) {
        let name = want.to_string();
        let remote = match self.remote_for(want, source) {
            Ok(remote) => remote,
            Err(error) => return (None, Err(error)),
        };
        let (pin, mut pinned) = (self.pins.get(&name), remote.clone());
        if let Some(pin) = pin.filter(|_| remote.locator.form != Form::File) {
            pinned.locator.revision.clone_from(pin);
        }
        let same = self
            .held
            .iter()
            .filter(|held| held.name == name && remote.locator.form == Form::File);
        let mut snapshots = same.filter_map(|held| held.snapshot.as_ref());
        let mut snapshot =
            match snapshots.find(|held| pin.is_some_and(|pin| pin == held.revision())) {
                Some(held) => Ok(held.clone()),
                None => self.fetch(&pinned).await,
            };
        let url = &remote.locator.url;
        let is_anonymous = remote.credentials.identity.is_empty();
        if is_anonymous && remote.locator.form != Form::File && !self.access.permits_dependency(url)
        {
            let note = "the project's sourceRepos do not have it, so no Secret is used for it";
            snapshot = snapshot.map_err(|error| Error::invalid(format!("{error} ({note})")));
        }
        let input = RemoteInput {
            name,
            remote,
            snapshot: snapshot.clone().ok(),
        };
        (Some(input), snapshot)
    }

    fn remote_for(&self, Want(locator): &Want, source: &Source) -> Result<Remote, Error> {
        let mut locator = locator.clone();
        let parent = self.access.source(&source.repo_url);
        let credentials = match locator.form {
            Form::Chart { .. } => {
                let url = &locator.url;
                if let Some(name) = url.strip_prefix('@').or(url.strip_prefix("alias:")) {
                    let unknown = || {
                        let text = "no repository Secret that the project may use has the name";
                        Error::invalid(format!("{text} {name:?}")).lacking(Lack::Secret)
                    };
                    locator.url = self.access.alias(name).ok_or_else(unknown)?;
                }
                self.access.dependency(&locator.url)
            }
            // With a token, whoever writes the repository could read the provider's whole API.
            Form::File | Form::Artifact => self.access.anonymous(),
            Form::Git { .. } => self.access.related(&locator.url, &source.repo_url, &parent),
        };
        let is_release = is_commit(&locator.revision) || Version::parse(&locator.revision).is_ok();
        Ok(Remote {
            is_shallow: is_release && matches!(locator.form, Form::Git { .. }),
            locator,
            credentials: credentials.with_proxy_of(&parent).into(),
            access: self.access.clone(),
            pass_credentials: passes_credentials(source),
        })
    }

    /// A failure needs no retry from the caller: a watched repository says when it is mended.
    async fn fetch(&self, remote: &Remote) -> Result<Snapshot, Error> {
        let Locator { form, revision, .. } = &remote.locator;
        // Only a hard refresh asks about a chart's exact version, so that it syncs while its server is down.
        if let (Form::Chart { .. }, Cache::Use) = (form, self.cache)
            && let Some(Ok(known)) = self.repositories.try_resolve(remote)
            && known.revision().trim_start_matches('v') == revision.trim_start_matches('v')
        {
            return Ok(known);
        }
        let snapshot = self.repositories.resolve(remote, self.freshness).await;
        snapshot.map_err(Error::invalid)
    }
}

pub(crate) fn refs(
    sources: &[Source],
    snapshots: &[Snapshot],
) -> Result<BTreeMap<String, Tree>, Error> {
    let mut refs = BTreeMap::new();
    for (source, snapshot) in sources.iter().zip(snapshots) {
        let name = &source.reference;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        if !name.chars().all(is_plain) {
            let text = format!("the ref {name:?} may hold only letters, digits, `_` and `-`");
            return Err(Error::invalid(text));
        }
        if !name.is_empty() && refs.insert(name.clone(), snapshot.tree()).is_some() {
            return Err(Error::invalid(format!("two sources have the ref {name:?}")));
        }
    }
    Ok(refs)
}
