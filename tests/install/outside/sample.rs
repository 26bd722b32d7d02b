// Samples 1000 page faults through bindgen's bindings, which the test writes beside this file.
#[allow(warnings)]
mod perftap;
use perftap::*;
use std::{mem, ptr};

const _: () = assert!(PTAP_UNKNOWN == u64::MAX && PTAP_ALL_EVENTS == usize::MAX);
const _: () = assert!(PTAP_CONTEXT_USER_DEFERRED == -640i64 as u64);
const _: () = assert!(PTAP_CALLCHAIN_CUT == 0xffff_ffff_ffff_c700u64);

const PR_SET_THP_DISABLE: i32 = 41;
extern "C" {
    fn prctl(option: i32, a: usize, b: usize, c: usize, d: usize) -> i32;
}

fn main() {
    const STRIDE: usize = 1 << 16; // A page or more, so that each write is a fault.
    let mut memory = Vec::<u8>::with_capacity(1001 * STRIDE);
    let mut faults = 0;
    unsafe {
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
        let mut options: ptap_sampler_options = mem::zeroed();
        options.size = mem::size_of_val(&options) as u32;
        options.sample_period = 1;
        options.flags = ptap_sampler_flag_PTAP_SAMPLER_UNORDERED;
        let (mut sampler, mut record, no_error) = (ptr::null_mut(), ptr::null(), ptr::null_mut());
        let events = b"page-faults:u\0".as_ptr().cast();
        assert_eq!(ptap_sampler_open(&mut sampler, events, &options, no_error), 0);
        ptap_sampler_start(sampler);
        for step in 1..=1000 {
            memory.as_mut_ptr().add(step * STRIDE).write_volatile(1);
        }
        ptap_sampler_stop(sampler);
        while ptap_sampler_next(sampler, &mut record, 0, no_error) > 0 {
            assert_eq!((*record).type_, perf_event_type_PERF_RECORD_SAMPLE);
            assert_eq!((*record).as_.any, (*record).body.any); // Release 1.0 had only the first.
            faults += (*(*record).body.sample).period;
        }
        ptap_sampler_close(sampler);
    }
    println!("{} page faults", faults);
}
