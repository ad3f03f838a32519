//! What identifies an object, whichever API version it is read through.

use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
};

#[derive(Clone, Debug, Default)]
pub struct GroupKind {
    /// Empty for the core group.
    pub group: String,
    pub kind: String,
}

impl GroupKind {
    pub fn new(group: impl Into<String>, kind: impl Into<String>) -> Self {
        Self {
            group: group.into(),
            kind: kind.into(),
        }
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && order(&self.group, group).is_eq()
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group.as_str() {
            "" => f.write_str(&self.kind),
            group => write!(f, "{group}/{}", self.kind),
        }
    }
}

/// One object within one cluster.
#[derive(Clone, Debug, Default)]
pub struct Key {
    pub group: String,
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self {
            group: group.into(),
            kind: kind.into(),
            namespace: namespace.into(),
            name: name.into(),
        }
    }

    pub fn of_namespace(name: &str) -> Self {
        Self::new("", "Namespace", "", name)
    }

    pub fn group_kind(&self) -> GroupKind {
        GroupKind::new(&self.group, &self.kind)
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && order(&self.group, group).is_eq()
    }

    pub fn is_namespace(&self) -> bool {
        self.is("", "Namespace")
    }

    pub fn is_secret(&self) -> bool {
        self.is("", "Secret")
    }

    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    pub fn is_application(&self) -> bool {
        self.is("argoproj.io", "Application")
    }
}

/// As people read it: `apps/Deployment shop/web`.
impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.group.is_empty() {
            write!(f, "{}/", self.group)?;
        }
        write!(f, "{} ", self.kind)?;
        if !self.namespace.is_empty() {
            write!(f, "{}/", self.namespace)?;
        }
        f.write_str(&self.name)
    }
}

/// As `str` compares. An empty `String` points at no memory, where glibc's `memcmp` for AVX-512
/// takes some 80 times as long, and most keys have an empty group.
fn order(ours: &str, theirs: &str) -> Ordering {
    if ours.is_empty() || theirs.is_empty() {
        ours.len().cmp(&theirs.len())
    } else {
        ours.cmp(theirs)
    }
}

/// What `derive` would give, by way of [`order`].
macro_rules! ordered_by {
    ($name:ty: $($field:ident),+) => {
        impl Ord for $name {
            fn cmp(&self, other: &Self) -> Ordering {
                Ordering::Equal$(.then_with(|| order(&self.$field, &other.$field)))+
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.cmp(other).is_eq()
            }
        }

        impl Eq for $name {}

        impl Hash for $name {
            fn hash<H: Hasher>(&self, state: &mut H) {
                let Self { $($field),+ } = self;
                ($($field),+).hash(state);
            }
        }
    };
}

ordered_by!(GroupKind: group, kind);
ordered_by!(Key: group, kind, namespace, name);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_compare_as_their_parts_do() {
        let texts = ["", "a", "ab", "b"];
        let parts = |number: usize| [0, 2, 4, 6].map(|shift| texts[number >> shift & 3]);
        let key =
            |[group, kind, namespace, name]: [&str; 4]| Key::new(group, kind, namespace, name);
        for (ours, theirs) in (0..1 << 16).map(|pair| (parts(pair), parts(pair >> 8))) {
            assert_eq!(key(ours).cmp(&key(theirs)), ours.cmp(&theirs));
            assert_eq!(key(ours) == key(theirs), ours == theirs);
            assert_eq!(key(ours).is(theirs[0], theirs[1]), ours[..2] == theirs[..2]);
            let kinds = key(ours).group_kind().cmp(&key(theirs).group_kind());
            assert_eq!(kinds, ours[..2].cmp(&theirs[..2]));
        }
    }
}
