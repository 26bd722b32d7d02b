# The others need a compiler and binutils, which a guest lacks. tests/guest/check-board unwinds there.
perftap_profile_test(ranges)
if(CMAKE_CROSSCOMPILING)
  return()
endif()

# The programs to unwind are built without this build's flags. One whose tools are missing is left
# out, and its test is skipped.
function(stacks_program name source compiler)
  cmake_parse_arguments(PARSE_ARGV 3 the "" "LINKER" "")
  find_program(found_compiler ${compiler} NO_CACHE)
  find_program(found_linker ld.${the_LINKER} NO_CACHE)
  if(NOT found_compiler OR (the_LINKER AND NOT found_linker))
    return()
  endif()
  set(path ${CMAKE_CURRENT_SOURCE_DIR}/programs/${source})
  add_custom_command(OUTPUT programs/${name} VERBATIM
    DEPENDS ${path} programs/snapshot.h programs/misleading.c
    COMMAND ${found_compiler} -O2 -D_GNU_SOURCE -Wl,--build-id,-z,lazy ${path} -o programs/${name}
            ${the_UNPARSED_ARGUMENTS} $<$<BOOL:${the_LINKER}>:-fuse-ld=${the_LINKER}>
    COMMAND_EXPAND_LISTS)
  target_sources(stacks_programs PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/programs/${name})
endfunction()

# With the cross compiler's own defaults. The dynamic one loads the libraries where Debian has them.
function(foreign_subjects arch triplet loader)
  stacks_program(${arch}-static subject.c ${triplet}-gcc -static ${ARGN})
  stacks_program(${arch}-dynamic subject.c ${triplet}-gcc ${ARGN}
    -Wl,--dynamic-linker=/usr/${triplet}/lib/${loader},-rpath=/usr/${triplet}/lib)
endfunction()

# Some of this project's code with its compiler's tables, to hold deductions against.
function(real_code name triplet)
  set(src ${PROJECT_SOURCE_DIR}/src)
  stacks_program(${name}-code subject.c ${triplet}-gcc -g -shared -fPIC ${ARGN}
    -I${src} -I${PROJECT_SOURCE_DIR}/include ${src}/base/error.c ${src}/stacks/ranges.c
    ${src}/stacks/arch/arm.c ${src}/stacks/arch/thumb.c
    ${CMAKE_CURRENT_SOURCE_DIR}/programs/misleading.c)
endfunction()

file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs)
add_custom_target(stacks_programs)
set(no_tables -fno-asynchronous-unwind-tables -fno-unwind-tables)
stacks_program(tracer tracer.c gcc)
stacks_program(plain subject.c gcc -g)
stacks_program(no-pie subject.c gcc -no-pie -fno-pie)
stacks_program(no-build-id subject.c gcc -g -Wl,--build-id=none)
stacks_program(static subject.c gcc -static)
stacks_program(static-pie subject.c gcc -static-pie)
stacks_program(gold subject.c gcc LINKER gold)
stacks_program(lld subject.c gcc LINKER lld)
stacks_program(mold subject.c gcc LINKER mold)
stacks_program(clang subject.c clang -g)
stacks_program(musl subject.c musl-gcc -static)
stacks_program(no-header subject.c gcc -Wl,--no-eh-frame-hdr)
stacks_program(debug-frame subject.c gcc -g -gz ${no_tables})
stacks_program(frame-pointers subject.c gcc -fno-omit-frame-pointer)
stacks_program(clang-frame-pointers subject.c clang -fno-omit-frame-pointer)
stacks_program(unoptimized subject.c gcc -O0)
stacks_program(no-tables subject.c gcc -O0 -fno-omit-frame-pointer ${no_tables})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  stacks_program(ibt subject.c gcc -fcf-protection -Wl,-z,ibtplt)
  stacks_program(emulator-tracer emulator_tracer.c gcc)
  stacks_program(i386-tracer tracer.c i686-linux-gnu-gcc -static -D_FILE_OFFSET_BITS=64)
  stacks_program(i386-unoptimized subject.c i686-linux-gnu-gcc -static -O0)
  foreign_subjects(i386 i686-linux-gnu ld-linux.so.2)
  foreign_subjects(aarch64 aarch64-linux-gnu ld-linux-aarch64.so.1 -mbranch-protection=standard)
  foreign_subjects(arm arm-linux-gnueabihf ld-linux-armhf.so.3)
  foreign_subjects(mips64el mips64el-linux-gnuabi64 ../lib64/ld.so.1)
  foreign_subjects(mips64 mips64-linux-gnuabi64 ../lib64/ld.so.1)
  stacks_program(aarch64-no-tables subject.c aarch64-linux-gnu-gcc -static ${no_tables})
  stacks_program(arm-a32 subject.c arm-linux-gnueabihf-gcc -static -marm)
  stacks_program(arm-exidx subject.c arm-linux-gnueabihf-gcc -static -funwind-tables)
  real_code(aarch64 aarch64-linux-gnu)
  real_code(aarch64-frameless aarch64-linux-gnu -fomit-frame-pointer)
  real_code(thumb arm-linux-gnueabihf)
  real_code(a32 arm-linux-gnueabihf -marm)
  real_code(mips64el mips64el-linux-gnuabi64)
  foreach(compiler arm-linux-gnueabihf mips64el-linux-gnuabi64)
    string(REGEX MATCH "^[^-]+" arch ${compiler})
    stacks_program(${arch}-debug-frame subject.c ${compiler}-gcc -static -g)
    stacks_program(${arch}-unoptimized subject.c ${compiler}-gcc -static -O0)
  endforeach()
endif()

add_library(stacks_scene STATIC scene.c replay.c symbols/places.c unwind/tour.c)
target_link_libraries(stacks_scene PUBLIC test_support perftap-profile_static)
target_compile_definitions(stacks_scene PUBLIC
  PROGRAMS="${CMAKE_CURRENT_BINARY_DIR}/programs" SOURCES="${PROJECT_SOURCE_DIR}")
add_dependencies(stacks_scene stacks_programs)

foreach(name binary/cache binary/locate
             kept/read
             process/kernel process/processes
             symbols/frames symbols/function_offset symbols/go symbols/jit
             symbols/mini_debug_info
             symbols/dwarf/debug_info symbols/dwarf/dropped runtimes/runtimes
             unwind/architectures unwind/branches unwind/callchain unwind/deduction
             unwind/recovery unwind/unwind)
  perftap_profile_test(${name} LIBRARIES stacks_scene)
endforeach()
perftap_test_uses_threads(process/kernel)
perftap_test_uses_threads(binary/cache)
