//! Faults in Rust, whose locks record no owner.
use std::collections::HashSet;
use std::sync::{Arc, Barrier, Mutex, RwLock};
use std::thread;

static DEBITS: Mutex<u64> = Mutex::new(0);
static CREDITS: Mutex<u64> = Mutex::new(0);
static RATES: RwLock<u64> = RwLock::new(0);

#[inline(never)]
fn post_payment(both_hold: &Barrier) {
    let debits = DEBITS.lock().unwrap();
    both_hold.wait();
    *CREDITS.lock().unwrap() += *debits;
}

#[inline(never)]
fn post_refund(both_hold: &Barrier) {
    let credits = CREDITS.lock().unwrap();
    both_hold.wait();
    *DEBITS.lock().unwrap() -= *credits;
}

fn opposite_orders() {
    let ours = Arc::new(Barrier::new(2));
    let theirs = ours.clone();
    thread::spawn(move || post_payment(&theirs));
    post_refund(&ours);
}

#[inline(never)]
fn update_rates() {
    *RATES.write().unwrap() += 1;
}

/// A writer that is waiting keeps the second read out.
#[inline(never)]
fn convert_amount() {
    let outer = RATES.read().unwrap();
    thread::spawn(update_rates);
    while RATES.try_read().is_ok() {
        thread::yield_now();
    }
    println!("{}", *outer + *RATES.read().unwrap());
}

#[inline(never)]
fn count_accounts(names: &[String]) -> usize {
    names.iter().cloned().collect::<HashSet<_>>().len() // at:collect
}

fn needless_set() {
    let names: Vec<_> = (0..20_000).map(|i| format!("account {i}")).collect();
    while count_accounts(&names) > 0 {}
}

fn main() {
    println!("ready");
    match std::env::args().nth(1).as_deref() {
        Some("opposite-orders") => opposite_orders(),
        Some("read-twice") => convert_amount(),
        Some("needless-set") => needless_set(),
        _ => panic!("There is no such scene."),
    }
}
