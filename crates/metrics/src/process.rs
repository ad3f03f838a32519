//! The process's own use of the machine, where there is a `/proc` to tell.

use std::{fs, sync::LazyLock};

use crate::{Scrape, catalog::*};

/// Linux counts times for programs in these, whatever its own clock.
const TICKS_PER_SECOND: f64 = 100.0;

/// Read once, since the time of the boot moves whenever the clock is set.
static STARTED_AT: LazyLock<Option<f64>> = LazyLock::new(|| {
    let boot = number_after(&read("/proc/stat"), "btime")?;
    Some(boot + seconds(&read("/proc/self/stat"), 22)?)
});

/// Without that of its children.
pub fn cpu_seconds() -> Option<f64> {
    let stat = read("/proc/self/stat");
    Some(seconds(&stat, 14)? + seconds(&stat, 15)?)
}

pub(crate) fn report(scrape: &mut Scrape) {
    let status = read("/proc/self/status");
    let bytes = |name| number_after(&status, name).map(|kibibytes| kibibytes * 1024.0);
    let files = fs::read_dir("/proc/self/fd").map(|all| all.count() as f64);
    let limit = number_after(&read("/proc/self/limits"), "Max open files");
    for (metric, number) in [
        (&CPU, cpu_seconds()),
        (&RESIDENT, bytes("VmRSS:")),
        (&VIRTUAL, bytes("VmSize:")),
        (&OPEN_FILES, files.ok()),
        (&MAX_FILES, limit),
        (&STARTED, *STARTED_AT),
    ] {
        if let Some(number) = number {
            scrape.add(metric, &[], number);
        }
    }
}

fn read(path: &str) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

fn number_after(text: &str, start: &str) -> Option<f64> {
    let rest = text.lines().find_map(|line| line.strip_prefix(start))?;
    rest.split_whitespace().next()?.parse().ok()
}

/// A field by its number in `proc_pid_stat(5)`. The second is a name, which may hold anything.
fn seconds(stat: &str, field: usize) -> Option<f64> {
    let ticks = stat.rsplit_once(')')?.1.split_whitespace().nth(field - 3)?;
    Some(ticks.parse::<f64>().ok()? / TICKS_PER_SECOND)
}
