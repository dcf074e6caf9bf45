//! The JSON Schemas, and validation against them.

use std::sync::LazyLock;

use jsonschema::Validator;
use schemars::{Schema, SchemaGenerator, schema_for};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Audit, Draft, Evidence, EvidenceKind, Export, IncidentSummary, ModelRun, Reading, Report};

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{path}: {message}")]
pub struct Violation {
    /// A JSON pointer.
    pub path: String,
    pub keyword: String,
    /// Never quotes the value, which may be unchecked text.
    pub message: String,
}

/// Each published schema, by the name of its file in `schemas/json/`.
pub fn published() -> [(&'static str, Schema); 7] {
    [
        ("audit", schema_for!(Audit)),
        ("draft", schema_for!(Draft)),
        ("evidence", evidence_schema()),
        ("export", schema_for!(Export)),
        ("incident-summary", schema_for!(IncidentSummary)),
        ("model-run", schema_for!(ModelRun)),
        ("report", schema_for!(Report)),
    ]
}

pub fn evidence(evidence: &Evidence) -> Result<(), Violation> {
    static VALIDATOR: LazyLock<Validator> = LazyLock::new(|| compile(&evidence_schema()));
    validate(&VALIDATOR, evidence)
}

pub fn draft(draft: &Draft) -> Result<(), Violation> {
    static VALIDATOR: LazyLock<Validator> = LazyLock::new(|| compile(&schema_for!(Draft)));
    validate(&VALIDATOR, draft)
}

pub fn reading(reading: &Reading) -> Result<(), Violation> {
    static VALIDATOR: LazyLock<Validator> = LazyLock::new(|| compile(&schema_for!(Reading)));
    validate(&VALIDATOR, reading)
}

/// Holds a value to a schema that was made at run time.
pub fn against(schema: &Value, value: &Value) -> Result<(), Violation> {
    validate(&jsonschema::validator_for(schema).expect("our own schemas are valid"), value)
}

pub fn report(report: &Report) -> Result<(), Violation> {
    static VALIDATOR: LazyLock<Validator> = LazyLock::new(|| compile(&schema_for!(Report)));
    validate(&VALIDATOR, report)
}

/// The envelope's schema, with each kind tied to the schema of its body.
fn evidence_schema() -> Schema {
    let mut generator = SchemaGenerator::default();
    let bodies: Vec<Value> = EvidenceKind::ALL
        .iter()
        .map(|kind| {
            json!({
                "if": {"properties": {"kind": {"const": kind}}},
                "then": {"properties": {"body": kind.body_schema(&mut generator)}},
            })
        })
        .collect();
    let mut schema = generator.into_root_schema_for::<Evidence>();
    schema.insert("allOf".to_owned(), bodies.into());
    schema
}

fn compile(schema: &Schema) -> Validator {
    jsonschema::validator_for(schema.as_value()).expect("generated schemas are valid")
}

fn validate(validator: &Validator, record: &impl Serialize) -> Result<(), Violation> {
    let value = serde_json::to_value(record).map_err(|error| Violation {
        path: String::new(),
        keyword: "type".to_owned(),
        message: error.to_string(),
    })?;
    validator.validate(&value).map_err(|error| Violation {
        path: error.instance_path().to_string(),
        keyword: error.kind().keyword().to_owned(),
        message: error.masked().to_string(),
    })
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    use super::*;
    use crate::{Digest, Interval, JsonText, ObjectRef};

    #[test]
    fn published_schemas_match_the_types() {
        for (name, schema) in published() {
            let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("json/{name}.schema.json"));
            let generated = serde_json::to_string_pretty(&schema).unwrap() + "\n";
            if std::env::var_os("UPDATE_GENERATED").is_some() {
                fs::write(&path, &generated).unwrap();
            }
            assert!(
                fs::read_to_string(&path).unwrap() == generated,
                "{name} has drifted: run `just generate`"
            );
        }
    }

    #[test]
    fn a_body_must_fit_its_kind() {
        let item = |kind| {
            Evidence {
                id: Digest::default(),
                kind,
                source: "kubernetes".into(),
                query: "GET /api/v1/namespaces/shop/configmaps".into(),
                subject: ObjectRef::new("Namespace", None, "shop"),
                during: Interval::at(jiff::Timestamp::UNIX_EPOCH),
                body: JsonText::new(&json!({"kind": "ConfigMap", "names": ["settings"]})),
            }
            .sealed()
        };
        assert_eq!(evidence(&item(EvidenceKind::Listing)), Ok(()));
        let violation = evidence(&item(EvidenceKind::Log)).unwrap_err();
        assert_eq!((violation.path.as_str(), violation.keyword.as_str()), ("/body", "required"));
    }
}
