//! A client's patch, applied within limits. A few steps could otherwise build a value of any size or depth.

use serde_json::Value;
use tiphys_object::Fields;

use crate::status::Status;

const MOST_STEPS: usize = 1000;
const MOST_DEPTH: usize = 100;
/// Of the patch and all that it copies or moves.
const MOST_BYTES: usize = 2 << 20;

fn invalid(why: impl std::fmt::Display) -> Status {
    Status::invalid(format!("patch: {why}"))
}

pub(super) fn patched(mut object: Value, kind: &str, text: &str) -> Result<Value, Status> {
    let too_large = || invalid(format!("with what it copies and moves, it is larger than {} MiB", MOST_BYTES >> 20));
    let mut room = MOST_BYTES.checked_sub(text.len()).ok_or_else(too_large)?;
    match (kind, serde_json::from_str(text).map_err(invalid)?) {
        ("merge", patch @ Value::Object(_)) => {
            check_depth("", &patch)?;
            json_patch::merge(&mut object, &patch);
        }
        ("merge", _) => return Err(invalid("a merge patch is a JSON object")),
        ("json" | "", Value::Array(steps)) if steps.len() <= MOST_STEPS => {
            for (position, step) in steps.into_iter().enumerate() {
                check_depth(step.text(&["path"]), &step["value"])?;
                if let Some(taken) = step["from"].as_str().and_then(|from| object.pointer(from)) {
                    room = room.checked_sub(taken.to_string().len()).ok_or_else(too_large)?;
                    check_depth(step.text(&["path"]), taken)?;
                }
                json_patch::patch(&mut object, &[serde_json::from_value(step).map_err(invalid)?])
                    .map_err(|error| invalid(format!("step {position}, at {}: {}", error.path, error.kind)))?;
            }
        }
        ("json" | "", _) => return Err(invalid(format!("a JSON patch is a list of at most {MOST_STEPS} steps"))),
        (other, _) => return Err(Status::invalid(format!("patchType: {other:?} is neither json nor merge"))),
    }
    Ok(object)
}

fn check_depth(pointer: &str, value: &Value) -> Result<(), Status> {
    fn depth(value: &Value) -> usize {
        let inner = value.items(&[]).iter().chain(value.as_object().into_iter().flat_map(|map| map.values()));
        inner.map(|inner| depth(inner) + 1).max().unwrap_or(0)
    }
    let fits = pointer.matches('/').count() + depth(value) <= MOST_DEPTH;
    fits.then_some(()).ok_or_else(|| invalid(format!("it nests deeper than {MOST_DEPTH}")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn steps_build_nothing_deep_or_large() {
        let apply = |steps: Vec<Value>| {
            patched(json!({"a": {}}), "json", &Value::from(steps).to_string()).map_err(|status| status.message)
        };
        let copy = |from: &str, path: String| json!({"op": "copy", "from": from, "path": path});
        assert_eq!(apply(vec![copy("/a", "/b".into())]), Ok(json!({"a": {}, "b": {}})));

        let nesting = (2..200).map(|depth| json!({"op": "add", "path": "/a".repeat(depth), "value": {}}));
        let wrapping = [
            json!({"op": "add", "path": "/b", "value": {}}),
            json!({"op": "move", "from": "/a", "path": "/b/a"}),
            json!({"op": "move", "from": "/b", "path": "/a"}),
        ];
        for steps in [nesting.collect(), wrapping.into_iter().cycle().take(600).collect()] {
            assert_eq!(apply(steps).unwrap_err(), "patch: it nests deeper than 100");
        }
        let doubling = (0..60).map(|key| copy("", format!("/{key}")));
        assert!(apply(doubling.collect()).unwrap_err().ends_with("larger than 2 MiB"));
        assert!(apply(vec![copy("/a", "/b".into()); 1001]).unwrap_err().ends_with("at most 1000 steps"));
    }
}
