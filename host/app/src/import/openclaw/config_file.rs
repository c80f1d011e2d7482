//! Reads OpenClaw's JSON5 files, and follows the `$include` of its config.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use toolkeep_config::files;

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_DEPTH: usize = 64;
/// OpenClaw has the same limit on how deep files include each other.
const MAX_INCLUDE_DEPTH: usize = 10;
const MAX_INCLUDED_FILES: usize = 500;
const INCLUDE: &str = "$include";

/// The content of the file at `path`, or null if there is none.
pub(in crate::import) fn read_json(path: &Path) -> Result<Value> {
    let Some(text) = files::read_plain_file(path, MAX_FILE_BYTES)? else { return Ok(Value::Null) };
    let parsed = json5::from_str::<Shallow>(&text).and_then(|_| json5::from_str(&text));
    parsed.with_context(|| format!("{} is not valid JSON5", path.display()))
}

/// The config at `path`, with the files that it includes in their places.
pub(super) fn read(path: &Path) -> Result<Value> {
    let path = path.canonicalize()?;
    let mut roots = vec![path.parent().unwrap_or(&path).to_owned()];
    let more_roots = std::env::var_os("OPENCLAW_INCLUDE_ROOTS").unwrap_or_default();
    roots.extend(std::env::split_paths(&more_roots).flat_map(|root| root.canonicalize()));

    let config = Includes { roots, count: 0 }.read(&path, 0)?;
    ensure!(config.is_object(), "{} is no config of OpenClaw's, which begins with {{", path.display());
    Ok(config)
}

struct Includes {
    /// The folders from which files may be included.
    roots: Vec<PathBuf>,
    count: usize,
}

impl Includes {
    fn read(&mut self, file: &Path, depth: usize) -> Result<Value> {
        self.count += 1;
        ensure!(depth <= MAX_INCLUDE_DEPTH, "files include each other more than {MAX_INCLUDE_DEPTH} deep");
        ensure!(self.count <= MAX_INCLUDED_FILES, "the config includes more than {MAX_INCLUDED_FILES} files");
        let mut value = read_json(file)?;
        self.resolve(&mut value, file, depth)?;
        Ok(value)
    }

    /// Later files win over earlier ones, and the keys beside `$include` win over them all.
    fn resolve(&mut self, value: &mut Value, file: &Path, depth: usize) -> Result<()> {
        if let Value::Array(items) = value {
            return items.iter_mut().try_for_each(|item| self.resolve(item, file, depth));
        }
        let Value::Object(object) = value else { return Ok(()) };
        let included = object.shift_remove(INCLUDE);
        object.values_mut().try_for_each(|inner| self.resolve(inner, file, depth))?;
        let names = match included {
            None => return Ok(()),
            Some(Value::Array(names)) => names,
            Some(name) => vec![name],
        };

        let has_own_keys = !object.is_empty();
        let mut merged = Value::Null;
        for name in names {
            let path = self.path_of(&name, file)?;
            merge(&mut merged, self.read(&path, depth + 1)?);
        }
        if has_own_keys {
            merge(&mut merged, value.take());
        }
        *value = merged;
        Ok(())
    }

    fn path_of(&self, name: &Value, file: &Path) -> Result<PathBuf> {
        let shown = file.display();
        let name = name.as_str().with_context(|| format!("{INCLUDE} in {shown} must name files"))?;
        let path = file.with_file_name(name).canonicalize();
        let path = path.map_err(|error| anyhow!("{shown} includes {name}, which cannot be read: {error}"))?;
        ensure!(
            self.roots.iter().any(|root| path.starts_with(root)),
            "{shown} includes {name}, which is outside its folder; name that file's folder in OPENCLAW_INCLUDE_ROOTS"
        );
        Ok(path)
    }
}

fn merge(base: &mut Value, more: Value) {
    match (base, more) {
        (Value::Object(base), Value::Object(more)) => {
            for (key, value) in more {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(base), Value::Array(more)) => base.extend(more),
        (base, more) => *base = more,
    }
}

/// A document that nests no deeper than [`MAX_DEPTH`]. The JSON5 library has no limit, and would fill the stack.
#[derive(Clone, Copy)]
struct Shallow {
    depth: usize,
}

impl Shallow {
    fn inner<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format!("it nests more than {MAX_DEPTH} deep")));
        }
        Ok(Self { depth: self.depth + 1 })
    }
}

impl<'de> Deserialize<'de> for Shallow {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self { depth: 0 })
    }
}

impl<'de> de::DeserializeSeed<'de> for Shallow {
    type Value = Self;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! accept_scalars {
    ($($method:ident($($type:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $type)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for Shallow {
    type Value = Self;

    accept_scalars!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element_seed(self.inner::<A::Error>()?)?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        while entries.next_key::<String>()?.is_some() {
            entries.next_value_seed(self.inner::<A::Error>()?)?;
        }
        Ok(self)
    }
}
