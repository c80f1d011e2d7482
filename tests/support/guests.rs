//! Real components: built from `plugins/`, or written here in the text format.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use toolkeep_bundled::toolchain::Toolchain;

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

pub fn target_dir() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

const PACKAGES: [&str; 9] =
    ["probe", "echo", "typed", "released", "released-0-2", "puppet", "page-title", "example-channel", "example-events"];

/// A fixture or example from `plugins/`.
pub fn built(name: &str) -> Vec<u8> {
    static OUTPUT: LazyLock<PathBuf> = LazyLock::new(|| {
        let toolchain = Toolchain::find().expect(toolkeep_bundled::MISSING);
        let target = target_dir().join("plugins");
        let mut cargo = toolchain.build(&repository().join("plugins"), &target);
        let built = cargo.arg("--locked").args(PACKAGES.map(|name| format!("-p{name}"))).output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        toolchain.output_dir(&target)
    });
    std::fs::read(OUTPUT.join(name).with_extension("wasm")).unwrap()
}

/// The parts of a tiny component whose one tool returns its arguments.
pub struct Tiny<'a> {
    pub name: &'a str,
    pub schema: &'a str,
    /// The version of the WIT that the component exports.
    pub version: &'a str,
    /// Text that goes at the start of the component.
    pub imports: &'a str,
    /// Text that goes at the end of the core module.
    pub core: &'a str,
}

impl<'a> Tiny<'a> {
    pub fn named(name: &'a str) -> Self {
        Self { name, schema: "{}", version: "1.0.0", imports: "", core: "" }
    }

    pub fn build(&self) -> Vec<u8> {
        let Self { name, schema, version, imports, core } = self;
        let texts = [("name", *name, 1000), ("description", "Returns its arguments.", 2000), ("schema", *schema, 3000)];
        let mut getters = String::new();
        let mut lifts = String::new();
        for (export, text, place) in texts {
            let escaped: String = text.bytes().map(|byte| format!("\\{byte:02x}")).collect();
            getters += &format!(
                r#"(data (i32.const {place}) "{escaped}")
                (func (export "{export}") (result i32)
                  (i32.store (i32.const 0) (i32.const {place})) (i32.store (i32.const 4) (i32.const {})) i32.const 0)"#,
                text.len()
            );
            lifts +=
                &format!(r#"(func ${export} (result string) (canon lift (core func $i "{export}") (memory $memory)))"#);
        }
        wat::parse_str(format!(
            r#"(component {imports}
              (core module $m
                (memory (export "memory") 2)
                {getters}
                (func (export "alloc") (param i32 i32 i32 i32) (result i32) i32.const 65536)
                (func (export "call") (param i32 i32) (result i32)
                  (i32.store (i32.const 20) (local.get 0)) (i32.store (i32.const 24) (local.get 1)) i32.const 16)
                {core})
              (core instance $i (instantiate $m))
              (alias core export $i "memory" (core memory $memory))
              {lifts}
              (func $call (param "args" string) (result (result string (error string)))
                (canon lift (core func $i "call") (memory $memory) (realloc (core func $i "alloc"))))
              (instance $tool (export "name" (func $name)) (export "description" (func $description))
                (export "schema" (func $schema)) (export "call" (func $call)))
              (export "toolkeep:plugin/tool@{version}" (instance $tool)))"#
        ))
        .unwrap()
    }
}

/// `wasm` with a custom section added to its end.
pub fn with_section(mut wasm: Vec<u8>, name: &str, content: &[u8]) -> Vec<u8> {
    let mut size = 1 + name.len() + content.len();
    wasm.push(0);
    while size >= 0x80 {
        wasm.push(size as u8 | 0x80);
        size >>= 7;
    }
    [&wasm, &[size as u8, name.len() as u8][..], name.as_bytes(), content].concat()
}
