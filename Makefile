TARGET := $(or $(CARGO_TARGET_DIR),target)
PREFIX ?= $(or $(CARGO_HOME),$(HOME)/.cargo)
# Some shells and toolchains export a variable of this name, so it is only taken from the command line.
ARCH :=
SEED ?= $(shell date +%s)
ONE_TEST := cargo test --locked --workspace --test toolkeep --
BROWSER_FOUND := $(shell command -v chromium || command -v chromium-browser || command -v google-chrome)

.PHONY: run test lint plugins release install dist bench soak fuzz examples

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

# Any build makes the plugins once their toolchain is there. Building them alone would compile Wasmtime a second time.
plugins:
	@scripts/prerequisites
	@scripts/guest-toolchain

release:
	@scripts/prerequisites $(TARGET)/release
	@scripts/guest-toolchain
	cargo build --locked --release

install: release
	mkdir -p $(PREFIX)/bin
	install -m 755 $(TARGET)/release/toolkeep $(PREFIX)/bin/toolkeep
	@command -v toolkeep >/dev/null || echo "Add $(PREFIX)/bin to your PATH."

# `make dist ARCH=aarch64` builds for Linux on another kind of processor.
dist:
	@scripts/prerequisites $(TARGET)/release
	@scripts/guest-toolchain
	@scripts/dist $(TARGET) $(ARCH)

# It builds the release that it measures.
bench:
	@scripts/guest-toolchain
	cargo bench --locked --bench speed

# `make test` runs the short form of these two.
soak:
	@scripts/guest-toolchain
	SOAK_KILLS=200 SOAK_CALLS=100000 SOAK_SEED=$(SEED) $(ONE_TEST) soak:: --nocapture --test-threads 4

fuzz:
	@scripts/guest-toolchain
	FUZZ_TIMES=$(or $(TIMES),50) FUZZ_SEED=$(SEED) $(ONE_TEST) fuzz:: --nocapture

# Builds the Python and JavaScript examples, and runs them against a server on loopback.
examples:
	@scripts/guest-toolchain
	scripts/language-tools $(TARGET)/tools
	PATH="$(abspath $(TARGET))/tools/bin:$$PATH" $(ONE_TEST) --ignored in_python in_javascript
