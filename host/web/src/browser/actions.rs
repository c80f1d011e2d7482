//! Reads and acts on the page in a tab.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use toolkeep_core::json::list;
use toolkeep_core::text::{one_line, shorten};
use url::Url;

use super::outline;
use super::tab::{POLL, Tab};

const HELPERS: &str = include_str!("element.js");
const MAX_RESULT_CHARS: usize = 2_000_000;
const MAX_FRAMES: usize = 20;

impl Tab {
    /// The page's title as a heading, followed by its outline.
    pub(super) async fn snapshot(&mut self) -> Result<String> {
        let tree = self.call("Accessibility.getFullAXTree", json!({})).await?;
        let nodes = list(&tree["nodes"]);
        let mut frames = HashMap::new();
        let is_frame = |node: &&Value| node["role"]["value"] == "Iframe";
        for id in nodes.iter().filter(is_frame).take(MAX_FRAMES).filter_map(|node| node["backendDOMNodeId"].as_i64()) {
            let source = self.run_on(&self.resolve(id).await?, "function () { return this.src }", json!([])).await?;
            frames.insert(id, source.as_str().unwrap_or_default().to_owned());
        }
        let title = one_line(nodes.first().and_then(|root| root["name"]["value"].as_str()).unwrap_or_default(), 200);
        let outline = outline::write(nodes, &frames, &mut self.references);
        Ok(format!("# {title}\n{outline}"))
    }

    pub(super) async fn text(&self, selector: Option<&str>) -> Result<String> {
        Ok(self.apply(selector.unwrap_or("body"), "text", json!([])).await?.as_str().unwrap_or_default().into())
    }

    /// A PNG of the window, or of one element.
    pub(super) async fn screenshot(&self, selector: Option<&str>) -> Result<Vec<u8>> {
        let wanted = match selector {
            Some(selector) => {
                json!({"clip": self.apply(selector, "area", json!([])).await?, "captureBeyondViewport": true})
            }
            None => json!({}),
        };
        let answer = self.call("Page.captureScreenshot", wanted).await?;
        Ok(BASE64_STANDARD.decode(answer["data"].as_str().unwrap_or_default())?)
    }

    pub(super) async fn click(&self, selector: &str) -> Result<()> {
        let mut at = Value::Null;
        for (kind, button) in [("mouseMoved", "none"), ("mousePressed", "left"), ("mouseReleased", "left")] {
            // Hovering may move the element or cover it, so its position is found again before the press.
            if kind != "mouseReleased" {
                at = self.apply(selector, "aim", json!([])).await?;
            }
            let event = json!({"type": kind, "button": button, "clickCount": 1, "x": at["x"], "y": at["y"]});
            self.call("Input.dispatchMouseEvent", event).await?;
        }
        Ok(())
    }

    /// A line break at the end of `value` presses Enter.
    pub(super) async fn fill(&self, selector: &str, value: &str) -> Result<()> {
        let text = value.strip_suffix('\n').unwrap_or(value);
        let needs_typing = self.apply(selector, "fill", json!([{"value": text}])).await? == true;
        if needs_typing {
            self.apply("html", "checkFocus", json!([])).await?;
            self.call("Input.insertText", json!({"text": text})).await?;
        }
        if !value.ends_with('\n') {
            return Ok(());
        }
        self.apply("html", "checkFocus", json!([])).await?;
        for kind in ["keyDown", "keyUp"] {
            let key = json!({"type": kind, "key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"});
            self.call("Input.dispatchKeyEvent", key).await?;
        }
        Ok(())
    }

    /// Runs `script` with the page's own scripts, provided that the page still has the origin of `url`.
    pub(super) async fn evaluate(&self, script: &str, url: &Url) -> Result<String> {
        let site = json!(url.origin().ascii_serialization());
        let run = async |source: &str| {
            let expression = format!("if (location.origin !== {site}) throw 'the page has left the site'; {source}");
            let options = json!({"expression": expression, "replMode": true, "userGesture": true});
            outcome(self.call("Runtime.evaluate", options).await?)
        };
        let result = match run(script).await {
            // Models often write the body of a function.
            Err(error) if error.to_string().starts_with("SyntaxError: Illegal return") => {
                run(&format!("(async () => {{{script}\n}})()")).await
            }
            result => result,
        }?;
        let value = match &result["objectId"] {
            Value::Null => result.get("value").or(result.get("description")).cloned(),
            object => {
                let plain = "async function () { return this instanceof Node ? this.outerHTML ?? this.textContent : await this }";
                Some(self.run_on(object, plain, json!([])).await?)
            }
        };
        let text = match value {
            None => "undefined".into(),
            Some(Value::String(text)) => text,
            Some(other) => other.to_string(),
        };
        Ok(shorten(&text, MAX_RESULT_CHARS).into())
    }

    /// Waits until `selector` is visible.
    pub(super) async fn wait_for(&self, selector: &str, limit: Duration) -> Result<()> {
        let started = Instant::now();
        while let Err(error) = self.apply(selector, "area", json!([])).await {
            if started.elapsed() >= limit || !self.is_alive() || error.to_string().contains("not a valid selector") {
                return Err(error.context(format!("after {} s", started.elapsed().as_secs())));
            }
            sleep(4 * POLL).await;
        }
        Ok(())
    }

    /// Calls the function `name` of [`HELPERS`] on the element that `selector` names.
    async fn apply(&self, selector: &str, name: &str, arguments: Value) -> Result<Value> {
        let source =
            format!("function (...all) {{ {}\nreturn {name}.apply(this, all) }}", HELPERS.replace("export ", ""));
        self.run_on(&self.element(selector).await?, &source, arguments).await
    }

    async fn run_on(&self, object: &Value, source: &str, arguments: Value) -> Result<Value> {
        let call = json!({
            "objectId": object, "functionDeclaration": source, "arguments": arguments, "returnByValue": true, "awaitPromise": true,
        });
        Ok(outcome(self.call("Runtime.callFunctionOn", call).await?)?["value"].take())
    }

    /// Finds an element by a reference from a snapshot, or else by a CSS selector.
    async fn element(&self, selector: &str) -> Result<Value> {
        let shown = one_line(selector, 100);
        let bare = selector.trim().trim_matches(['[', ']']).trim_start_matches("ref=").trim_start_matches('@');
        if let Some(number) = bare.strip_prefix('e').and_then(|number| number.parse::<usize>().ok()) {
            let stale = || format!("{shown} is not on this page; take a new snapshot");
            let id = number.checked_sub(1).and_then(|place| self.references.get(place)).with_context(stale)?;
            return self.resolve(*id).await.ok().with_context(stale);
        }
        let expression = format!("document.querySelector({})", json!(selector));
        let find = json!({"expression": expression, "contextId": self.world().await?});
        match outcome(self.call("Runtime.evaluate", find).await?)?["objectId"].take() {
            Value::Null => bail!("nothing matches {shown}; a snapshot shows what there is"),
            object => Ok(object),
        }
    }

    async fn resolve(&self, node: i64) -> Result<Value> {
        let wanted = json!({"backendNodeId": node, "executionContextId": self.world().await?});
        Ok(self.call("DOM.resolveNode", wanted).await?["object"]["objectId"].take())
    }

    /// The id of a JavaScript context that shares the page's DOM, and that the page's scripts cannot reach.
    async fn world(&self) -> Result<Value> {
        let wanted = json!({"frameId": self.target, "worldName": "toolkeep"});
        Ok(self.call("Page.createIsolatedWorld", wanted).await?["executionContextId"].take())
    }
}

/// Returns a script's value, or fails with what it threw.
fn outcome(mut answer: Value) -> Result<Value> {
    let Some(details) = answer.get("exceptionDetails") else { return Ok(answer["result"].take()) };
    let thrown = &details["exception"];
    let said = [&thrown["description"], &thrown["value"], &details["text"]].into_iter().find_map(Value::as_str);
    Err(anyhow!("{}", one_line(said.unwrap_or_default(), 1000)))
}
