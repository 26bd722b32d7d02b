find_package(PkgConfig REQUIRED)
pkg_check_modules(ncurses REQUIRED IMPORTED_TARGET ncursesw)

perftap_cli_program(perftap_top perftap-top keys.c main.c screen.c table.c)
target_link_libraries(perftap_top PRIVATE PkgConfig::ncurses)
