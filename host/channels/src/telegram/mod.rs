//! The adapter for Telegram, which receives by long polling.

mod adapter;
mod api;
mod bot;
mod rich;
mod updates;

pub(crate) use self::adapter::TelegramAdapter;
