//! The Pods of Argo CD's controllers, and which of our namespaces each looks after.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use serde_json::{Value, json};
use tiphys_cluster::{Connection, Error, Mirror, Resource, Scope};
use tiphys_manifest::Object;
use tiphys_model::{
    names::{GROUP, STATUS_MANAGER},
    settings::PARAMS_CONFIG_MAP,
};
use tiphys_policy::project::namespace_enabled;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout},
};

use super::{AddOn, Claims, add_ons::Running};
use crate::{
    Controller,
    invocation::{Invocation, Program},
};

/// Where we do not look at every Pod.
const USUAL_NAMES: &str = "app.kubernetes.io/name in (argocd-application-controller,\
    argocd-applicationset-controller,argocd-notifications-controller,argocd-image-updater)";
/// A Pod whose text has none of these is not worth unpacking.
const MARKS: [&str; 3] = [
    "-controller",
    "argocd-notifications",
    "argocd-image-updater",
];
/// How long an answer about rights, ours or a Pod's, holds.
const RIGHTS_PERIOD: Duration = Duration::from_secs(60);
const QUESTION_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Lookout {
    /// With whether we may list them, once that is known.
    mirrors: Vec<(Arc<Mirror>, watch::Receiver<Option<bool>>)>,
    /// By a Pod's UID and program, for those in other namespaces.
    reaches: HashMap<(String, String), (Instant, Reach)>,
}

/// The namespaces that a controller looks after.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Reach {
    home: String,
    patterns: Vec<String>,
    /// Whether its account may write Applications in our control namespace, and in all.
    rights: (bool, bool),
}

impl Lookout {
    /// Keeps up a copy of a namespace's Pods, or for an empty one of all that have the usual names.
    pub fn watch<'a>(
        &mut self,
        controller: &'a Controller,
        namespace: &str,
        changed: &'a Notify,
    ) -> impl Future<Output = ()> + use<'a> {
        let (connection, namespace) = (controller.connection(), namespace.to_owned());
        let pods = Resource::namespaced("", "v1", "Pod", "pods");
        let scope = Scope {
            labels: if namespace.is_empty() {
                USUAL_NAMES
            } else {
                ""
            }
            .into(),
            namespace: namespace.clone(),
            ..Scope::default()
        };
        let mirror = Mirror::new(connection.clone(), pods.clone(), scope);
        let (is_allowed, known) = watch::channel(None);
        self.mirrors.push((mirror.clone(), known));
        async move {
            // Asked first, since a watch that is refused warns, and an install may well lack the right.
            while let Err(error) = connection.list(&pods, &namespace, USUAL_NAMES).await
                && error.code() == Some(403)
            {
                if is_allowed.send_replace(Some(false)).is_none()
                    && namespace == controller.namespace()
                {
                    tracing::warn!(%error, "cannot look for Argo CD's Pods; make sure that none runs");
                }
                sleep(RIGHTS_PERIOD).await;
            }
            is_allowed.send_replace(Some(true));
            mirror.run(|_, _| changed.notify_one()).await;
        }
    }

    pub async fn ready(&mut self) {
        for (mirror, known) in &mut self.mirrors {
            if known
                .wait_for(Option::is_some)
                .await
                .is_ok_and(|it| *it == Some(true))
            {
                mirror.ready_or_forbidden().await;
            }
        }
    }

    /// Those that have not ended, and may be Argo CD's.
    pub fn pods(&mut self) -> Vec<Object> {
        // A Pod that is no longer watched may have gone, and must not stop us for ever.
        let is_watched = |it: &&Arc<Mirror>| it.failure().and_then(|it| it.code()) != Some(403);
        let mirrors = self.mirrors.iter().map(|(it, _)| it).filter(is_watched);
        let pods = mirrors
            .flat_map(|mirror| mirror.all())
            .filter(|pod| pod.mentions(&MARKS));
        let mut pods = Vec::from_iter(pods.map(|pod| pod.unpack()));
        pods.retain(|pod| !matches!(pod.str_at(&["status", "phase"]), "Succeeded" | "Failed"));
        pods.sort_by_key(Object::key);
        self.reaches
            .retain(|(uid, _), _| pods.iter().any(|pod| pod.uid() == uid));
        pods
    }

    pub async fn add_ons(&mut self, controller: &Controller, pods: &[Object]) -> Vec<Running> {
        let mut running = Vec::new();
        for pod in pods {
            for invocation in Vec::from_iter(Invocation::all(pod.at(&["spec"]))) {
                let Some(add_on) = AddOn::of(&invocation) else {
                    continue;
                };
                let reach = self.reach(controller, pod, &invocation, add_on.title());
                let found = Running::new(add_on, pod, reach.await);
                // Two watches may have the same Pod.
                if !running.contains(&found) {
                    running.push(found);
                }
            }
        }
        running
    }

    pub async fn claims(&mut self, controller: &Controller, pods: &[Object]) -> Claims {
        let (mut claims, control) = (Claims::new(), controller.namespace());
        for pod in pods {
            for invocation in Vec::from_iter(Invocation::all(pod.at(&["spec"]))) {
                let title = match invocation.program {
                    Program::ApplicationController => "application controller",
                    Program::SetController => "ApplicationSet controller",
                    _ => continue,
                };
                let home = invocation.flag("namespace").last();
                let shared = if pod.namespace() == control && home.is_none_or(|it| it == control) {
                    vec![control.to_owned()]
                } else {
                    let reach = self.reach(controller, pod, &invocation, title).await;
                    reach.shared(controller, pod, invocation.program)
                };
                for namespace in shared {
                    let reason = reason(pod, title, &namespace);
                    claims.entry(namespace).or_insert(reason);
                }
            }
        }
        claims
    }

    /// While a question goes unanswered, the last answer stands.
    async fn reach(
        &mut self,
        controller: &Controller,
        pod: &Object,
        invocation: &Invocation<'_>,
        title: &str,
    ) -> Reach {
        let key = (pod.uid().to_owned(), title.to_owned());
        let known = self.reaches.get(&key).cloned();
        if known
            .as_ref()
            .is_none_or(|(at, _)| at.elapsed() > RIGHTS_PERIOD)
            && let Ok(Ok(reach)) =
                timeout(QUESTION_PATIENCE, Reach::of(controller, pod, invocation)).await
        {
            self.reaches.insert(key, (Instant::now(), reach.clone()));
            return reach;
        }
        // With none, an add-on is taken to look after its own namespace.
        let home = AddOn::of(invocation).map(|_| pod.namespace().to_owned());
        let unknown = Reach {
            home: home.unwrap_or_default(),
            ..Reach::default()
        };
        known.map_or(unknown, |(_, reach)| reach)
    }
}

impl Reach {
    async fn of(
        controller: &Controller,
        pod: &Object,
        invocation: &Invocation<'_>,
    ) -> Result<Self, Error> {
        let connection = controller.connection();
        let setting = |flag, variable| setting(connection, pod, invocation, flag, variable);
        let (flag, variable) = match invocation.program {
            Program::SetController => (
                "applicationset-namespaces",
                "ARGOCD_APPLICATIONSET_CONTROLLER_NAMESPACES",
            ),
            Program::ImageUpdater => ("watch-namespaces", "IMAGE_UPDATER_WATCH_NAMESPACES"),
            _ => ("application-namespaces", "ARGOCD_APPLICATION_NAMESPACES"),
        };
        let text = setting(flag, variable).await?;
        let mut home = invocation.flag("namespace").last().map(String::from);
        if invocation.program == Program::ImageUpdater {
            let given = setting("argocd-namespace", "ARGOCD_NAMESPACE").await?;
            home = Some(given).filter(|it| !it.is_empty());
        }
        // No tenant can start one there.
        let is_ours = AddOn::of(invocation).is_some() && pod.namespace() == controller.namespace();
        Ok(Self {
            home: home.unwrap_or_else(|| pod.namespace().into()),
            patterns: patterns(&text),
            rights: (
                is_ours || may_write(connection, pod, controller.namespace()).await?,
                is_ours || may_write(connection, pod, "").await?,
            ),
        })
    }

    /// Whether a Pod in `own` looks after `namespace`. Anyone can make one that looks like a controller's, so
    /// outside its own namespace it counts only if its account has a controller's rights.
    pub fn covers(&self, own: &str, control: &str, namespace: &str) -> bool {
        let is_trusted = namespace == own || self.rights.1 || self.rights.0 && namespace == control;
        is_trusted && namespace_enabled(namespace, &self.home, &self.patterns)
    }

    fn shared(&self, controller: &Controller, pod: &Object, program: Program) -> Vec<String> {
        let (control, apps) = (controller.namespace(), &controller.shared.applications);
        let params = controller.mirrors().params.get(control, PARAMS_CONFIG_MAP);
        let for_sets = params.map(|it| {
            patterns(
                it.unpack()
                    .str_at(&["data", "applicationsetcontroller.namespaces"]),
            )
        });
        let for_sets = for_sets.unwrap_or_default();
        let is_shared = |namespace: &String| {
            self.covers(pod.namespace(), control, namespace)
                && controller.serves(namespace)
                && (program != Program::SetController
                    || namespace_enabled(namespace, control, &for_sets))
        };
        let used = BTreeSet::from_iter(apps.names().into_iter().map(|(namespace, _)| namespace));
        used.into_iter().filter(is_shared).collect()
    }
}

fn patterns(text: &str) -> Vec<String> {
    let all = text.split([',', '\n']).map(str::trim);
    all.filter(|it| !it.is_empty()).map(Into::into).collect()
}

/// What we may not ask counts as absent.
fn unless_forbidden<T: Default>(answer: Result<T, Error>) -> Result<T, Error> {
    match answer {
        Err(error) if error.code() == Some(403) => Ok(T::default()),
        other => other,
    }
}

/// A flag's values, or else its variable's.
async fn setting(
    connection: &Connection,
    pod: &Object,
    invocation: &Invocation<'_>,
    flag: &'static str,
    variable: &'static str,
) -> Result<String, Error> {
    let text = Vec::from_iter(invocation.flag(flag)).join(",");
    let entry = invocation.variables().filter(|it| it["name"] == variable);
    let entry = entry.last().filter(|_| text.is_empty());
    match entry {
        Some(entry) => value_of(connection, pod.namespace(), entry).await,
        None => Ok(text),
    }
}

async fn value_of(
    connection: &Connection,
    namespace: &str,
    entry: &Value,
) -> Result<String, Error> {
    let source = &entry["valueFrom"]["configMapKeyRef"];
    let (Some(name), Some(key)) = (source["name"].as_str(), source["key"].as_str()) else {
        return Ok(entry["value"].as_str().unwrap_or_default().into());
    };
    let config_maps = Resource::namespaced("", "v1", "ConfigMap", "configmaps");
    let found = unless_forbidden(connection.get(&config_maps, namespace, name).await)?;
    Ok(found.map_or(String::new(), |it| it.str_at(&["data", key]).into()))
}

async fn may_write(connection: &Connection, pod: &Object, namespace: &str) -> Result<bool, Error> {
    let (group, kind) = ("authorization.k8s.io", "SubjectAccessReview");
    let reviews = Resource {
        namespaced: false,
        ..Resource::namespaced(group, "v1", kind, "subjectaccessreviews")
    };
    let (home, account) = (pod.namespace(), pod.str_at(&["spec", "serviceAccountName"]));
    let review = Object::new(json!({
        "apiVersion": reviews.api_version(),
        "kind": kind,
        "spec": {
            "user": format!("system:serviceaccount:{home}:{account}"),
            "groups": ["system:serviceaccounts", format!("system:serviceaccounts:{home}")],
            "resourceAttributes": {"group": GROUP, "resource": "applications", "verb": "patch", "namespace": namespace},
        },
    }));
    let answer = connection.create(&reviews, &review, STATUS_MANAGER).await;
    unless_forbidden(answer.map(|it| *it.at(&["status", "allowed"]) == true))
}

fn reason(pod: &Object, title: &str, shared: &str) -> String {
    let (namespace, name) = (pod.namespace(), pod.name());
    let remedy = if pod.is_being_deleted() {
        "It is terminating, and Tiphys goes on once it has gone. If its node is lost, delete it with --force".into()
    } else if namespace == shared {
        format!(
            "Stop it with `kubectl -n {namespace} {}`, and Tiphys goes on by itself",
            stopping(pod)
        )
    } else {
        format!("Stop it, or take {shared} out of its namespaces and restart it")
    };
    format!(
        "Argo CD's {title} runs in the Pod {namespace}/{name}, and looks after the namespace {shared} too. {remedy}"
    )
}

pub(super) fn stopping(pod: &Object) -> String {
    let owners = pod.list_at(&["metadata", "ownerReferences"]);
    let owner = owners.iter().find(|it| it["controller"] == true);
    let owner = owner.and_then(|it| Some((it["kind"].as_str()?, it["name"].as_str()?)));
    let hash = pod
        .label("pod-template-hash")
        .map(|hash| format!("-{hash}"));
    match owner {
        None => format!("delete pod {}", pod.name()),
        Some((kind, name)) => match hash.and_then(|hash| name.strip_suffix(&hash)) {
            Some(name) => format!("scale deployment {name} --replicas=0"),
            None => format!("scale {} {name} --replicas=0", kind.to_lowercase()),
        },
    }
}
