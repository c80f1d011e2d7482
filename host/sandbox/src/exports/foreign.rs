//! Components that were not written for toolkeep: each exported function becomes a tool.

use anyhow::{Result, ensure};
use serde_json::Value;
use wasmtime::Store;
use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, ComponentExportIndex, Instance, Type, Val};

use super::info::ToolInfo;
use super::{schema, values};
use crate::error::Error;
use crate::state::State;

/// What toolchains export for their own use.
const PLUMBING: [&str; 2] = ["wizer-initialize", "exports"];

pub(crate) struct Function {
    /// The tool's name: the function's, after its interface's where two share one.
    pub(super) name: String,
    interface: Option<String>,
    function: String,
    export: ComponentExportIndex,
    params: Vec<(String, Type)>,
    results: usize,
    parameters: Value,
}

pub(super) fn functions(component: &Component) -> Result<Vec<Function>> {
    let kind = component.component_type();
    let engine = component.engine();
    let mut found = Vec::new();
    let mut schemas = schema::Builder::default();
    let mut add = |interface: Option<&str>, function: &str, signature: &ComponentFunc| {
        if let Some(function) = Function::new(component, interface, function, signature, &mut schemas) {
            found.push(function);
        }
    };
    let is_plumbing = |name: &str| name.starts_with("wasi:") || PLUMBING.contains(&name);
    for (name, item) in kind.exports(engine).filter(|(name, _)| !is_plumbing(name)) {
        match item.ty {
            ComponentItem::ComponentFunc(signature) => add(None, name, &signature),
            ComponentItem::ComponentInstance(instance) => {
                for (function, item) in instance.exports(engine) {
                    if let ComponentItem::ComponentFunc(signature) = item.ty {
                        add(Some(name), function, &signature);
                    }
                }
            }
            _ => {}
        }
    }
    ensure!(!schemas.is_exhausted(), "the types of the component's functions are too large to describe");
    ensure!(
        !found.is_empty(),
        "the component exports no tool. It needs toolkeep's `tool` or `toolset` interface, or functions that take \
         and return plain values. A command or an HTTP server is not a tool"
    );
    let names: Vec<String> = found.iter().map(|function| function.name.clone()).collect();
    for function in &mut found {
        let is_shared = names.iter().filter(|name| **name == function.name).count() > 1;
        if is_shared && let Some(interface) = &function.interface {
            function.name = format!("{interface}_{}", function.function);
        }
    }
    Ok(found)
}

impl Function {
    /// `None` for a function that takes or returns what JSON cannot hold, such as a resource.
    fn new(
        component: &Component,
        interface: Option<&str>,
        function: &str,
        signature: &ComponentFunc,
        schemas: &mut schema::Builder,
    ) -> Option<Self> {
        let params: Vec<(String, Type)> = signature.params().map(|(name, kind)| (name.to_owned(), kind)).collect();
        let parameters = schemas.object(params.iter().map(|(name, kind)| (name.as_str(), kind.clone())))?;
        for kind in signature.results() {
            schemas.of(&kind)?;
        }
        let parent = interface.and_then(|name| component.get_export_index(None, name));
        // "ns:package/interface@1.0.0" is known by its middle.
        let short = |name: &str| name.rsplit('/').next()?.split('@').next().map(str::to_owned);
        Some(Self {
            name: function.to_owned(),
            interface: interface.and_then(short),
            function: function.to_owned(),
            export: component.get_export_index(parent.as_ref(), function)?,
            params,
            results: signature.results().len(),
            parameters,
        })
    }

    pub(super) fn describe(&self, docs: &Value) -> ToolInfo {
        let description =
            self.doc_comment(docs).map_or_else(|| format!("Calls {}.", self.function.replace('-', " ")), str::to_owned);
        ToolInfo { name: self.name.clone(), description, parameters: self.parameters.clone() }
    }

    fn doc_comment<'a>(&self, docs: &'a Value) -> Option<&'a str> {
        let worlds = || docs["worlds"].as_object().into_iter().flat_map(|worlds| worlds.values());
        let tables: Vec<&Value> = match &self.interface {
            None => worlds().flat_map(|world| [&world["func_exports"], &world["funcs"]]).collect(),
            Some(name) => {
                let inline = worlds().flat_map(|world| [&world["interface_exports"], &world["interfaces"]]);
                inline.chain([&docs["interfaces"]]).map(|interfaces| &interfaces[name]["funcs"]).collect()
            }
        };
        let entries = tables.into_iter().map(|functions| &functions[&self.function]);
        entries.filter_map(|entry| entry.as_str().or(entry["docs"].as_str())).map(str::trim).next()
    }

    pub(super) async fn call(
        &self,
        store: &mut Store<State>,
        instance: Instance,
        args: &str,
    ) -> wasmtime::Result<Result<String, String>> {
        let params = match self.read_args(args) {
            Ok(params) => params,
            Err(error) => return Ok(Err(format!("invalid arguments: {error:#}"))),
        };
        let function = instance.get_func(&mut *store, self.export);
        let function = function.ok_or_else(|| Error::Setup(format!("the component has no function {}", self.name)))?;
        let mut results = vec![Val::Bool(false); self.results];
        function.call_async(store, &params, &mut results).await?;
        let text = |value: Option<Val>| match value {
            Some(Val::String(text)) => text,
            Some(value) => values::to_json(value).to_string(),
            None => String::new(),
        };
        Ok(match results.pop() {
            Some(Val::Result(Ok(value))) => Ok(text(value.map(|value| *value))),
            Some(Val::Result(Err(Some(error)))) => Err(text(Some(*error))),
            Some(Val::Result(Err(None))) => Err("the function failed, and gave no reason".into()),
            other => Ok(text(other)),
        })
    }

    fn read_args(&self, args: &str) -> Result<Vec<Val>> {
        let args: Value = serde_json::from_str(args)?;
        self.params.iter().map(|(name, kind)| values::field(&args, name, kind)).collect()
    }
}
