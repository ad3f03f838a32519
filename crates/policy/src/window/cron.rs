//! Five-field cron schedules in the dialect that Argo CD takes, on a wall clock.
//!
//! Cron libraries each have a dialect of their own, and differ on when the two day fields combine.

use std::{iter::successors, str::FromStr};

use jiff::civil::{Date, DateTime};

/// The longest wait for a date that exists: 29 February, across a century.
const MAX_GAP_DAYS: usize = 8 * 366;

pub(super) struct Schedule {
    minutes: Set,
    hours: Set,
    days: Set,
    months: Set,
    weekdays: Set,
}

/// The values that one field selects.
#[derive(Clone, Copy, Default)]
struct Set {
    bits: u64,
    /// Written as `*` or `?`, which is not the same as listing every value.
    wildcard: bool,
}

struct Field {
    label: &'static str,
    min: u8,
    max: u8,
    /// Names for the values from `min` up.
    names: &'static [&'static str],
}

const MINUTE: Field = Field {
    label: "minute",
    min: 0,
    max: 59,
    names: &[],
};
const HOUR: Field = Field {
    label: "hour",
    min: 0,
    max: 23,
    names: &[],
};
const DAY: Field = Field {
    label: "day of the month",
    min: 1,
    max: 31,
    names: &[],
};
const MONTH: Field = Field {
    label: "month",
    min: 1,
    max: 12,
    names: &[
        "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
    ],
};
const WEEKDAY: Field = Field {
    label: "day of the week",
    min: 0,
    max: 6,
    names: &["sun", "mon", "tue", "wed", "thu", "fri", "sat"],
};

impl FromStr for Schedule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let [minutes, hours, days, months, weekdays] =
            text.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return Err(
                "expected five fields: minute, hour, day of the month, month and day of the week"
                    .into(),
            );
        };
        let schedule = Self {
            minutes: MINUTE.read(minutes)?,
            hours: HOUR.read(hours)?,
            days: DAY.read(days)?,
            months: MONTH.read(months)?,
            weekdays: WEEKDAY.read(weekdays)?,
        };
        let exists = |month| {
            schedule
                .days
                .values()
                .any(|day| Date::new(2000, month, day).is_ok())
        };
        if schedule.weekdays.wildcard && !schedule.months.values().any(exists) {
            return Err("no such date exists".into());
        }
        Ok(schedule)
    }
}

impl Schedule {
    pub(super) fn first_after(&self, clock: DateTime) -> Option<DateTime> {
        let dates = successors(Some(clock.date()), |date| date.tomorrow().ok()).take(MAX_GAP_DAYS);
        dates.filter(|date| self.falls_on(*date)).find_map(|date| {
            let hours = self
                .hours
                .values()
                .filter(|hour| date > clock.date() || *hour >= clock.hour());
            hours
                .flat_map(|hour| self.starts(date, hour))
                .find(|start| *start > clock)
        })
    }

    pub(super) fn last_until(&self, clock: DateTime) -> Option<DateTime> {
        let dates = successors(Some(clock.date()), |date| date.yesterday().ok()).take(MAX_GAP_DAYS);
        dates.filter(|date| self.falls_on(*date)).find_map(|date| {
            let hours = self
                .hours
                .values()
                .filter(|hour| date < clock.date() || *hour <= clock.hour());
            hours
                .flat_map(|hour| self.starts(date, hour))
                .rfind(|start| *start <= clock)
        })
    }

    fn starts(&self, date: Date, hour: i8) -> impl DoubleEndedIterator<Item = DateTime> {
        self.minutes
            .values()
            .map(move |minute| date.at(hour, minute, 0, 0))
    }

    fn falls_on(&self, date: Date) -> bool {
        let by_day = self.days.has(date.day());
        let by_weekday = self.weekdays.has(date.weekday().to_sunday_zero_offset());
        let either_is_enough = !self.days.wildcard && !self.weekdays.wildcard;
        self.months.has(date.month())
            && if either_is_enough {
                by_day || by_weekday
            } else {
                by_day && by_weekday
            }
    }
}

impl Set {
    fn has(self, value: i8) -> bool {
        self.bits >> value & 1 == 1
    }

    fn values(self) -> impl DoubleEndedIterator<Item = i8> {
        let (low, high) = (
            self.bits.trailing_zeros(),
            u64::BITS - self.bits.leading_zeros(),
        );
        (low as i8..high as i8).filter(move |value| self.has(*value))
    }
}

impl Field {
    fn read(&self, text: &str) -> Result<Set, String> {
        let mut set = Set::default();
        for item in text.split(',').filter(|item| !item.is_empty()) {
            let (range, step) = item
                .split_once('/')
                .map_or((item, None), |(range, step)| (range, Some(step)));
            let wildcard = matches!(range, "*" | "?");
            let (low, high) = match range.split_once('-') {
                _ if wildcard => (self.min, self.max),
                Some((low, high)) => (self.value(low)?, self.value(high)?),
                None if step.is_some() => (self.value(range)?, self.max),
                None => (self.value(range)?, self.value(range)?),
            };
            if low > high {
                return Err(format!("the {} range {range} runs backwards", self.label));
            }
            let step = (step
                .unwrap_or("1")
                .parse::<usize>()
                .ok()
                .filter(|step| *step > 0))
            .ok_or_else(|| format!("the {} step in {item} is not a number above 0", self.label))?;
            set.bits = (low..=high)
                .step_by(step)
                .fold(set.bits, |bits, value| bits | 1 << value);
            set.wildcard |= wildcard && step == 1;
        }
        if set.bits == 0 {
            return Err(format!("the {} is empty", self.label));
        }
        Ok(set)
    }

    fn value(&self, text: &str) -> Result<u8, String> {
        let values = self.min..=self.max;
        let named = values
            .clone()
            .zip(self.names)
            .find(|(_, name)| name.eq_ignore_ascii_case(text));
        (named.map(|(value, _)| value).or_else(|| text.parse().ok()))
            .filter(|value| values.contains(value))
            .ok_or_else(|| {
                format!(
                    "the {} {text:?} is not from {} to {}",
                    self.label, self.min, self.max
                )
            })
    }
}
