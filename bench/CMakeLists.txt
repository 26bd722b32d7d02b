perftap_benchmark(ring LIBRARIES libperf)
target_compile_options(bench_ring PRIVATE -fno-omit-frame-pointer)
perftap_benchmark(growth PROFILE)
perftap_benchmark(counter_read LIBRARIES libperf)
