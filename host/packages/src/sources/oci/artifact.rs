//! Pulls and pushes a skill in the layout for WebAssembly artifacts: a wasm config, and the component as the first
//! layer. Each other file is a layer with its path as its title.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use toolkeep_net::Net;

use super::client::{BINARY_TYPE, Client, MANIFEST_TYPE};
use super::reference::Reference;
use crate::names::{is_plugin, is_script};
use crate::package::{FileMode, Package};
use crate::sources::download::ChosenBy;

const WASM_CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const WASM_TYPE: &str = "application/wasm";
const TITLE: &str = "org.opencontainers.image.title";
/// `oras push` sets this annotation on a folder that it has packed.
const UNPACK: &str = "io.deis.oras.content.unpack";
const MAX_LAYERS: usize = 500;

pub(crate) struct Artifact {
    pub(crate) package: Package,
    /// The reference at the digest of the manifest that the files came from.
    pub(crate) pinned: Reference,
}

impl Reference {
    pub(crate) async fn pull(&self, net: &Net, chosen_by: ChosenBy) -> Result<Artifact> {
        self.download(net, chosen_by).await.with_context(|| format!("cannot pull {self}"))
    }

    async fn download(&self, net: &Net, chosen_by: ChosenBy) -> Result<Artifact> {
        let mut client = Client::connect(net, self, chosen_by).await?;
        let mut manifest = client.get_manifest(self.version.as_deref().unwrap_or("latest")).await?;
        let pinned = Self { version: Some(manifest.digest.clone()), ..self.clone() };
        // An index lists a manifest for each platform.
        if let Some(platforms) = manifest.json["manifests"].as_array() {
            let wasm = platforms.iter().find(|listed| listed["platform"]["architecture"] == "wasm");
            let digest = wasm.or(platforms.first()).and_then(|listed| listed["digest"].as_str());
            manifest = client.get_manifest(digest.context("its index is empty")?).await?;
        }

        let layers = manifest.json["layers"].as_array().filter(|layers| layers.len() <= MAX_LAYERS);
        let layers = layers.with_context(|| format!("it has no layers, or more than {MAX_LAYERS}"))?;
        let mut package = Package::new(&self.repository);
        for layer in layers {
            let digest = layer["digest"].as_str().context("a layer has no digest")?;
            let Some(path) = self.path_of_layer(layer)? else { continue };
            let bytes = client.get_blob(digest).await?;
            let was_unpacked = layer["annotations"][UNPACK] == "true" && package.try_unpack(&bytes)?;
            if !was_unpacked {
                let mode = if bytes.starts_with(b"#!") { FileMode::Executable } else { FileMode::Plain };
                package.add_member(&path, bytes.as_slice(), mode)?;
            }
        }
        package.drop_build_products();
        Ok(Artifact { package, pinned })
    }

    /// Returns the path that a layer gets in the skill, or `None` if the layer is no file.
    fn path_of_layer(&self, layer: &Value) -> Result<Option<String>> {
        let media_type = layer["mediaType"].as_str().unwrap_or_default();
        let title = layer["annotations"][TITLE].as_str();
        if media_type == WASM_TYPE || media_type.ends_with("+wasm") {
            // Some tools give the title the path that the file had on its author's machine.
            return Ok(Some(match title.map(last_part) {
                Some(name) if name.ends_with(".wasm") => name.to_owned(),
                _ => format!("{}.wasm", last_part(&self.repository)),
            }));
        }
        if title.is_none() && media_type.contains(".tar") {
            bail!("it is a container image, not a WebAssembly artifact");
        }
        Ok(title.map(str::to_owned))
    }

    /// Publishes `package` under this reference, and returns where it is. Without a tag, `version` becomes the tag.
    pub(crate) async fn push(&self, net: &Net, package: &Package, version: &str) -> Result<Self> {
        let mut target = self.clone();
        target.version.get_or_insert_with(|| version.replace('+', "_"));
        // Parsing it again checks that the version can be a tag.
        let target: Self = target.to_string().parse()?;
        target.upload(net, package).await.with_context(|| format!("cannot push to {target}"))?;
        Ok(target)
    }

    async fn upload(&self, net: &Net, package: &Package) -> Result<()> {
        let mut files: Vec<(&str, &[u8])> = package.files().collect();
        ensure!(files.len() <= MAX_LAYERS, "it has more than {MAX_LAYERS} files; publish it to an index instead");
        // The layout wants the components first.
        files.sort_by_key(|(path, _)| !is_component(path));

        let mut client = Client::connect(net, self, ChosenBy::Owner).await?;
        let mut layers = Vec::new();
        for (path, bytes) in &files {
            let media_type = if is_component(path) { WASM_TYPE } else { BINARY_TYPE };
            let mut layer = client.put_blob(media_type, bytes).await?;
            layer["annotations"] = json!({TITLE: path});
            layers.push(layer);
        }

        let (_, first_file) = files.first().context("it has no files")?;
        let (imports, exports) = toolkeep_sandbox::interfaces(first_file);
        let digests: Vec<&Value> = layers.iter().map(|layer| &layer["digest"]).collect();
        let config = json!({
            "created": jiff::Timestamp::now().to_string(),
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": digests,
            "component": {"imports": imports, "exports": exports},
        });
        let config = client.put_blob(WASM_CONFIG_TYPE, config.to_string().as_bytes()).await?;
        let manifest = json!({"schemaVersion": 2, "mediaType": MANIFEST_TYPE, "config": config, "layers": layers});
        client.put_manifest(self.version.as_deref().unwrap_or_default(), &manifest).await
    }
}

fn is_component(path: &str) -> bool {
    is_plugin(path) && !is_script(path)
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
