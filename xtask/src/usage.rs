//! What processes have used, and on what hardware, from Linux's `/proc`.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

/// `USER_HZ`, which Linux fixes at 100.
const TICKS_PER_SECOND: f64 = 100.0;
/// `PF_FORKNOEXEC`. Such a process shows its parent's memory as its own.
const HAS_ONLY_FORKED: u64 = 0x40;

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

/// Of some processes and all their descendants.
#[derive(Clone, Copy, Default)]
pub struct Total {
    /// A program's own file counts once, however many processes run it.
    pub resident_mib: f64,
    pub cpu_seconds: f64,
}

impl Total {
    pub fn of(roots: &[u32]) -> Result<Self> {
        let stat = |entry: fs::DirEntry| {
            let pid: u32 = entry.file_name().to_str()?.parse().ok()?;
            Some((pid, fs::read_to_string(entry.path().join("stat")).ok()?))
        };
        let stats = HashMap::<_, _>::from_iter(fs::read_dir("/proc")?.flatten().filter_map(stat));
        let parent = |pid: &u32| u32::try_from(stat_field(stats.get(pid)?, 4)?).ok();
        let (mut total, mut files) = (Self::default(), HashMap::<PathBuf, f64>::new());
        for (pid, stat) in &stats {
            if !std::iter::successors(Some(*pid), parent).any(|it| roots.contains(&it)) {
                continue;
            }
            total.cpu_seconds += cpu_seconds(stat).unwrap_or_default();
            // It may have ended meanwhile.
            if stat_field(stat, 9).is_some_and(|flags| flags & HAS_ONLY_FORKED == 0)
                && let Ok(program) = fs::read_link(format!("/proc/{pid}/exe"))
                && let Ok(status) = read(&format!("/proc/{pid}/status"))
                && let (Ok(all), Ok(mapped)) = (mib(&status, "VmRSS"), mib(&status, "RssFile"))
            {
                total.resident_mib += all - mapped;
                let most = files.entry(program).or_default();
                *most = most.max(mapped);
            }
        }
        total.resident_mib += files.values().sum::<f64>();
        Ok(total)
    }
}

pub fn open_files(pid: u32) -> Result<usize> {
    Ok(fs::read_dir(format!("/proc/{pid}/fd"))?.count())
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

/// By its number in proc(5). The second, the program's name in parentheses, may hold anything.
fn stat_field(stat: &str, number: usize) -> Option<u64> {
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    fields.nth(number - 3)?.parse().ok()
}

fn cpu_seconds(stat: &str) -> Option<f64> {
    let ticks: Option<u64> = (14..=17).map(|number| stat_field(stat, number)).sum();
    Some(ticks? as f64 / TICKS_PER_SECOND)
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

    #[test]
    fn a_total_has_the_descendants_and_no_others() -> Result<()> {
        let dir = tiphys_sandbox::ScratchDir::new("usage")?;
        // The inner shell holds 32 MiB.
        let script =
            r#"sh -c 'x=$(head -c 32M /dev/zero | tr "\0" a); echo held; sleep 600; :'; :"#;
        let spawn = |script, log| {
            let mut command = std::process::Command::new("sh");
            tiphys_sandbox::Process::spawn(command.args(["-c", script]), dir.path().join(log))
        };
        let (large, small) = (spawn(script, "large")?, spawn("sleep 600; :", "small")?);
        while !large.log().contains("held") {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        assert!(Total::of(&[large.pid()])?.resident_mib > 32.0);
        assert!(Total::of(&[small.pid()])?.resident_mib < 16.0);
        Ok(())
    }
}
