//! The dry run before a prune. Prunes go first in a wave, so without it a commit that renames an
//! object and spoils it would delete the old one and then fail to create the new.

use std::collections::BTreeSet;

use tiphys_cluster::Effect;
use tiphys_manifest::Key;
use tiphys_model::{Departure, OperationState, ResourceResult};
use tiphys_sync::{Action, prunes_last};

use crate::{execute::Executor, observe::Observations, verdict};

/// Why `actions` should wait, if they prune while something still to be applied would be refused.
pub(crate) async fn objection(
    executor: &Executor<'_>,
    actions: &[Action],
    state: &OperationState,
    observations: &mut Observations,
) -> Option<String> {
    let (context, targets, request) = (
        executor.context,
        executor.targets,
        state.operation.sync.as_ref()?,
    );
    let doomed: Vec<&Key> = actions
        .iter()
        .filter_map(|action| {
            if let Action::Prune { key, .. } = action {
                Some(key)
            } else {
                None
            }
        })
        .collect();
    if doomed.is_empty()
        || prunes_last(&state.operation)
        || !context.departures.has(Departure::DeletionGuard)
    {
        return None;
    }
    let begun: BTreeSet<Key> = state.results().iter().map(ResourceResult::key).collect();
    let mut applies = Vec::new();
    for (index, target) in targets.list.iter().enumerate() {
        let Some(item) = targets.item(index).filter(|item| !item.is_hook()) else {
            continue;
        };
        if begun.contains(&target.key) || !request.selects(&target.key) {
            continue;
        }
        if let Some(seen) = observations.seen.get_mut(&target.key)
            && verdict::judge(context, item, seen)
                .await
                .is_ok_and(|verdict| !verdict.answer.differs)
        {
            continue;
        }
        let live = observations.seen.get(&target.key).map(|seen| &*seen.live);
        applies.push(Action::apply(index, target, live, request, None));
    }
    let results = Executor {
        effect: Effect::DryRun,
        ..*executor
    }
    .run(applies, observations)
    .await;
    results.into_iter().find_map(|(action, result)| {
        let Action::Apply { target, .. } = action else {
            return None;
        };
        let (key, cause) = (&targets.list.get(target)?.key, result.err()?);
        (!needs_room(key, &cause, &doomed)).then(|| format!("{key} would be refused"))
    })
}

/// Whether an object to be pruned may itself be the cause: an admission rule, or the holder of a
/// quota, a port or address, or an Ingress's host. Then only pruning first can work.
fn needs_room(key: &Key, cause: &str, doomed: &[&Key]) -> bool {
    let replaces_its_kind = doomed.iter().any(|old| old.is(&key.group, &key.kind));
    let is_taken = cause.contains("already allocated")
        || (key.kind == "Ingress" && cause.contains("denied the request"));
    let drops_a_rule = doomed.iter().any(|old| {
        old.group == "admissionregistration.k8s.io"
            && cause.contains(if old.kind.contains("Webhook") {
                "webhook"
            } else {
                &old.name
            })
    });
    drops_a_rule || cause.contains("exceeded quota") || (replaces_its_kind && is_taken)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refusal_that_the_prune_could_lift_lets_it_go_first() {
        let key = |group, kind| Key::new(group, kind, "", "strict");
        let (ingress, service) = (key("networking.k8s.io", "Ingress"), key("", "Service"));
        let webhooks = key(
            "admissionregistration.k8s.io",
            "ValidatingWebhookConfiguration",
        );
        let denial = r#"admission webhook "a" denied the request"#;
        let cases = [
            (&ingress, denial, &ingress, true),
            (&ingress, denial, &service, false),
            (&service, denial, &service, false),
            (&service, denial, &webhooks, true),
            (&service, "spec.ports: Required value", &webhooks, false),
            (
                &service,
                "provided port is already allocated",
                &service,
                true,
            ),
            (&service, "exceeded quota: q", &ingress, true),
        ];
        for (refused, cause, doomed, expected) in cases {
            assert_eq!(
                needs_room(refused, cause, &[doomed]),
                expected,
                "{refused}, {cause}, {doomed}"
            );
        }
    }
}
