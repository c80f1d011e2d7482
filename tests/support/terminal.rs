//! Drives a program through a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use nix::pty::{Winsize, openpty};
use rustix::io::{FdFlags, fcntl_setfd};

use super::wait::eventually;

/// A program at a real terminal.
pub struct Terminal {
    child: Child,
    keyboard: File,
    /// What has been shown and not yet expected.
    screen: Arc<Mutex<String>>,
}

impl Terminal {
    pub fn start(mut command: Command) -> Self {
        let pty = openpty(&Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
        for end in [&pty.master, &pty.slave] {
            fcntl_setfd(end, FdFlags::CLOEXEC).unwrap();
        }
        let slave = || pty.slave.try_clone().unwrap();
        command.env("TERM", "xterm").stdin(slave()).stdout(slave()).stderr(slave());
        let controlling = slave();
        let take_terminal =
            move || Ok(rustix::process::setsid().and_then(|_| rustix::process::ioctl_tiocsctty(&controlling))?);
        #[expect(unsafe_code)]
        // SAFETY: between fork and exec this makes two system calls, and neither allocates nor locks.
        let child = unsafe { command.pre_exec(take_terminal) }.spawn().unwrap();

        let keyboard = File::from(pty.master);
        let screen = Arc::<Mutex<String>>::default();
        let mut output = keyboard.try_clone().unwrap();
        let shown = screen.clone();
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                shown.lock().unwrap().push_str(&String::from_utf8_lossy(&bytes[..count]));
            }
        });
        Self { child, keyboard, screen }
    }

    /// Waits for `text`, and returns all that was shown up to its end.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> String {
        eventually(text, || self.screen.lock().unwrap().contains(text));
        let mut screen = self.screen.lock().unwrap();
        let end = screen.find(text).unwrap() + text.len();
        screen.drain(..end).collect()
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for `prompt`, then types a line.
    #[track_caller]
    pub fn answer(&mut self, prompt: &str, line: &str) -> String {
        let shown = self.expect(prompt);
        self.press(&format!("{line}\r"));
        shown
    }

    /// As `answer`, once the program has stopped the terminal from showing what is typed.
    pub fn answer_hidden(&mut self, prompt: &str, line: &str) {
        self.expect(prompt);
        let modes = || rustix::termios::tcgetattr(&self.keyboard).unwrap().local_modes;
        eventually("the echo to stop", || !modes().contains(rustix::termios::LocalModes::ECHO));
        self.press(&format!("{line}\r"));
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("the program to end", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            eprintln!("the terminal shows:\n{}", self.screen.lock().unwrap());
        }
    }
}
