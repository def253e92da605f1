//! Turns Ctrl-C and its kin into a request to stop, which long waits look for.

use std::sync::Once;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering::SeqCst};

static SIGNAL: AtomicI32 = AtomicI32::new(0);
static SIGNALS_SEEN: AtomicU32 = AtomicU32::new(0);

/// From here on, Ctrl-C and its kin ask the run to stop, and no longer end the process.
pub(crate) fn catch() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT] {
            // SAFETY: `sigaction` only fills in `current`, and the handler only touches atomics.
            unsafe {
                let mut current: libc::sigaction = std::mem::zeroed();
                libc::sigaction(signal, std::ptr::null(), &mut current);
                let under_nohup = signal == libc::SIGHUP && current.sa_sigaction == libc::SIG_IGN;
                if !under_nohup {
                    let note = move || {
                        SIGNAL.store(signal, SeqCst);
                        // A closing terminal may send several hang-ups; they are not impatience.
                        let step = signal != libc::SIGHUP || SIGNALS_SEEN.load(SeqCst) == 0;
                        SIGNALS_SEEN.fetch_add(step.into(), SeqCst);
                    };
                    signal_hook::low_level::register(signal, note).expect("these can be caught");
                }
            }
        }
    });
}

/// The signal that asked the run to stop, if any has.
pub(crate) fn interruption() -> Option<i32> {
    Some(SIGNAL.load(SeqCst)).filter(|&signal| signal != 0)
}

/// Whether it has been asked twice.
pub(crate) fn is_impatient() -> bool {
    SIGNALS_SEEN.load(SeqCst) > 1
}
