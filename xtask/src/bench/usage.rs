//! What a process has used, and on what hardware, from Linux's `/proc`.

use std::fs;

use anyhow::{Context, Result};

/// `USER_HZ`, which Linux fixes at 100.
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub resident_mib: f64,
    pub peak_mib: f64,
    /// Includes children that have ended, such as `git`.
    pub cpu_seconds: f64,
}

impl Usage {
    pub fn of(pid: u32) -> Result<Self> {
        let status = read(&format!("/proc/{pid}/status"))?;
        let stat = read(&format!("/proc/{pid}/stat"))?;
        Ok(Self {
            resident_mib: mib(&status, "VmRSS")?,
            peak_mib: mib(&status, "VmHWM")?,
            cpu_seconds: cpu_seconds(&stat).context("cannot read the CPU time")?,
        })
    }
}

pub fn hardware() -> Result<String> {
    let cpus = read("/proc/cpuinfo")?;
    Ok(format!(
        "{} cores of {}, {:.0} GiB of memory",
        std::thread::available_parallelism()?,
        field(&cpus, "model name").unwrap_or(std::env::consts::ARCH),
        mib(&read("/proc/meminfo")?, "MemTotal")? / 1024.0
    ))
}

fn read(path: &str) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {path}; this needs Linux"))
}

fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    Some(fields.find(|(key, _)| key.trim() == name)?.1.trim())
}

fn mib(text: &str, name: &str) -> Result<f64> {
    let kib = field(text, name).and_then(|value| value.strip_suffix(" kB"));
    Ok(kib.with_context(|| format!("no {name}"))?.parse::<f64>()? / 1024.0)
}

/// Fields 14 to 17. The second, the program's name in parentheses, may hold anything.
fn cpu_seconds(stat: &str) -> Option<f64> {
    let times = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(4);
    let ticks: Option<f64> = times.map(|ticks| ticks.parse::<f64>().ok()).sum();
    Some(ticks? / TICKS_PER_SECOND)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_right_fields() {
        let stat = "42 (a) b) S 1 42 42 0 -1 4194304 91 7 3 5 100 20 300 5 20 0 1 0";
        assert_eq!(cpu_seconds(stat), Some(4.25));
        let status = "VmHWM:\t    3072 kB\nVmRSS:\t    1536 kB\n";
        assert_eq!(mib(status, "VmRSS").unwrap(), 1.5);
    }
}
