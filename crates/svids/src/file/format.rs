//! A detector as a safetensors file: one JSON document in the metadata, its long lists of numbers as tensors, and a
//! checksum over both. `docs/model-file.md` describes it.

use std::collections::HashMap;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::tensors;
use crate::detector::Parts;
use crate::{Detector, Error, Result};

/// The version of the model file that this crate writes. It reads this one and every earlier one.
pub const FORMAT_VERSION: u64 = 2;
/// The only key of the metadata; a second would make the bytes depend on a hash map's order.
const DOCUMENT: &str = "svids";
const CHECKSUM: &str = "sha256";

/// A safetensors file opens with the length of its header, in eight bytes, and the header with a brace.
pub(super) const OPENING: usize = 9;

pub(super) fn may_open_with(bytes: &[u8]) -> bool {
    matches!(bytes, [_, _, _, _, 0, 0, 0, 0, b'{', ..])
}

/// Any failure of a library, on the way to becoming [`Error::Damaged`].
pub(super) type Fault = Box<dyn std::error::Error>;

pub(super) fn encode(detector: &Detector) -> Result<Vec<u8>> {
    let bytes = write(&detector.0).map_err(|fault| Error::unfit(format!("the model cannot be saved: {fault}")))?;
    // A model that would not open again must never replace one that does.
    decode(&bytes, "the new model").map(|_| bytes)
}

fn write(parts: &Parts) -> Result<Vec<u8>, Fault> {
    let mut document = json!({ "version": FORMAT_VERSION });
    document["detector"] = serde_json::to_value(parts)?;
    let lifted = tensors::lift(&mut document);
    let text = document.to_string();
    let mut views = Vec::new();
    for tensor in &lifted {
        views.push((tensor.name.clone(), TensorView::new(tensor.dtype, vec![tensor.len], &tensor.bytes)?));
    }
    let sum = checksum(&text, &mut views);
    views.push((CHECKSUM.to_owned(), TensorView::new(Dtype::U8, vec![sum.len()], &sum)?));
    Ok(safetensors::serialize(views, Some(HashMap::from([(DOCUMENT.to_owned(), text)])))?)
}

/// Sorts the tensors by name on the way.
fn checksum(document: &str, tensors: &mut [(String, TensorView<'_>)]) -> Vec<u8> {
    tensors.sort_by(|a, b| a.0.cmp(&b.0));
    let mut hasher = Sha256::new();
    let mut add = |bytes: &[u8]| {
        hasher.update((bytes.len() as u64).to_le_bytes());
        hasher.update(bytes);
    };
    add(document.as_bytes());
    for (name, tensor) in tensors {
        add(name.as_bytes());
        add(tensor.dtype().to_string().as_bytes());
        add(tensor.data());
    }
    hasher.finalize().to_vec()
}

enum Content {
    Known(Box<Parts>),
    Newer(u64),
}

pub(super) fn decode(bytes: &[u8], name: &str) -> Result<Detector> {
    match read(bytes) {
        Ok(Content::Known(parts)) => Ok(Detector(*parts)),
        Ok(Content::Newer(version)) => Err(Error::Newer { name: name.to_owned(), version }),
        Err(fault) => Err(Error::Damaged { name: name.to_owned(), cause: fault.to_string() }),
    }
}

fn read(bytes: &[u8]) -> Result<Content, Fault> {
    if !may_open_with(bytes) {
        return Err("it does not begin as a model file does".into());
    }
    let (_, header) = SafeTensors::read_metadata(bytes)?;
    let text = header.metadata().as_ref().and_then(|metadata| metadata.get(DOCUMENT)).ok_or("it holds no detector")?;
    let mut document: Value = serde_json::from_str(text)?;
    let version = document.get("version").and_then(Value::as_u64).ok_or("it has no version")?;
    if version > FORMAT_VERSION {
        return Ok(Content::Newer(version));
    }
    let file = SafeTensors::deserialize(bytes)?;
    let mut lifted = file.tensors();
    lifted.retain(|(name, _)| name != CHECKSUM);
    if file.tensor(CHECKSUM)?.data() != checksum(text, &mut lifted) {
        return Err("its checksum does not match".into());
    }
    lifted.iter().try_for_each(|(name, tensor)| tensors::restore(&mut document, name, tensor))?;
    let mut parts = Parts::deserialize(document.get("detector").ok_or("it holds no detector")?)?;
    if version == 1 {
        parts.spell_out_version_1();
    }
    if parts.is_whole() { Ok(Content::Known(Box::new(parts))) } else { Err("its parts do not fit together".into()) }
}
