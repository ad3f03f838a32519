//! Generated files must read as they do in the real kubectl, and fail where it fails.

use std::{collections::HashMap, fs, process::Command};

use proptest::prelude::*;
use serde_json::{Value, json};
use tiphys_manifest::{read, write};

use crate::generate::{self, samples};

/// The objects in each file, or `None` where it is refused. Each object is named `caseN` after the
/// index of its file, so that one run of kubectl reads them all.
fn kubectl(files: &[Vec<u8>]) -> Vec<Option<Vec<Value>>> {
    let run = || {
        let dir = tempfile::tempdir()?;
        for (index, bytes) in files.iter().enumerate() {
            fs::write(dir.path().join(format!("case{index}.yaml")), bytes)?;
        }
        Command::new("kubectl")
            .args([
                "patch",
                "--local",
                "--type=merge",
                "-p={}",
                "-o=json",
                "-f=.",
            ])
            .current_dir(dir.path())
            .env("KUBECONFIG", dir.path().join("none"))
            .output()
    };
    let output = run().unwrap_or_else(|error| {
        panic!("this test needs kubectl on PATH, where `cargo xtask test` puts it: {error}")
    });
    let errors = String::from_utf8_lossy(&output.stderr);
    let mut read: HashMap<String, Vec<Value>> = HashMap::new();
    for object in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
        let object = object.unwrap_or_else(|error| panic!("kubectl printed no JSON: {error}"));
        let name = object["metadata"]["name"].as_str().unwrap_or_default();
        read.entry(name.into()).or_default().push(object);
    }
    assert!(!read.is_empty(), "kubectl read nothing: {errors}");
    (0..files.len())
        .map(|index| {
            let refused = errors.contains(&format!("case{index}.yaml"));
            (!refused).then(|| read.remove(&format!("case{index}")).unwrap_or_default())
        })
        .collect()
}

/// Go prints a float above the largest `i64` without a point; it is still a float.
fn same(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Number(a), Value::Number(b)) if !b.is_i64() => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| same(a, b))
        }
        _ => ours == theirs,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Refusals {
    Same,
    /// The parser takes some valid YAML 1.2 that kubectl refuses.
    Fewer,
}

fn agree_on_files(texts: &[String], encodings: usize, refusals: Refusals) {
    let files: Vec<_> = (texts.iter().enumerate())
        .map(|(index, text)| {
            let text = text.replace("NAME", &format!("case{index}"));
            generate::encode(&text, index % encodings)
        })
        .collect();
    let mut differences = Vec::new();
    for ((text, file), theirs) in texts.iter().zip(&files).zip(kubectl(&files)) {
        let ours = read::objects(file)
            .map(|all| Value::from_iter(all.into_iter().map(|at| at.object.into_value())));
        match (ours, theirs.map(Value::from)) {
            (Ok(ours), Some(theirs)) if same(&ours, &theirs) => {}
            (Err(_), None) => {}
            (Ok(_), None) if refusals == Refusals::Fewer => {}
            (ours, theirs) => differences.push(format!(
                "{:?}\n  ours:    {}\n  kubectl: {}",
                text.trim_start_matches(HEAD),
                ours.map_or_else(|error| error.to_string(), |ours| ours.to_string()),
                theirs.map_or("refused".into(), |theirs| theirs.to_string()),
            )),
        }
    }
    let count = differences.len();
    differences.sort_by_key(String::len);
    differences.truncate(12);
    assert!(count == 0, "{count} differ:\n{}", differences.join("\n"));
}

const HEAD: &str = "apiVersion: v1\nkind: Case\nmetadata: {name: NAME}\n";

fn agree(count: usize, bodies: impl Strategy<Value = String>) {
    let texts = bodies.prop_map(|body| format!("{HEAD}{body}"));
    agree_on_files(&samples(count, texts), 2, Refusals::Same);
}

#[test]
fn scalars() {
    agree(
        2500,
        generate::scalar().prop_map(|text| format!("v: {text}\n")),
    );
}

#[test]
fn keys() {
    agree(
        1500,
        generate::scalar().prop_map(|text| format!("{text}: v\n")),
    );
}

#[test]
fn tags() {
    agree(1500, generate::tagged());
}

#[test]
fn anchors_and_merges() {
    agree(600, generate::merges());
}

#[test]
fn block_scalars() {
    agree(1500, generate::block_scalar());
}

#[test]
fn flow_scalars() {
    agree(1000, generate::flow_scalar());
}

#[test]
fn whatever_kubectl_reads() {
    // Inside brackets, kubectl keeps a `?` or `:` that touches its neighbour where YAML 1.2 differs.
    let known = |body: &String| {
        let inside = body.split_once(['[', '{']).unwrap_or_default().1;
        ["?", ":,", ":]", ":}", ":[", ":{"]
            .iter()
            .any(|s| inside.contains(s))
    };
    let bodies = prop_oneof![generate::syntax(), generate::slips()];
    let bodies = bodies.prop_filter("a known difference", |body| !known(body));
    let texts = bodies.prop_map(|body| format!("{HEAD}{body}"));
    agree_on_files(&samples(1500, texts), 2, Refusals::Fewer);
}

#[test]
fn separators_lists_and_encodings() {
    agree_on_files(
        &samples(1000, generate::stream()),
        generate::ENCODINGS,
        Refusals::Same,
    );
}

#[test]
fn kubectl_reads_what_we_write() {
    let objects: Vec<_> = (samples(1000, generate::value()).into_iter().enumerate())
        .map(|(index, value)| {
            let name = format!("case{index}");
            json!({"apiVersion": "v1", "kind": "Case", "metadata": {"name": name}, "v": value})
        })
        .collect();
    let files: Vec<_> = objects.iter().map(|o| write::yaml(o).into()).collect();
    for (object, theirs) in objects.iter().zip(kubectl(&files)) {
        let theirs = json!(theirs);
        let text = write::yaml(object);
        assert!(same(&json!([object]), &theirs), "{text}\nread as {theirs}");
    }
}
