//! Renders through the cache: each distinct render runs once, and only so many at a time.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tiphys_manifest::{Digest, Hasher};
use tiphys_plugin::Plugins;
use tiphys_source::Tree;
use tiphys_toolbox::Toolbox;
use tokio::sync::{Semaphore, watch};

use crate::{
    ClusterInfo, Error, Options, Rendered, Request,
    apart::Client,
    cache::Bounded,
    error::Lack,
    lanes::{Lane, Lanes},
    plan::{Job, Plan, Recipe},
    plugin::{self, Candidate},
    tool::Programs,
    troubles::Troubles,
};

/// Room for the recipes of some 40,000 requests.
const RECIPE_BYTES: usize = 4 << 20;
/// Of fetching submodules, in one attempt. The next attempt goes on from there.
const MAX_ROUNDS: usize = 100;
/// Tools running at once in renderers apart, each of which keeps its own limit.
const WIDTH_APART: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cache {
    Use,
    /// Renders anew, and replaces what the cache held.
    Bypass,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Directories parsed and charts or kustomizations built, whether or not that worked.
    pub renders: u64,
    /// Requests answered from the cache, or by joining a render that was under way.
    pub hits: u64,
    /// Requests for which the tree had to be read to find the inputs.
    pub plans: u64,
    /// Held by cached results now.
    pub cache_bytes: usize,
}

type Planning<T> = fn(&Tree, &Request, &Programs) -> Result<T, Error>;
type Outcome = Result<Arc<Rendered>, Error>;

enum Work {
    Plan(Box<Plan>),
    Plugin(Box<plugin::Job>),
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Renderer(Arc<Inner>);

struct Inner {
    options: Options,
    toolbox: Toolbox,
    plugins: Plugins,
    state: Mutex<State>,
    // Apart, so that slow charts hold up no plain directory and no cached result.
    planning: Semaphore,
    parsing: Semaphore,
    tools: Lanes,
}

struct State {
    /// By tree and request, so that a hit reads nothing.
    recipes: Bounded<Result<Recipe, Error>>,
    outcomes: Bounded<Outcome>,
    /// Results that a caller still holds cost nothing to keep. So an app in use keeps its chart's
    /// random values, however small the cache.
    evicted: HashMap<Digest, Weak<Rendered>>,
    running: HashMap<Digest, watch::Receiver<Option<Outcome>>>,
    troubles: Troubles,
    counters: Counters,
}

impl Renderer {
    pub fn new(options: Options) -> Self {
        let permits = || Semaphore::new(options.concurrency.max(1));
        let exclusions = options.plugin_exclusions.clone();
        let (width, plugins) = match &options.apart {
            Some(client) => (WIDTH_APART, Plugins::of(client.clone(), exclusions)),
            None => (
                options.concurrency,
                Plugins::new(&options.plugin_dir, exclusions),
            ),
        };
        Self(Arc::new(Inner {
            state: Mutex::new(State {
                recipes: Bounded::new(RECIPE_BYTES),
                outcomes: Bounded::new(options.cache_bytes),
                evicted: HashMap::new(),
                running: HashMap::new(),
                troubles: Troubles::default(),
                counters: Counters::default(),
            }),
            planning: permits(),
            parsing: permits(),
            tools: Lanes::new(width),
            plugins,
            toolbox: Toolbox::new(options.work_dir.join("tools")),
            options,
        }))
    }

    /// A caller who gives up cancels nothing for the others. A local tree is never cached.
    pub async fn render(&self, tree: &Tree, request: &Request, cache: Cache) -> Outcome {
        // Thousands may wait in here, so what only some of them need is boxed.
        if let Some(job) = Box::pin(self.plugin(tree, request)).await? {
            let (key, work) = (job.key, Work::Plugin(Box::new(job)));
            return self.through_cache(key, work, request, cache).await;
        }
        if let Some(outcome) = (cache == Cache::Use)
            .then(|| self.try_render(tree, request))
            .flatten()
        {
            return outcome;
        }
        let Some(id) = self.id(tree, request) else {
            let uncached = async {
                let plan = self.plan(tree, request, Plan::new).await?;
                self.run(Box::new(plan), &request.cluster, Lane::Quick)
                    .await
            };
            return Box::pin(uncached).await;
        };
        let planned = self.plan(tree, request, |tree, request, programs| {
            let plan = Plan::new(tree, request, programs)?;
            plan.recipe().map(|recipe| (Box::new(plan), recipe))
        });
        let planned = planned.await;
        let recipe = planned.as_ref().map(|(_, recipe)| *recipe);
        if !recipe.is_err_and(Error::is_transient) {
            let bytes = recipe.err().map_or(0, Error::size);
            let recipe = recipe.map_err(Error::clone);
            self.0.state.lock().recipes.insert(id, recipe, bytes);
        }
        let (plan, recipe) = planned?;
        let key = recipe.key(&request.cluster);
        self.through_cache(key, Work::Plan(plan), request, cache)
            .await
    }

    /// What a recipe is remembered by.
    fn id(&self, tree: &Tree, request: &Request) -> Option<Digest> {
        let id = request.digest(tree.id()?);
        Some(match self.apart() {
            Some(client) => Hasher::default()
                .digest(id)
                .json(&client.edition())
                .finish(),
            None => id,
        })
    }

    /// The plugin that renders this source, if any does.
    pub(crate) async fn plugin(
        &self,
        tree: &Tree,
        request: &Request,
    ) -> Result<Option<plugin::Job>, Error> {
        if let Some(client) = self.apart() {
            client.first_contact().await;
        }
        if !Candidate::is_possible(&self.0.plugins, request) {
            return Ok(None);
        }
        let candidate = self.plan(tree, request, |tree, request, _| {
            Candidate::of(tree, request)
        });
        match candidate.await? {
            Some(candidate) => (candidate.choose(&self.0.plugins).await).map_err(|e| self.blame(e)),
            None => Ok(None),
        }
    }

    /// Where a plugin seems missing because the renderer is, says that instead.
    pub(crate) fn blame(&self, error: Error) -> Error {
        let client = self.apart().filter(|_| error.is_transient());
        client.and_then(Client::outage).unwrap_or(error)
    }

    fn apart(&self) -> Option<&Client> {
        self.0.options.apart.as_ref()
    }

    async fn through_cache(
        &self,
        key: Digest,
        work: Work,
        request: &Request,
        cache: Cache,
    ) -> Outcome {
        let mut running = {
            let mut state = self.0.state.lock();
            if let Some(outcome) = (cache == Cache::Use).then(|| state.hit(key)).flatten() {
                return outcome;
            }
            if cache == Cache::Use {
                state.troubles.check(key)?;
            }
            self.join_or_start(&mut state, key, work, request)
        };
        let outcome = running.wait_for(Option::is_some).await;
        let outcome = outcome.ok().and_then(|outcome| outcome.clone());
        outcome.unwrap_or_else(|| Err(interrupted()))
    }

    /// What [`Self::render`] would answer, if it has answered for this very tree and request
    /// without a plugin.
    pub fn try_render(&self, tree: &Tree, request: &Request) -> Option<Outcome> {
        let id = self.id(tree, request)?;
        let recipe = self.0.state.lock().recipes.get(id)?;
        match recipe.map(|recipe| recipe.key(&request.cluster)) {
            Ok(key) => self.0.state.lock().hit(key),
            Err(error) => {
                self.0.state.lock().counters.hits += 1;
                Some(Err(error))
            }
        }
    }

    pub(crate) fn plugins(&self) -> &Plugins {
        &self.0.plugins
    }

    pub(crate) fn toolbox(&self) -> &Toolbox {
        &self.0.toolbox
    }

    pub fn plugin_names(&self) -> Vec<String> {
        self.0.plugins.names()
    }

    /// Changes when a plugin's sidecar starts or stops, which may change any render. So it does
    /// when renderers apart have other tools, or are back after a render has failed for lack of one.
    pub fn plugins_generation(&self) -> Digest {
        match self.apart() {
            Some(client) => client.generation(),
            None => self.0.plugins.generation(),
        }
    }

    /// Waits for a generation other than `seen`. Sidecars come by a mounted directory, so where
    /// there is none this never looks again.
    pub async fn plugins_changed(&self, seen: Digest) -> Digest {
        if let Some(client) = self.apart() {
            return client.changed(seen).await;
        }
        if !self.0.options.plugin_dir.is_dir() {
            return std::future::pending().await;
        }
        self.0.plugins.changed(seen).await
    }

    pub fn counters(&self) -> Counters {
        let state = self.0.state.lock();
        Counters {
            cache_bytes: state.outcomes.bytes(),
            ..state.counters
        }
    }

    /// Fetches the submodules that planning runs into, one round at a time.
    pub(crate) async fn plan<T: Send + 'static>(
        &self,
        tree: &Tree,
        request: &Request,
        work: Planning<T>,
    ) -> Result<T, Error> {
        for _ in 0..MAX_ROUNDS {
            let planned = self.plan_once(tree, request, work).await;
            match planned.as_ref().err().and_then(Error::lack) {
                Some(Lack::Files) => {
                    Box::pin(tree.complete(&[])).await?;
                    for other in request.other_trees() {
                        Box::pin(other.complete(&[])).await?;
                    }
                }
                _ => return planned,
            }
        }
        self.plan_once(tree, request, work).await
    }

    async fn plan_once<T: Send + 'static>(
        &self,
        tree: &Tree,
        request: &Request,
        work: Planning<T>,
    ) -> Result<T, Error> {
        let _permit = self.0.planning.acquire().await;
        self.0.state.lock().counters.plans += 1;
        let (inner, tree, request) = (self.0.clone(), tree.clone(), request.clone());
        blocking(move || {
            let programs = Programs {
                settings: &request.tools,
                options: &inner.options,
                toolbox: &inner.toolbox,
            };
            work(&tree, &request, &programs)
        })
        .await
    }

    fn join_or_start(
        &self,
        state: &mut State,
        key: Digest,
        work: Work,
        request: &Request,
    ) -> watch::Receiver<Option<Outcome>> {
        let is_alive = |running: &&watch::Receiver<_>| running.has_changed().is_ok();
        if let Some(running) = state.running.get(&key).filter(is_alive) {
            state.counters.hits += 1;
            return running.clone();
        }
        let (done, running) = watch::channel(None);
        state.running.insert(key, running.clone());
        let (renderer, cluster) = (self.clone(), request.cluster.clone());
        tracing::info!(
            app = request.instance_name(),
            revision = request.revision,
            "rendering"
        );
        let lane = state.troubles.lane(key);
        tokio::spawn(async move {
            let inner = &renderer.0;
            let outcome = match work {
                Work::Plan(plan) => renderer.run(plan, &cluster, lane).await,
                // A sidecar has limits of its own, and its memory is not ours.
                Work::Plugin(job) => {
                    inner.state.lock().counters.renders += 1;
                    let rendered = Box::pin(job.run(&inner.plugins)).await;
                    rendered
                        .map(Arc::new)
                        .map_err(|error| renderer.blame(error))
                }
            };
            renderer.0.state.lock().finish(key, &outcome);
            done.send_replace(Some(outcome));
        });
        running
    }

    async fn run(&self, plan: Box<Plan>, cluster: &ClusterInfo, lane: Lane) -> Outcome {
        Box::pin(plan.complete()).await?;
        self.0.state.lock().counters.renders += 1;
        let is_parsed = matches!(&plan.job, Job::Directory(job) if !job.runs_jsonnet());
        // Made only in its turn, so that a long queue holds little memory.
        let run = move || {
            Box::pin(async move {
                let Plan { inputs, job } = *plan;
                match job {
                    Job::Directory(job) => job.run(inputs, &self.0.options).await,
                    Job::Tool(job) => job.run(inputs, cluster, &self.0.options).await,
                }
            })
        };
        let rendered = if is_parsed {
            let _permit = self.0.parsing.acquire().await;
            run().await
        } else {
            self.0.tools.enter(lane).await.hold(run()).await
        };
        rendered.map(Arc::new)
    }
}

impl State {
    fn hit(&mut self, key: Digest) -> Option<Outcome> {
        let still_held = || self.evicted.get(&key)?.upgrade().map(Ok);
        let outcome = self.outcomes.get(key).or_else(still_held)?;
        self.counters.hits += 1;
        Some(outcome)
    }

    fn finish(&mut self, key: Digest, outcome: &Outcome) {
        self.running.remove(&key);
        self.troubles.note(key, outcome.as_ref().err());
        let bytes = match outcome {
            Ok(rendered) => rendered.size(),
            Err(error) if error.is_transient() => return,
            Err(error) => error.size(),
        };
        self.evicted.remove(&key);
        let evicted = self.outcomes.insert(key, outcome.clone(), bytes);
        if !evicted.is_empty() {
            self.evicted.retain(|_, held| held.strong_count() > 0);
        }
        let weak = |(key, outcome): (Digest, Outcome)| Some((key, Arc::downgrade(&outcome.ok()?)));
        self.evicted.extend(evicted.into_iter().filter_map(weak));
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let result = tokio::task::spawn_blocking(work).await;
    result.unwrap_or_else(|_| Err(interrupted()))
}

fn interrupted() -> Error {
    Error::transient("the render was interrupted")
}
