// A known call chain, through a generic method, an inlined function and a closure.
extern "C" {
    fn prctl(option: i32, argument: u64) -> i32;
}

mod shop {
    pub struct Till<T>(pub T);

    #[inline(always)]
    fn inlined_step(leaf: &dyn Fn()) {
        leaf(); /* at:inlined_step */
    }

    impl<T: std::fmt::Debug> Till<T> {
        #[inline(never)]
        pub fn middle(&self, leaf: &dyn Fn()) {
            inlined_step(leaf); /* at:middle */
            println!("{:?}", self.0);
        }
    }
}

#[inline(never)]
fn sleep_leaf() {
    std::thread::sleep(std::time::Duration::from_secs(1000)); /* at:sleep_leaf */
    println!("awake");
}

fn main() {
    unsafe { prctl(0x5961_6d61, u64::MAX) }; // PR_SET_PTRACER_ANY
    println!("ready");
    shop::Till(1).middle(&|| sleep_leaf());
}
