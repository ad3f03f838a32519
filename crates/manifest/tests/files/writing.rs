//! What is written reads back the same.

use proptest::prelude::*;
use serde_json::json;
use tiphys_manifest::{read, write};

use crate::generate;

#[test]
fn the_layout_is_kubectls() {
    let value = json!({
        "args": ["--port=80", "yes", "0644", "1e3", "1:30", "2024-01-01", "100m", ""],
        "empty": {"list": [], "map": {}, "none": null},
        "items": [{"a": 1, "b": [[1.5, true]]}],
        "script": "one\n\n  two\n",
    });
    let expected = r#"args:
- --port=80
- "yes"
- "0644"
- "1e3"
- "1:30"
- "2024-01-01"
- 100m
- ""
empty:
  list: []
  map: {}
  none: null
items:
- a: 1
  b:
  - - 1.5
    - true
script: |
  one

    two
"#;
    assert_eq!(write::yaml(&value), expected);
}

proptest! {
    #![proptest_config(generate::seeded(2000))]

    #[test]
    fn values_survive(value in generate::value()) {
        let text = write::yaml(&value);
        prop_assert_eq!(read::value(&text), Ok(value), "{}", text);
    }
}
