//! Moves long lists of numbers between a JSON document and tensors, each named by the JSON Pointer to its place.

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::Value;

use super::format::Fault;

/// Shorter lists stay in the document, where people can read them.
const SHORTEST: usize = 32;

pub(super) struct Tensor {
    pub(super) name: String,
    pub(super) dtype: Dtype,
    pub(super) len: usize,
    pub(super) bytes: Vec<u8>,
}

/// Takes the long lists of numbers out of `document`, leaving nulls.
pub(super) fn lift(document: &mut Value) -> Vec<Tensor> {
    let mut tensors = Vec::new();
    lift_from(document, String::new(), &mut tensors);
    tensors
}

fn lift_from(value: &mut Value, pointer: String, tensors: &mut Vec<Tensor>) {
    let is_nested = |value: &Value| value.is_array() || value.is_object();
    match value {
        Value::Array(items) => match pack(items) {
            Some((dtype, bytes)) => {
                tensors.push(Tensor { name: pointer, dtype, len: items.len(), bytes });
                *value = Value::Null;
            }
            None => {
                for (index, item) in items.iter_mut().enumerate().filter(|(_, item)| is_nested(item)) {
                    lift_from(item, format!("{pointer}/{index}"), tensors);
                }
            }
        },
        Value::Object(entries) => {
            for (key, item) in entries {
                lift_from(item, format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), tensors);
            }
        }
        _ => {}
    }
}

/// The narrowest type that holds all of `items` exactly, and their bytes.
fn pack(items: &[Value]) -> Option<(Dtype, Vec<u8>)> {
    if items.len() < SHORTEST {
        return None;
    }
    if let Some(whole) = items.iter().map(Value::as_u64).collect::<Option<Vec<u64>>>() {
        return Some(match whole.iter().all(|number| *number <= u32::MAX.into()) {
            true => (Dtype::U32, whole.iter().flat_map(|number| (*number as u32).to_le_bytes()).collect()),
            false => (Dtype::U64, whole.iter().flat_map(|number| number.to_le_bytes()).collect()),
        });
    }
    let real = items.iter().map(|item| item.as_f64().filter(|_| item.is_f64())).collect::<Option<Vec<f64>>>()?;
    Some(match real.iter().all(|number| f64::from(*number as f32) == *number) {
        true => (Dtype::F32, real.iter().flat_map(|number| (*number as f32).to_le_bytes()).collect()),
        false => (Dtype::F64, real.iter().flat_map(|number| number.to_le_bytes()).collect()),
    })
}

/// Puts a tensor's numbers back in the place that its name points to.
pub(super) fn restore(document: &mut Value, name: &str, tensor: &TensorView<'_>) -> Result<(), Fault> {
    fn unpack<const N: usize, T: Into<Value>>(bytes: &[u8], read: fn([u8; N]) -> T) -> Value {
        bytes.as_chunks().0.iter().map(|chunk| read(*chunk)).collect()
    }
    *document.pointer_mut(name).ok_or("a tensor has no place in the detector")? = match tensor.dtype() {
        Dtype::U32 => unpack(tensor.data(), u32::from_le_bytes),
        Dtype::U64 => unpack(tensor.data(), u64::from_le_bytes),
        Dtype::F32 => unpack(tensor.data(), f32::from_le_bytes),
        Dtype::F64 => unpack(tensor.data(), f64::from_le_bytes),
        _ => return Err("a tensor has an unknown type".into()),
    };
    Ok(())
}
