//! The engine of script plugins: Boa, with the library in `library/` on top of a few native functions.
//!
//! The host's build runs [`toolkeep_prepare`] once and keeps the memory that it leaves, so a call starts with the
//! library loaded. The script, its file's name and the owner's time zone come as settings.

mod loader;
mod natives;
mod time;

use std::cell::RefCell;
use std::rc::Rc;

use boa_engine::builtins::promise::PromiseState;
use boa_engine::object::builtins::JsPromise;
use boa_engine::{Context, JsError, JsNativeError, JsResult, JsValue, Module, js_string};
use toolkeep_sdk::export::Guest;

use crate::loader::Loader;
use crate::time::Time;

/// Calls among JavaScript functions take no room on the engine's own stack, so this limit can be high.
const MAX_RECURSION: usize = 10_000;
const MAX_STACK_VALUES: usize = 1 << 20;

thread_local! {
    static LIBRARY: RefCell<Vec<u8>> = RefCell::default();
    static ENGINE: RefCell<Option<Engine>> = RefCell::default();
}

struct Engine {
    context: Context,
    main: Module,
}

/// Where the build writes the library: each file's name and text, with a zero byte after each.
#[unsafe(no_mangle)]
pub extern "C" fn toolkeep_library(size: usize) -> *mut u8 {
    LIBRARY.with_borrow_mut(|library| {
        library.resize(size, 0);
        library.as_mut_ptr()
    })
}

/// Loads the library. Returns null on success, or else the error's text with a zero byte after it.
#[unsafe(no_mangle)]
pub extern "C" fn toolkeep_prepare() -> *const u8 {
    let prepared = Engine::new(&String::from_utf8_lossy(&LIBRARY.take()));
    // Collecting now keeps the first collection out of every later call.
    boa_engine::gc::force_collect();
    match prepared {
        Ok(engine) => {
            ENGINE.set(Some(engine));
            std::ptr::null()
        }
        Err(error) => format!("{error}\0").leak().as_ptr(),
    }
}

impl Engine {
    fn new(library: &str) -> JsResult<Self> {
        let loader = Rc::new(Loader::default());
        let time = Rc::new(Time::default());
        let mut context =
            Context::builder().module_loader(loader.clone()).clock(time.clone()).host_hooks(time).build()?;
        context.runtime_limits_mut().set_recursion_limit(MAX_RECURSION);
        context.runtime_limits_mut().set_stack_size_limit(MAX_STACK_VALUES);
        let main = loader.add_library(library, natives::object(&mut context), &mut context)?;
        let loading = main.load_link_evaluate(&mut context);
        let mut engine = Self { context, main };
        engine.settle(&loading)?;
        Ok(engine)
    }

    fn invoke(&mut self, function: &str, args: &[JsValue]) -> JsResult<JsValue> {
        let function = self.main.get_value(js_string!(function), &mut self.context)?.as_callable();
        function.ok_or_else(JsNativeError::typ)?.call(&JsValue::undefined(), args, &mut self.context)
    }

    /// Runs the event loop until `promise` is settled.
    fn settle(&mut self, promise: &JsPromise) -> JsResult<JsValue> {
        loop {
            self.context.run_jobs()?;
            match promise.state() {
                PromiseState::Fulfilled(value) => return Ok(value),
                PromiseState::Rejected(reason) => return Err(JsError::from_opaque(reason)),
                PromiseState::Pending => self.invoke("turn", &[])?,
            };
        }
    }

    fn answer(&mut self, name: &str, args: &str) -> JsResult<String> {
        let answering = self.invoke("answer", &[js_string!(name).into(), js_string!(args).into()])?;
        let answering = JsPromise::resolve(answering, &mut self.context)?;
        Ok(self.settle(&answering)?.to_string(&mut self.context)?.to_std_string_lossy())
    }
}

struct Script;

impl Guest for Script {
    fn schemas() -> Vec<String> {
        Self::call("#schemas".into(), "{}".into()).unwrap_or_default().lines().map(Into::into).collect()
    }

    fn call(name: String, args: String) -> Result<String, String> {
        std::panic::set_hook(Box::new(|panic| toolkeep_sdk::log(&panic.to_string())));
        // The instance ends with the call, so taking the engine apart would only cost time.
        let engine = Box::leak(Box::new(ENGINE.take().ok_or("the engine was not prepared")?));
        // The library throws its errors as finished text. Any other error is one that no script can catch.
        engine.answer(&name, &args).map_err(|error| match error.as_opaque().and_then(JsValue::as_string) {
            Some(words) => words.to_std_string_lossy(),
            None => error.to_string().lines().take(3).collect::<Vec<_>>().join("\n"),
        })
    }
}

#[cfg(target_family = "wasm")]
toolkeep_sdk::export::wit::export_toolset!(Script with_types_in toolkeep_sdk::export::wit);
#[cfg(not(target_family = "wasm"))]
const _: fn() -> Vec<String> = Script::schemas;
