//! Figures side by side, and Tiphys's held against their targets.

use std::collections::{BTreeMap, BTreeSet};

use super::Subject;

#[derive(Default)]
pub struct Sheet {
    rows: Vec<Row>,
    remarks: Vec<String>,
}

#[derive(Default)]
struct Row {
    measure: String,
    unit: &'static str,
    values: BTreeMap<Subject, f64>,
    limit: Option<f64>,
    /// The limit is also a tenth of Argo CD's best figure, and this much more.
    above_tenth: Option<f64>,
}

/// One subject's figures on one topic.
pub struct Column<'a> {
    sheet: &'a mut Sheet,
    subject: Subject,
    topic: String,
}

/// A figure that has been noted. Only Tiphys's take targets.
pub struct Cell<'a>(Option<&'a mut Row>);

impl Column<'_> {
    pub fn note(&mut self, measure: &str, value: f64, unit: &'static str) -> Cell<'_> {
        let (measure, rows) = (format!("{}: {measure}", self.topic), &mut self.sheet.rows);
        eprintln!(
            "{}, {measure}: {}",
            self.subject.title(),
            written(value, unit)
        );
        let at = rows.iter().position(|row| row.measure == measure);
        let at = at.unwrap_or_else(|| {
            rows.push(Row {
                measure,
                unit,
                ..Row::default()
            });
            rows.len() - 1
        });
        rows[at].values.insert(self.subject, value);
        Cell((self.subject == Subject::Tiphys).then(|| &mut rows[at]))
    }
}

impl Cell<'_> {
    pub fn at_most(&mut self, limit: f64) -> &mut Self {
        self.0.iter_mut().for_each(|row| row.limit = Some(limit));
        self
    }

    pub fn tenth_of_peer(&mut self, and: f64) -> &mut Self {
        (self.0.iter_mut()).for_each(|row| row.above_tenth = Some(and));
        self
    }
}

impl Row {
    /// Each limit that is known, and whether it is met.
    fn targets(&self) -> impl Iterator<Item = (f64, bool)> {
        let peers = self.values.range(Subject::Defaults..);
        let best = peers.map(|(_, value)| *value).min_by(f64::total_cmp);
        let tenth = (best.zip(self.above_tenth)).map(|(best, more)| best / 10.0 + more);
        let ours = self.values.get(&Subject::Tiphys).copied();
        (self.limit.into_iter().chain(tenth)).map(move |limit| (limit, ours <= Some(limit)))
    }
}

impl Sheet {
    pub fn column(&mut self, subject: Subject, topic: impl Into<String>) -> Column<'_> {
        Column {
            sheet: self,
            subject,
            topic: topic.into(),
        }
    }

    pub fn remark(&mut self, sentence: String) {
        eprintln!("{sentence}");
        self.remarks.push(sentence);
    }

    pub fn missed_target(&self) -> Option<&'static str> {
        let mut all = self.rows.iter().flat_map(Row::targets);
        all.any(|(_, is_met)| !is_met)
            .then_some("the targets that are marked")
    }

    pub fn markdown(&self) -> String {
        let subjects = BTreeSet::from_iter(self.rows.iter().flat_map(|row| row.values.keys()));
        let line = |first: &str, cell: &dyn Fn(Subject) -> String, last: &str| {
            let cells = Vec::from_iter(subjects.iter().map(|subject| cell(**subject)));
            format!("| {first} | {} | {last} |\n", cells.join(" | "))
        };
        let mut text = line("Measure", &|subject| subject.title().into(), "At most");
        text += &line("---", &|_| "---".into(), "---");
        for row in &self.rows {
            let target = |(limit, is_met): (f64, bool)| {
                written(limit, row.unit) + if is_met { "" } else { " (missed)" }
            };
            let value = |subject| row.values.get(&subject).map(|it| written(*it, row.unit));
            let targets = Vec::from_iter(row.targets().map(target)).join(", ");
            text += &line(&row.measure, &|it| value(it).unwrap_or_default(), &targets);
        }
        text + "\n" + &self.remarks.join(" ")
    }
}

fn written(value: f64, unit: &str) -> String {
    let decimals = match value.abs() {
        size if size >= 100.0 || unit.is_empty() => 0,
        size if size >= 1.0 => 1,
        _ => 2,
    };
    format!("{value:.decimals$} {unit}").trim_end().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiphys_is_held_against_the_limit_and_a_tenth_of_the_better_peer() {
        let sheet = |ours, peers: &[(Subject, f64)]| {
            let mut sheet = Sheet::default();
            for (subject, value) in [(Subject::Tiphys, ours)].iter().chain(peers) {
                let mut column = sheet.column(*subject, "Idle");
                let limit = if *subject == Subject::Tiphys {
                    50.0
                } else {
                    0.0
                };
                (column.note("memory", *value, "MiB").at_most(limit)).tenth_of_peer(1.0);
            }
            sheet
        };
        let peers = [(Subject::Defaults, 900.0), (Subject::Tuned, 400.0)];
        assert_eq!(sheet(50.0, &[]).missed_target(), None);
        assert!(sheet(50.1, &[]).missed_target().is_some());
        assert_eq!(sheet(41.0, &peers).missed_target(), None);
        let row = "| Idle: memory | 42.0 MiB | 900 MiB | 400 MiB | 50.0 MiB, 41.0 MiB (missed) |";
        assert_eq!(sheet(42.0, &peers).markdown().lines().nth(2), Some(row));
    }
}
