//! Changing the core modules of a finished component.

use anyhow::Result;
use wasm_encoder::{Component, ComponentSectionId, RawSection};
use wasmparser::BinaryReader;

/// The component, with each of its own modules replaced by what `change` makes of it.
pub(crate) fn map_modules(
    component: &[u8],
    mut change: impl FnMut(usize, &[u8]) -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let (mut reader, mut result) = (BinaryReader::new(component, 0), Component::new());
    reader.read_bytes(Component::HEADER.len())?;
    let mut index = 0;
    while !reader.eof() {
        let (id, length) = (reader.read_u8()?, reader.read_var_u32()?);
        let data = reader.read_bytes(length as usize)?;
        if id == u8::from(ComponentSectionId::CoreModule) {
            result.section(&RawSection { id, data: &change(index, data)? });
            index += 1;
        } else {
            result.section(&RawSection { id, data });
        }
    }
    Ok(result.finish())
}
