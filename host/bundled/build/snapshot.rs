//! Starts the script engine once, and writes the memory that this leaves into its component, so that no call has to.
//!
//! Wizer does the same, but needs Wasmtime's whole runtime and would compile the engine twice. An interpreter runs the
//! few milliseconds of start-up sooner.

use std::ffi::CStr;

use wasm_encoder::{
    Component, ComponentSectionId, ConstExpr, DataCountSection, DataSection, MemorySection, MemoryType, Module,
    RawSection,
};
use wasmi::{Engine, Linker, Store};
use wasmparser::{Chunk, Parser, Payload};

use crate::Result;

const PAGE: usize = 64 << 10;

/// `component`, as it is after it has loaded `library`.
pub fn prepared(component: &[u8], library: &str) -> Result<Vec<u8>> {
    let sections = sections(component)?;
    let mut rewritten = Component::new();
    // The engine is the largest module in the component.
    let engine = sections.iter().map(|section| section.data.len()).max();
    for section in sections {
        if section.id == ComponentSectionId::CoreModule as u8 && Some(section.data.len()) == engine {
            let memory = start(section.data, library)?;
            let module = with_memory(section.data, &memory)?;
            rewritten.section(&RawSection { data: &module, ..section });
        } else {
            rewritten.section(&section);
        }
    }
    Ok(rewritten.finish())
}

/// The memory that `module` leaves. Its only mutable global is the stack's pointer, which is back where it began.
fn start(module: &[u8], library: &str) -> Result<Vec<u8>> {
    let engine = Engine::default();
    let module = wasmi::Module::new(&engine, module)?;
    let mut linker = Linker::new(&engine);
    let mut store = Store::new(&engine, ());
    for import in module.imports() {
        let kind = import.ty().func().ok_or("the engine imports more than functions")?;
        // What a host would say now must not stay in every call. A hash table's seed may, and no timer is running.
        let is_harmless = ["insecure-seed", "monotonic-clock"].iter().any(|name| import.module().contains(name));
        let refusal = format!("the engine calls {} of {} while it starts", import.name(), import.module());
        linker.func_new(import.module(), import.name(), kind.clone(), move |_, _, _| {
            if is_harmless { Ok(()) } else { Err(wasmi::Error::new(&refusal)) }
        })?;
    }
    let instance = linker.instantiate_and_start(&mut store, &module)?;
    let memory = instance.get_memory(&store, "memory").ok_or("the engine exports no memory")?;
    let place =
        instance.get_typed_func::<u32, u32>(&store, "toolkeep_library")?.call(&mut store, library.len() as u32)?;
    memory.write(&mut store, place as usize, library.as_bytes())?;
    match instance.get_typed_func::<(), u32>(&store, "toolkeep_prepare")?.call(&mut store, ())? {
        0 => Ok(memory.data(&store).to_vec()),
        why => Err(CStr::from_bytes_until_nul(&memory.data(&store)[why as usize..])?.to_string_lossy().into()),
    }
}

fn with_memory(module: &[u8], memory: &[u8]) -> Result<Vec<u8>> {
    let mut data = DataSection::new();
    for (page, bytes) in memory.chunks(PAGE).enumerate().filter(|(_, bytes)| bytes.iter().any(|&byte| byte != 0)) {
        data.active(0, &ConstExpr::i32_const((page * PAGE) as i32), bytes.iter().copied());
    }
    let mut memories = MemorySection::new();
    memories.memory(MemoryType {
        minimum: (memory.len() / PAGE) as u64,
        maximum: None,
        memory64: false,
        shared: false,
        page_size_log2: None,
    });
    let mut rewritten = Module::new();
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::MemorySection(_) => rewritten.section(&memories),
            Payload::DataCountSection { .. } => rewritten.section(&DataCountSection { count: data.len() }),
            Payload::DataSection(_) => rewritten.section(&data),
            other => match other.as_section() {
                Some((id, range)) => rewritten.section(&RawSection { id, data: &module[range] }),
                None => continue,
            },
        };
    }
    Ok(rewritten.finish())
}

/// The sections at the top of `component`, with the modules in it left whole.
fn sections(component: &[u8]) -> Result<Vec<RawSection<'_>>> {
    let mut parser = Parser::new(0);
    let mut offset = 0;
    let mut sections = Vec::new();
    while let Chunk::Parsed { consumed, payload } = parser.parse(&component[offset..], true)?
        && !matches!(payload, Payload::End(_))
    {
        offset += consumed;
        if let Some((id, range)) = payload.as_section() {
            offset = range.end;
            sections.push(RawSection { id, data: &component[range] });
        }
    }
    Ok(sections)
}
