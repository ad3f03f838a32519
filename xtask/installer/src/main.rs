//! `tiphys-installer DOWNLOADS PREFIX SPEC` installs one conda-forge package, with what it depends
//! on, into `PREFIX`. It keeps the channel's index and the packages in `DOWNLOADS`.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use rattler::install::{IndicatifReporter, Installer};
use rattler::package_cache::PackageCache;
use rattler_conda_types::{
    Channel, ChannelConfig, MatchSpec, ParseStrictness, RepoDataRecord, Subdir,
};
use rattler_repodata_gateway::Gateway;
use rattler_solve::{SolverImpl, SolverTask, resolvo};
use rattler_virtual_packages::{VirtualPackage, VirtualPackageOverrides};

const CHANNEL: &str = "conda-forge";

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [downloads, prefix, spec] = arguments.as_slice() else {
        bail!("usage: tiphys-installer DOWNLOADS PREFIX SPEC");
    };
    let (downloads, spec) = (Path::new(downloads), spec.to_string_lossy());
    let client = http_client()?;

    eprintln!("Looking up {spec} in {CHANNEL}");
    let records = solve(&client, downloads, &spec)
        .await
        .with_context(|| format!("cannot resolve {spec} in {CHANNEL}"))?;
    for record in &records {
        eprintln!("  {}", record.package_record);
    }
    Installer::new()
        .with_download_client(client)
        .with_package_cache(PackageCache::new(downloads.join("packages")))
        .with_reporter(IndicatifReporter::builder().finish())
        .install(Path::new(prefix), records)
        .await
        .with_context(|| format!("cannot install {spec}"))?;
    Ok(())
}

/// Trusts the system's roots, or on Linux those in `SSL_CERT_FILE` and `SSL_CERT_DIR`.
fn http_client() -> Result<reqwest::Client> {
    #[allow(deprecated, reason = "ring is the project's one TLS provider")]
    let provider = rustls::crypto::ring::default_provider();
    provider
        .install_default()
        .map_err(|_| anyhow!("a TLS provider is already installed"))?;
    Ok(reqwest::Client::builder()
        .user_agent(env!("CARGO_PKG_NAME"))
        .read_timeout(std::time::Duration::from_secs(120))
        .build()?)
}

async fn solve(
    client: &reqwest::Client,
    downloads: &Path,
    spec: &str,
) -> Result<Vec<RepoDataRecord>> {
    let spec = MatchSpec::from_str(spec, ParseStrictness::Lenient)?;
    let config = ChannelConfig::default_with_root_dir(downloads.to_owned());
    let platform = Subdir::current().context("conda has no packages for this platform")?;
    let available = Gateway::builder()
        .with_client(client.clone())
        .with_cache_dir(downloads.join("index"))
        .with_package_cache(PackageCache::new(downloads.join("packages")))
        .finish()
        .query(
            [Channel::from_str(CHANNEL, &config)?],
            [platform, Subdir::NoArch],
            [spec.clone()],
        )
        .recursive(true)
        .await?;
    let machine = VirtualPackage::detect(&VirtualPackageOverrides::default(), None)?;
    let task = SolverTask {
        specs: vec![spec],
        virtual_packages: machine.into_iter().map(Into::into).collect(),
        ..SolverTask::from_iter(&available.repodata)
    };
    Ok(resolvo::Solver.solve(task)?.records)
}
