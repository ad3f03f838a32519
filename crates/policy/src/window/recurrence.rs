//! When one window is open.
//!
//! As in Argo CD, both ends are read off the zone's wall clock: eight hours from 22:00 end at 06:00,
//! also on the night when the clocks change.

use jiff::{
    SignedDuration, Timestamp,
    civil::DateTime,
    tz::{TimeZone, TimeZoneDatabase},
};
use tiphys_model::{SyncWindow, parse_duration};

use super::{Fault, cron::Schedule};

/// How many overlapping openings are followed in search of the end. `* * * * *` has none.
const MAX_OVERLAPS: usize = 64;
/// How many changes of the clocks are followed. A window may lie in the hour that they always skip.
const MAX_CLOCK_CHANGES: usize = 4;

pub(super) struct Recurrence {
    schedule: Schedule,
    duration: SignedDuration,
    zone: TimeZone,
}

impl Recurrence {
    pub(super) fn read(window: &SyncWindow) -> Result<Self, Fault> {
        let bad_schedule = |cause| ("schedule", format!("{:?}: {cause}", window.schedule));
        let mut zone = time_zone(&window.time_zone).map_err(|cause| ("timeZone", cause))?;
        let mut fields = window.schedule.as_str();
        let prefixed = fields
            .strip_prefix("CRON_TZ=")
            .or_else(|| fields.strip_prefix("TZ="));
        if let Some((name, rest)) = prefixed.and_then(|text| text.split_once(' ')) {
            if zone != TimeZone::UTC {
                return Err(bad_schedule(
                    "give the time zone here or in timeZone, not in both".into(),
                ));
            }
            (zone, fields) = (time_zone(name).map_err(bad_schedule)?, rest);
        }
        let schedule = fields.parse().map_err(bad_schedule)?;
        Ok(Self {
            schedule,
            duration: duration(&window.duration).map_err(|cause| ("duration", cause))?,
            zone,
        })
    }

    pub(super) fn is_open(&self, at: Timestamp) -> bool {
        self.open_until(self.zone.to_datetime(at)).is_some()
    }

    pub(super) fn next_change(&self, now: Timestamp) -> Option<Timestamp> {
        if self.duration.is_zero() {
            return None;
        }
        let was_open = self.is_open(now);
        let mut from = now;
        for shift in self
            .zone
            .following(now)
            .take(MAX_CLOCK_CHANGES)
            .map(|shift| shift.timestamp())
        {
            let edge = self.next_edge(from)?;
            if edge < shift {
                return Some(edge);
            }
            if self.is_open(shift) != was_open {
                return Some(shift);
            }
            from = shift;
        }
        let edge = self.next_edge(from)?;
        Some(
            self.zone
                .following(from)
                .next()
                .map_or(edge, |shift| edge.min(shift.timestamp())),
        )
    }

    /// The next opening or closing, if the clocks do not change before it.
    fn next_edge(&self, from: Timestamp) -> Option<Timestamp> {
        let offset = self.zone.to_offset(from);
        let clock = offset.to_datetime(from);
        let ends = std::iter::successors(self.open_until(clock), |end| self.open_until(*end));
        let edge = ends
            .take(MAX_OVERLAPS)
            .last()
            .or_else(|| self.schedule.first_after(clock))?;
        offset.to_timestamp(edge).ok()
    }

    /// The end of the latest opening, if that is still to come.
    fn open_until(&self, clock: DateTime) -> Option<DateTime> {
        Some(
            self.schedule
                .last_until(clock)?
                .saturating_add(self.duration),
        )
        .filter(|end| *end > clock)
    }
}

/// From the database in the binary, so that every replica agrees and the image needs none.
fn time_zone(name: &str) -> Result<TimeZone, String> {
    match name {
        "" | "UTC" | "Local" => Ok(TimeZone::UTC),
        _ => (TimeZoneDatabase::bundled().get(name).ok())
            .filter(|zone| !zone.is_unknown())
            .ok_or_else(|| format!("{name:?} is not a time zone such as Europe/Berlin")),
    }
}

/// Go's format alone: Argo CD takes neither days nor a bare number here.
fn duration(text: &str) -> Result<SignedDuration, String> {
    let is_go = text == "0" || (text.ends_with(['h', 'm', 's']) && !text.contains('d'));
    (parse_duration(text).ok().filter(|_| is_go))
        .and_then(|duration| duration.try_into().ok())
        .ok_or_else(|| format!("{text:?} is not a duration such as 30m, 1h30m or 48h"))
}
