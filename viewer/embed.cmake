# usage: cmake -DOUTPUT=FILE.c -P embed.cmake
#
# Writes the scripts and styles of the SVG and of the page as C strings. A script is its modules one
# after another in a block, without their imports and JSDoc, so no two may declare the same name.
cmake_minimum_required(VERSION 3.18)

# Appends a module to `script`, after those that it imports, unless it is in `added`.
function(add_module path)
  if(path IN_LIST added)
    return()
  endif()
  list(APPEND added ${path})
  file(READ ${path} text)
  string(REGEX REPLACE " */\\*\\*([^*]|\\*[^/])*\\*/" "" text "\n${text}")
  string(REGEX MATCHALL " from \"\\.[^\"]*" imports "${text}")
  get_filename_component(folder ${path} DIRECTORY)
  foreach(import IN LISTS imports)
    string(REPLACE " from \"" "" import "${import}")
    get_filename_component(import ${import} ABSOLUTE BASE_DIR ${folder})
    add_module(${import})
  endforeach()
  string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  set(script "${script}${text}" PARENT_SCOPE)
  set(added ${added} PARENT_SCOPE)
endfunction()

function(put_string name text)
  if(text MATCHES "]]>|</script|</style|<!--")
    message(FATAL_ERROR "${name} has \"${CMAKE_MATCH_0}\", which would end its element")
  endif()
  string(REGEX REPLACE "\n[ \n]+" "\n" text "${text}")
  string(HEX "${text}" hex)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  file(APPEND ${OUTPUT} "const char ptap_${name}[] = \"${escaped}\";\n")
endfunction()

# usage: put_program(NAME STYLE...), where NAME.js is the first module.
function(put_program name)
  add_module(${CMAKE_CURRENT_LIST_DIR}/${name}.js)
  put_string(${name}_script "\"use strict\";\n{${script}}\n")
  foreach(sheet IN LISTS ARGN)
    file(READ ${CMAKE_CURRENT_LIST_DIR}/styles/${sheet}.css text)
    string(APPEND style "${text}")
  endforeach()
  put_string(${name}_style "${style}")
endfunction()

file(WRITE ${OUTPUT} "#include \"profile/formats/viewer/assets.h\"\n\n")
put_program(flamegraph shared flamegraph)
put_program(page shared timeline details tables page)
