//! Tools' parameters, as providers take them. One schema that they refuse fails the whole request.
//!
//! The result may allow more than the tool's own schema, which the gate still holds each call to.

use serde_json::{Map, Value, json};

const COMBINERS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

pub fn on_wire(schema: &Value) -> Value {
    let mut top = schema.as_object().cloned().unwrap_or_default();
    let mut properties = properties_of(schema);
    for variant in COMBINERS.iter().filter_map(|key| schema[key].as_array()).flatten() {
        for (name, property) in properties_of(variant) {
            match properties.get_mut(&name) {
                Some(known) if *known == property => {}
                Some(known) => widen(known, property),
                None => drop(properties.insert(name, property)),
            }
        }
    }
    top.retain(|key, _| !COMBINERS.contains(&key.as_str()) && key != "enum" && key != "not");
    top.extend([("type".into(), json!("object")), ("properties".into(), properties.into())]);
    let mut top = top.into();
    give_arrays_items(&mut top);
    top
}

fn properties_of(schema: &Value) -> Map<String, Value> {
    schema["properties"].as_object().cloned().unwrap_or_default()
}

fn widen(known: &mut Value, other: Value) {
    match known.get_mut("anyOf").and_then(Value::as_array_mut) {
        Some(choices) => choices.push(other),
        None => *known = json!({ "anyOf": [known.take(), other] }),
    }
}

fn give_arrays_items(schema: &mut Value) {
    match schema {
        Value::Object(members) => {
            members.values_mut().for_each(give_arrays_items);
            if members.get("type").is_some_and(|kind| kind == "array") {
                members.entry("items").or_insert(json!({}));
            }
        }
        Value::Array(schemas) => schemas.iter_mut().for_each(give_arrays_items),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_union_becomes_one_object_with_every_choice() {
        let variant = |action| json!({ "properties": { "id": {}, "action": { "const": action } } });
        let merged = on_wire(&json!({ "anyOf": [variant("get"), variant("put")] }));
        let action = json!({ "anyOf": [{ "const": "get" }, { "const": "put" }] });
        assert_eq!(
            merged,
            json!({ "type": "object", "properties": { "id": {}, "action": action } })
        );
    }
}
