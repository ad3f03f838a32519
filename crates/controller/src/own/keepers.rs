//! The applications through which a revert of the install would come.

use tiphys_manifest::{Key, Packed};
use tiphys_model::{
    Application,
    names::GROUP,
    settings::{CONFIG_MAP, PARAMS_CONFIG_MAP},
};
use tiphys_policy::project::namespace_enabled;

use super::identity::Identity;
use crate::{context::Context, document::Document, shared::Shared};

/// The applications whose status lists one of these objects of Tiphys's own cluster. That says so
/// even before their first sync, and while their source is broken.
pub(super) fn managing(shared: &Shared, keys: &[Key]) -> Vec<Application> {
    let (config, names) = (shared.config(), keys.iter().map(|key| &key.name));
    let names = Vec::from_iter(names.map(|name| format!(r#""name":"{name}""#)));
    // Searching costs far less than parsing, and nearly all have none.
    let mentions = |stored: &Packed| stored.mentions(&names);
    let manages = |app: &Application| {
        let (context, patterns) = (
            Context::new(shared, app),
            &config.settings.application_namespaces,
        );
        // Anyone can declare anything, and must not thereby get a say in upgrades.
        let mut listed = app.status.resources.iter().map(|each| each.key());
        context.is_at_home()
            && namespace_enabled(&app.metadata.namespace, &shared.namespace, patterns)
            && listed.any(|key| keys.contains(&key) && context.forbids(&key).is_none())
    };
    let all = shared.applications.all().into_iter().filter(mentions);
    all.filter_map(|stored| Some(Document::new(stored.unpack()).ok()?.app))
        .filter(manages)
        .collect()
}

/// The ConfigMaps that say how applications are synced.
pub(super) fn settings(shared: &Shared) -> [Key; 2] {
    [CONFIG_MAP, PARAMS_CONFIG_MAP].map(|name| Key::new("", "ConfigMap", &shared.namespace, name))
}

/// Whoever manages one of these manages the install.
pub(super) fn core(shared: &Shared, identity: &Identity) -> Vec<Key> {
    let workload = identity.workload.as_ref().or(identity.account.as_ref());
    Vec::from_iter(settings(shared).into_iter().chain(workload.cloned()))
}

/// The applications that manage the install, those that manage them or their projects, and so on.
#[derive(Default)]
pub(super) struct Chain {
    /// Each with its own key, and those of its project and its set.
    links: Vec<(Application, Vec<Key>)>,
}

impl Chain {
    pub fn find(shared: &Shared, identity: &Identity) -> Self {
        let (mut chain, mut wanted) = (Self::default(), core(shared, identity));
        while !wanted.is_empty() {
            for app in managing(shared, &std::mem::take(&mut wanted)) {
                let keys = supports(shared, &app);
                if !chain.links.iter().any(|(_, known)| *known == keys) {
                    wanted.extend(keys.iter().cloned());
                    chain.links.push((app, keys));
                }
            }
        }
        chain
    }

    /// Those of the applications that cannot do without this Application, project or set.
    pub fn resting_on(&self, key: &Key) -> Vec<&Application> {
        let links = self.links.iter().filter(|(_, keys)| keys.contains(key));
        links.map(|(app, _)| app).collect()
    }
}

fn supports(shared: &Shared, app: &Application) -> Vec<Key> {
    let (namespace, name) = (&app.metadata.namespace, &app.metadata.name);
    let mut keys = vec![
        Key::new(GROUP, "Application", namespace, name),
        Key::new(
            GROUP,
            "AppProject",
            &shared.namespace,
            app.spec.project_name(),
        ),
    ];
    let stored = shared.applications.get(namespace, name);
    let stored = stored.map(|stored| stored.unpack());
    let owners = (stored.iter()).flat_map(|it| it.list_at(&["metadata", "ownerReferences"]));
    let sets = owners.filter(|owner| owner["kind"] == "ApplicationSet");
    let names = sets.filter_map(|set| set["name"].as_str());
    keys.extend(names.map(|set| Key::new(GROUP, "ApplicationSet", namespace, set)));
    keys
}
