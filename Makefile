TARGET := $(or $(CARGO_TARGET_DIR),target)
PREFIX ?= $(or $(CARGO_HOME),$(HOME)/.cargo)
BROWSER_FOUND := $(shell command -v chromium || command -v chromium-browser || command -v google-chrome)

.PHONY: run test lint plugins release install bench examples

# `run` and `test` build the same packages in the same profile, and so share their build.
run:
	@scripts/prerequisites $(TARGET)/debug
	@scripts/guest-toolchain
	cargo build --locked --workspace
	@$(TARGET)/debug/toolkeep chat

test:
	@scripts/prerequisites $(TARGET)/debug
	@scripts/guest-toolchain
	cargo test --locked --workspace $(if $(BROWSER_FOUND),,-- --skip with_a_browser)
	@$(if $(BROWSER_FOUND),,echo "SKIPPED: the browser's tests, since no chromium or google-chrome is on PATH.")

lint: plugins
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cd plugins && cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --manifest-path plugins/Cargo.toml \
		--target-dir $(TARGET)/plugins -- -D warnings

plugins:
	@scripts/prerequisites
	@scripts/guest-toolchain
	cargo build --locked -p toolkeep-bundled

release:
	@scripts/prerequisites $(TARGET)/release
	@scripts/guest-toolchain
	cargo build --locked --release

install: release
	mkdir -p $(PREFIX)/bin
	install -m 755 $(TARGET)/release/toolkeep $(PREFIX)/bin/toolkeep
	@command -v toolkeep >/dev/null || echo "Add $(PREFIX)/bin to your PATH."

bench: release
	cargo bench --locked --workspace --bench speed

# Builds the Python and JavaScript examples, and runs them against a server on loopback.
examples:
	@scripts/guest-toolchain
	scripts/language-tools $(TARGET)/tools
	PATH="$(abspath $(TARGET))/tools/bin:$$PATH" cargo test --locked --workspace --test toolkeep -- --ignored in_python in_javascript
