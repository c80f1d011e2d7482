//! What the engine asks of its host: chiefly the clocks, from WASI, and the owner's time zone.

use std::cell::OnceCell;

use boa_engine::builtins::promise::{OperationType, Promise};
use boa_engine::context::HostHooks;
use boa_engine::context::time::{Clock, JsInstant};
use boa_engine::{Context, JsObject};
use temporal_rs::{TimeZone, ZonedDateTime};
use timezone_provider::experimental_tzif::ZeroCompiledTzdbProvider;
use wasip2::clocks::monotonic_clock;

const NANOS: u64 = 1_000_000_000;

#[derive(Default)]
pub(crate) struct Time {
    zones: ZeroCompiledTzdbProvider<'static>,
    zone: OnceCell<Option<TimeZone>>,
}

impl Clock for Time {
    fn now(&self) -> JsInstant {
        let now = monotonic_clock::now();
        JsInstant::new(now / NANOS, (now % NANOS) as u32)
    }

    fn system_time_millis(&self) -> i64 {
        toolkeep_sdk::now().as_millis() as i64
    }
}

impl HostHooks for Time {
    fn promise_rejection_tracker(&self, promise: &JsObject<Promise>, operation: OperationType, _: &mut Context) {
        crate::natives::rejections::track(promise, operation);
    }

    fn local_timezone_offset_seconds(&self, unix_time_seconds: i64) -> i32 {
        let owners_zone = || {
            let name = toolkeep_sdk::setting("toolkeep:zone")?;
            TimeZone::try_from_identifier_str_with_provider(&name, &self.zones).ok()
        };
        let Some(zone) = *self.zone.get_or_init(owners_zone) else { return 0 };
        let nanos = i128::from(unix_time_seconds) * i128::from(NANOS);
        let Ok(time) = ZonedDateTime::try_new_iso_with_provider(nanos, zone, &self.zones) else { return 0 };
        (time.offset_nanoseconds() / NANOS as i64) as i32
    }
}
