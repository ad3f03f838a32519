//! An object's compact form, for keeping in memory.

use std::{fmt, sync::Arc};

use lz4_flex::block::{compress_prepend_size, decompress_size_prepended, uncompressed_size};
use serde::de::DeserializeOwned;

use crate::{Digest, Object};

/// An [`Object`] as compressed JSON in one shared allocation, at a fraction of the memory of its tree.
#[derive(Clone, PartialEq, Eq)]
pub struct Packed(Arc<[u8]>);

impl Packed {
    pub(crate) fn of(object: &Object) -> Self {
        Self(compress_prepend_size(&object.to_json()).into())
    }

    pub fn unpack(&self) -> Object {
        Object::new(self.parse().unwrap_or_default())
    }

    /// Into a type that may have only a few of its fields.
    pub fn parse<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_slice(&self.to_json())
    }

    /// Whether its JSON has one of these texts, which is far quicker to tell than parsing.
    pub fn mentions(&self, texts: &[impl AsRef<str>]) -> bool {
        let json = self.to_json();
        (texts.iter()).any(|text| memchr::memmem::find(&json, text.as_ref().as_bytes()).is_some())
    }

    /// Equal for equal objects, whatever order their keys were written in.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.to_json())
    }

    /// Compact, with sorted keys.
    pub fn to_json(&self) -> Vec<u8> {
        decompress_size_prepended(&self.0).unwrap_or_default()
    }

    /// The bytes of its JSON, which limits are stated in.
    pub fn size(&self) -> usize {
        uncompressed_size(&self.0).map_or(0, |(size, _)| size)
    }
}

impl fmt::Debug for Packed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Packed({} bytes)", self.size())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_object_of_any_size_is_read_as_it_was_and_kept_in_less_room() {
        for count in [0, 1, 10, 20_000] {
            let resource =
                |at| json!({"kind": "ConfigMap", "name": format!("é{at}"), "status": "Synced"});
            let object =
                Object::new(json!({"resources": Vec::from_iter((0..count).map(resource))}));
            let (packed, json) = (object.pack(), object.to_json());
            assert_eq!(
                (packed.size(), packed.digest()),
                (json.len(), Digest::of(&json))
            );
            assert_eq!(packed.mentions(&["absent", r#""name":"é9""#]), count >= 10);
            assert!(count < 10 || packed.0.len() < json.len() / 3, "{count}");
            assert_eq!(packed.unpack(), object);
        }
    }
}
