//! The modules that can be imported: the library's, and the script.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use boa_engine::module::{ModuleLoader, ModuleRequest, Referrer};
use boa_engine::{Context, JsNativeError, JsObject, JsResult, Module, Source};
use toolkeep_sdk::setting;

/// The library's files are known by paths in this folder, and no script's name holds a slash.
const FOLDER: &str = "library/";

#[derive(Default)]
pub(crate) struct Loader(RefCell<BTreeMap<String, Module>>);

impl Loader {
    /// Parses the files in `library`, and returns the one that imports the rest.
    pub(crate) fn add_library(&self, library: &str, natives: JsObject, context: &mut Context) -> JsResult<Module> {
        let mut modules = self.0.borrow_mut();
        let mut parts = library.split_terminator('\0');
        modules.insert("natives".into(), Module::from_value_as_default(natives.into(), context));
        while let (Some(name), Some(text)) = (parts.next(), parts.next()) {
            modules.insert(format!("./{name}"), parse(&format!("{FOLDER}{name}"), text, context)?);
        }
        Ok(modules["./main.js"].clone())
    }
}

impl ModuleLoader for Loader {
    async fn load_imported_module(
        self: Rc<Self>,
        referrer: Referrer,
        request: ModuleRequest,
        context: &RefCell<&mut Context>,
    ) -> JsResult<Module> {
        let name = request.specifier().to_std_string_lossy();
        let is_library = referrer.path().is_some_and(|path| path.starts_with(FOLDER));
        let known = match &*name {
            "script" if is_library => {
                let [file, text] = ["toolkeep:file", "toolkeep:script"].map(|key| setting(key).unwrap_or_default());
                return parse(&file, &text, &mut context.borrow_mut());
            }
            "toolkeep" => self.0.borrow().get("./toolkeep.js").cloned(),
            _ if is_library => self.0.borrow().get(&name).cloned(),
            _ => None,
        };
        Ok(known.ok_or_else(|| JsNativeError::typ().with_message(format!("cannot import \"{name}\"")))?)
    }
}

fn parse(path: &str, text: &str, context: &mut Context) -> JsResult<Module> {
    Module::parse(Source::from_bytes(text).with_path(Path::new(path)), None, context)
}
