//! Compiles components, in a bounded child process where one is configured, and caches the code by
//! the component's digest and the engine's settings.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use toolkeep_core::text::one_line;
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::layout::{Layout, compiler_config};
use crate::options::Options;

/// Tells the child the layout and its limits.
const JOB: &str = "TOOLKEEP_COMPILER_JOB";
/// The child's exit status when the fault is the component's.
const INVALID: i32 = 65;

pub(crate) struct Compiler {
    engine: Engine,
    layout: Layout,
    options: Options,
    /// Differs between engines that cannot run each other's code.
    fingerprint: u64,
}

impl Compiler {
    pub(crate) fn new(engine: Engine, layout: Layout, options: Options) -> Self {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Self { engine, layout, options, fingerprint: hasher.finish() }
    }

    fn cache_file(&self, digest: &str) -> Option<PathBuf> {
        if !digest.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        let dir = self.options.cache_dir.as_ref()?;
        Some(dir.join(format!("{digest}-{:016x}.cwasm", self.fingerprint)))
    }

    /// A file that is missing, cut short or from another engine is a miss.
    pub(crate) fn cached(&self, digest: &str) -> Option<Component> {
        self.map(&self.cache_file(digest)?).ok()
    }

    #[expect(unsafe_code)]
    fn map(&self, file: &Path) -> wasmtime::Result<Component> {
        // SAFETY: only this type writes the cache, in a private folder. It replaces a file by
        // renaming, so one that is mapped never changes.
        unsafe { Component::deserialize_file(&self.engine, file) }
    }

    /// # Safety
    ///
    /// `code` must be Wasmtime's own output for the component with this digest.
    #[expect(unsafe_code)]
    pub(crate) unsafe fn add_precompiled(&self, digest: &str, code: &[u8]) -> Result<()> {
        let file = self.cache_file(digest).context("there is no cache for compiled code")?;
        // SAFETY: the caller vouches for the code, and Wasmtime checks that it fits the engine.
        unsafe { Component::deserialize(&self.engine, code) }?;
        save(&file, code).with_context(|| format!("cannot write {}", file.display()))
    }

    #[expect(unsafe_code)]
    pub(crate) async fn compile(&self, wasm: &[u8], digest: &str) -> Result<Component> {
        let code = if self.options.compiler_command.is_empty() {
            let engine = self.engine.clone();
            let wasm = wasm.to_vec();
            let compiled = tokio::task::spawn_blocking(move || engine.precompile_component(&wasm)).await?;
            compiled.map_err(|error| invalid(&format!("{error:#}")))?
        } else {
            self.compile_in_child(wasm).await?
        };
        let component = match self.cache_file(digest) {
            Some(file) => {
                save(&file, &code).with_context(|| format!("cannot write {}", file.display()))?;
                self.map(&file)
            }
            // SAFETY: the code is the compiler's own output, which nobody else has touched.
            None => unsafe { Component::deserialize(&self.engine, code) },
        };
        component.map_err(|error| anyhow!("the component needs more than the sandbox has room for: {error:#}"))
    }

    async fn compile_in_child(&self, wasm: &[u8]) -> Result<Vec<u8>> {
        let Options { compiler_command: command, compile_timeout_secs: seconds, compile_memory_mb: memory, .. } =
            &self.options;
        let mut child = Command::new(&command[0])
            .args(&command[1..])
            .env_clear()
            .env(JOB, format!("{} {seconds} {memory}", u8::from(self.layout == Layout::Pooled)))
            // A child that may open no file cannot find out how many processors its container allows.
            .env("RAYON_NUM_THREADS", std::thread::available_parallelism().map_or(1, usize::from).to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .context("cannot start the compiler")?;
        let mut stdin = child.stdin.take().context("the compiler has no input")?;
        // A child that dies early closes the pipe, and its status says why.
        let feed = async move { drop(stdin.write_all(wasm).await) };
        let work = async { tokio::join!(feed, child.wait_with_output()).1 };
        let Ok(output) = tokio::time::timeout(Duration::from_secs((*seconds).into()), work).await else {
            bail!("compiling the component took too long (compile_timeout_secs = {seconds})");
        };
        let output = output?;
        match output.status.code() {
            Some(0) => Ok(output.stdout),
            Some(INVALID) => Err(invalid(&String::from_utf8_lossy(&output.stderr))),
            _ => bail!(
                "the compiler died ({}), most likely for want of memory (compile_memory_mb = {memory})",
                output.status
            ),
        }
    }
}

fn invalid(why: &str) -> anyhow::Error {
    anyhow!("not a valid WebAssembly component: {}. Build or download it again", one_line(why, 400))
}

fn save(file: &Path, code: &[u8]) -> std::io::Result<()> {
    let dir = file.parent().unwrap_or(file);
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let mut new = tempfile::NamedTempFile::new_in(dir)?;
    new.as_file_mut().write_all(code)?;
    // Without this, a power cut could leave a file of the right size with holes in its code.
    new.as_file().sync_all()?;
    new.persist(file)?;
    Ok(())
}

/// The whole job of the process that [`Options::compiler_command`] starts: it limits itself,
/// compiles the component on stdin, and exits.
pub fn run_compiler() -> ! {
    let Err(error) = compile_stdin() else { std::process::exit(0) };
    eprintln!("{error:#}");
    std::process::exit(if error.is::<std::io::Error>() { 1 } else { INVALID })
}

fn compile_stdin() -> Result<()> {
    let job = std::env::var(JOB).unwrap_or_default();
    let [pooled, seconds, memory_mb] = job.split(' ').flat_map(str::parse).collect::<Vec<u64>>()[..] else {
        bail!("only a sandbox starts the compiler");
    };
    // The parent keeps the time; this ends a child whose parent was killed.
    lower(Resource::Cpu, (seconds + 1) * std::thread::available_parallelism()?.get() as u64)?;
    // macOS refuses this limit.
    if cfg!(target_os = "linux") {
        lower(Resource::Data, memory_mb << 20)?;
    }
    lower(Resource::Core, 0)?;

    let mut wasm = Vec::new();
    std::io::stdin().read_to_end(&mut wasm)?;
    let engine = Engine::new(&compiler_config(if pooled == 1 { Layout::Pooled } else { Layout::Compact }))?;
    let code = engine.precompile_component(&wasm)?;
    let mut stdout = std::io::stdout();
    stdout.write_all(&code)?;
    stdout.flush()?;
    Ok(())
}

/// Lowers this process's limit on `resource`, unless it is lower already.
fn lower(resource: Resource, limit: u64) -> std::io::Result<()> {
    let limit = Some(getrlimit(resource).current.map_or(limit, |current| current.min(limit)));
    Ok(setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
}
