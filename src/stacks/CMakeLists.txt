pkg_check_modules(libdw REQUIRED IMPORTED_TARGET GLOBAL libdw libelf zlib)
find_library(IBERTY_LIBRARY iberty REQUIRED)
perftap_profile_uses(PkgConfig::libdw ${IBERTY_LIBRARY})

target_sources(perftap-profile_objects PRIVATE
  arch.c arm64.c binary.c build_id.c callchain.c debug_file.c demangle.c elf_symbols.c
  expression.c files.c frames.c function_offset.c jit.c jitdump.c kallsyms.c kernel.c locate.c
  modules.c perf_map.c plt.c processes.c ranges.c rules.c sample.c search.c sites.c source.c
  stacks.c steps.c store.c symbols.c unwind.c x86_64.c)
