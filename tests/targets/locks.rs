// A thread that waits for a Mutex which the main thread holds, and one that waits on a Condvar.
use std::sync::{Arc, Condvar, Mutex};
use std::thread::Builder;

extern "C" {
    fn prctl(option: i32, argument: u64) -> i32;
}

fn main() {
    let lock = Arc::new(Mutex::new(0));
    let _guard = lock.lock();
    let wanted = lock.clone();
    let _locker = Builder::new()
        .name("locker".into())
        .spawn(move || *wanted.lock().unwrap() += 1);
    let _sleeper = Builder::new().name("sleeper".into()).spawn(|| {
        let (own, never) = (Mutex::new(()), Condvar::new());
        drop(never.wait(own.lock().unwrap()));
    });
    unsafe { prctl(0x5961_6d61, u64::MAX) }; // PR_SET_PTRACER_ANY
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
}
