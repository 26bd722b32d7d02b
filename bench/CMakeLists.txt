perftap_benchmark(ring LIBRARIES libperf)
target_compile_options(bench_ring PRIVATE -fno-omit-frame-pointer)
perftap_benchmark(ring_merge STATIC)
target_include_directories(bench_ring_merge PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
perftap_benchmark(growth PROFILE)
perftap_benchmark(counter_read LIBRARIES libperf)

if(PERFTAP_PROFILE)
  perftap_benchmark(many_cpus PROFILE STATIC
    SOURCES ../tests/recorder/machine_model.c ../tests/recorder/model_rings.c)
  target_include_directories(bench_many_cpus PRIVATE ../src ../tests)
  target_compile_definitions(bench_many_cpus PRIVATE
    WORKLOAD="${CMAKE_CURRENT_SOURCE_DIR}/workloads/templates.cpp")

  set(tests ${PROJECT_SOURCE_DIR}/tests/profile)
  add_executable(bench_make_recording ${tests}/make_recording.c ${tests}/synthetic.c)
  set_target_properties(bench_make_recording PROPERTIES OUTPUT_NAME make_recording)
  target_link_libraries(bench_make_recording PRIVATE perftap-profile_static)
endif()
