//! The monorepo's figures, held against the targets.

use std::time::Duration;

use crate::bench::layout::Kind;
use crate::usage::Usage;

const MAX_APPLIED: Duration = Duration::from_millis(500);

/// One commit. Times are from the sending of its webhook.
#[derive(Clone, Default)]
pub struct Round {
    pub changed: usize,
    pub renders: usize,
    pub rendered_only_those: bool,
    pub applied: Duration,
    /// Writes to other Applications that came before the change was live.
    pub overtaken_by: usize,
    pub all_reported: Duration,
    pub cpu_seconds: f64,
}

pub struct Report {
    pub apps: usize,
    pub one_app: Vec<(Kind, Vec<Round>)>,
    pub base: Round,
    pub usage: Usage,
}

impl Report {
    pub fn missed_targets(&self) -> Vec<&'static str> {
        let all = |check: fn(&Round) -> bool| {
            self.one_app
                .iter()
                .flat_map(|(_, rounds)| rounds)
                .all(check)
        };
        [
            (
                "webhook to applied",
                all(|round| round.applied <= MAX_APPLIED),
            ),
            ("one render", all(|round| round.rendered_only_those)),
            ("changed app first", all(|round| round.overtaken_by == 0)),
            ("a base's users", self.base.rendered_only_those),
        ]
        .into_iter()
        .filter_map(|(target, met)| (!met).then_some(target))
        .collect()
    }

    pub fn markdown(&self) -> String {
        let one_app = self
            .one_app
            .iter()
            .map(|(kind, rounds)| row(&format!("One {kind:?} app"), rounds));
        let base = row(
            &format!("A base of {} apps", self.base.changed),
            std::slice::from_ref(&self.base),
        );
        format!(
            "{} mixed apps in one repository; peak memory {:.0} MiB. Target for one app: 1 render, \
             applied within {MAX_APPLIED:?}, no other app first.

| Commit to | Renders | Applied, median | Applied, worst | Other apps written first | All revisions reported | CPU time |
|---|---|---|---|---|---|---|
{}{base}",
            self.apps,
            self.usage.peak_mib,
            String::from_iter(one_app),
        )
    }
}

/// Counts are the worst of the rounds, and other figures their median.
fn row(title: &str, rounds: &[Round]) -> String {
    let sorted = |value: fn(&Round) -> f64| {
        let mut values = Vec::from_iter(rounds.iter().map(value));
        values.sort_by(f64::total_cmp);
        values
    };
    let median = |value| sorted(value)[rounds.len() / 2];
    let worst = |value| sorted(value)[rounds.len() - 1];
    let millis = |round: &Round| round.applied.as_secs_f64() * 1000.0;
    format!(
        "| {title} | {} | {:.0} ms | {:.0} ms | {} | {:.1} s | {:.1} s |\n",
        worst(|round| round.renders as f64),
        median(millis),
        worst(millis),
        worst(|round| round.overtaken_by as f64),
        median(|round| round.all_reported.as_secs_f64()),
        median(|round| round.cpu_seconds),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_bad_round_misses_its_targets() {
        let good = Round {
            rendered_only_those: true,
            applied: MAX_APPLIED,
            ..Round::default()
        };
        let bad = Round {
            applied: MAX_APPLIED + Duration::from_millis(1),
            overtaken_by: 1,
            ..Round::default()
        };
        let report = |second: &Round| Report {
            apps: 10,
            one_app: vec![(Kind::Plain, vec![good.clone(), second.clone()])],
            base: second.clone(),
            usage: Usage::default(),
        };
        assert!(report(&good).missed_targets().is_empty());
        assert_eq!(report(&bad).missed_targets().len(), 4);
    }
}
