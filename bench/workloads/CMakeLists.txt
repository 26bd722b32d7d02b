# A workload is what gets measured, so it is the same program in every kind of build.
add_executable(workload_faults faults.c)
set_target_properties(workload_faults PROPERTIES OUTPUT_NAME faults)
target_compile_options(workload_faults PRIVATE -O1 -fno-omit-frame-pointer -fno-sanitize=all)
target_link_options(workload_faults PRIVATE -fno-sanitize=all)
