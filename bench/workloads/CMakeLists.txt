# A workload is what gets measured, so it is the same program in every kind of build.
add_executable(workload_faults faults.c)
set_target_properties(workload_faults PROPERTIES OUTPUT_NAME faults)
target_compile_options(workload_faults PRIVATE -O1 -fno-omit-frame-pointer -fno-sanitize=all)
target_link_options(workload_faults PRIVATE -fno-sanitize=all)

function(perftap_workload name source)
  add_executable(workload_${name} ${source})
  set_target_properties(workload_${name} PROPERTIES OUTPUT_NAME ${name})
  target_compile_options(workload_${name} PRIVATE ${ARGN} -pthread -fno-sanitize=all)
  target_link_options(workload_${name} PRIVATE -pthread -fno-sanitize=all)
endfunction()

perftap_workload(waits waits.c -O2 -fomit-frame-pointer)
perftap_workload(waits_O0 waits.c -O0 -fno-omit-frame-pointer -U_FORTIFY_SOURCE)
foreach(name brief phases pingpong sleepers)
  perftap_workload(${name} ${name}.c -O2)
endforeach()
