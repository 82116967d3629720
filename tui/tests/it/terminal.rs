//! The debugger on a real terminal: this test binary runs itself in a tmux server of its own.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use tempfile::TempDir;

use crate::common::{Case, SMALL};

/// Set for the copy in tmux. `panic` makes another thread panic once the terminal is taken.
const ROLE: &str = "WAVESIM_TEST_ROLE";
const TEST: &str = "terminal::the_terminal_is_redrawn_and_given_back";

struct Tmux(TempDir);

impl Tmux {
    fn run(&self, arguments: &[&str]) -> String {
        let mut tmux = Command::new("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.path().join("socket"));
        String::from_utf8_lossy(&tmux.args(arguments).output().unwrap().stdout).into_owned()
    }

    #[track_caller]
    fn shows(&self, text: &str) {
        let began = Instant::now();
        loop {
            let screen = self.run(&["capture-pane", "-p", "-S", "-"]);
            if screen.contains(text) {
                return;
            }
            assert!(began.elapsed() < Duration::from_secs(30), "no `{text}` in\n{screen}");
            thread::sleep(Duration::from_millis(50));
        }
    }

    fn modes(&self) -> String {
        self.run(&["display", "-p", "#{alternate_on} #{mouse_any_flag} #{cursor_flag}"])
            .trim()
            .into()
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

fn play(role: &str) {
    let mut debugger = Case::lanes().open(SMALL).debugger;
    if role != "panic" {
        return wavesim_tui::interact(&mut debugger).unwrap();
    }
    thread::spawn(move || wavesim_tui::interact(&mut debugger));
    while !std::fs::exists("panic").unwrap() {
        thread::sleep(Duration::from_millis(50));
    }
    panic!("on purpose");
}

#[test]
#[ignore = "needs tmux"]
fn the_terminal_is_redrawn_and_given_back() {
    if let Ok(role) = env::var(ROLE) {
        return play(&role);
    }
    let binary = env::current_exe().unwrap();
    for ending in ["q", "C-c", "panic"] {
        let tmux = Tmux(TempDir::new().unwrap());
        let script = format!(
            "before=$(stty -g); {ROLE}={ending} \"$0\" --ignored --nocapture --exact {TEST}; \
             [ \"$before\" = \"$(stty -g)\" ] && echo same modes; read _"
        );
        let (folder, binary) = (tmux.0.path().to_str().unwrap(), binary.to_str().unwrap());
        tmux.run(&["new", "-d", "-x", "80", "-y", "24", "-c", folder, "sh", "-c", &script, binary]);
        tmux.shows("[4 Registers]");
        tmux.run(&["send-keys", "s", "s", "s", "S"]);
        tmux.shows("step 2");
        tmux.run(&["resize-window", "-x", "160", "-y", "48"]);
        tmux.shows("0.0 running");
        assert_eq!(tmux.modes(), "1 1 0");
        if ending == "panic" {
            std::fs::write(tmux.0.path().join("panic"), "").unwrap();
            tmux.shows("on purpose");
        } else {
            tmux.run(&["send-keys", ending]);
        }
        tmux.shows("same modes");
        assert_eq!(tmux.modes(), "0 0 1");
    }
}
