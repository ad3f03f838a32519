//! The result of a render.

use std::{fmt, sync::Arc};

use tiphys_manifest::{Digest, Hasher, Packed};
use tiphys_model::SourceType;

#[derive(Clone, Debug, PartialEq)]
pub struct Rendered {
    pub source_type: SourceType,
    /// As declared and in order: no tracking, no default namespace, and duplicates kept.
    pub manifests: Vec<Manifest>,
    /// Of the objects alone, so a changed comment leaves it as it was.
    pub digest: Digest,
    pub warnings: Vec<String>,
    /// The files that the result depends on, from the repository's root, sorted.
    pub inputs: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub object: Packed,
    pub origin: Origin,
}

/// Where an object was declared: a manifest, a chart's template or a kustomization.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// From the repository's root.
    pub file: Arc<str>,
    /// Known only in a plain directory.
    pub line: Option<usize>,
}

/// As editors take it: `apps/web/deploy.yaml:12`.
impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

/// The most that one render may produce, in bytes.
pub(crate) const MAX_OUTPUT: usize = 100 << 20;

impl Rendered {
    pub(crate) fn new(
        source_type: SourceType,
        mut manifests: Vec<Manifest>,
        warnings: Vec<String>,
        inputs: Vec<String>,
    ) -> Self {
        manifests.shrink_to_fit();
        let mut hasher = Hasher::default();
        for manifest in &manifests {
            hasher.digest(manifest.object.digest());
        }
        Self {
            source_type,
            manifests,
            digest: hasher.finish(),
            warnings,
            inputs,
        }
    }

    /// Roughly the bytes held.
    pub(crate) fn size(&self) -> usize {
        let of_manifest = |m: &Manifest| 96 + m.object.size() + m.origin.file.len();
        let texts = self.warnings.iter().chain(&self.inputs);
        size_of::<Self>()
            + self.manifests.iter().map(of_manifest).sum::<usize>()
            + texts.map(|text| 40 + text.len()).sum::<usize>()
    }
}
