# The package is importable from build/python.
set(package ${PROJECT_BINARY_DIR}/python/layerscope)

# Built once for every Python and PyTorch. It brings its own C++ library, since the interpreter's may be older.
file(GLOB extension_sources CONFIGURE_DEPENDS extension/*.cpp)
add_library(layerscope_extension MODULE ${extension_sources})
target_include_directories(layerscope_extension SYSTEM PRIVATE ${LAYERSCOPE_PYTHON_HEADERS})
target_link_libraries(layerscope_extension PRIVATE layerscope_core)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/extension/exports.map)
target_link_options(layerscope_extension PRIVATE -static-libstdc++ LINKER:--version-script,${exports})
set_target_properties(layerscope_extension PROPERTIES LINK_DEPENDS ${exports}
    PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package})
compile_by_folder(layerscope_extension)

# The package has the probe's sources too, and compiles them for a PyTorch that it has no probe for.
set(probe_sources python/probe/probe.cpp)
set(probe_headers measure/listeners.h measure/probe.h probes/compat.h)
foreach(unit tensorwalk packedweights operandwriter operatorobserver hostallocator devicereports ratetests knownvalues
        hostkernels dryvalues torchprobe)
    list(APPEND probe_sources probes/${unit}.cpp)
    list(APPEND probe_headers probes/${unit}.h)
endforeach()

function(copy_into_package source copy)
    add_custom_command(OUTPUT ${package}/${copy} DEPENDS ${source}
        COMMAND ${CMAKE_COMMAND} -E copy ${source} ${package}/${copy} COMMENT "Copying ${copy}")
    set(copies ${copies} ${package}/${copy} PARENT_SCOPE)
endfunction()

file(GLOB python_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/layerscope
    layerscope/*.py layerscope/*.pyi layerscope/py.typed)
foreach(file IN LISTS python_files)
    copy_into_package(${CMAKE_CURRENT_SOURCE_DIR}/layerscope/${file} ${file})
endforeach()
foreach(file IN LISTS probe_sources probe_headers)
    copy_into_package(${PROJECT_SOURCE_DIR}/src/${file} probe-sources/${file})
endforeach()
list(TRANSFORM probe_sources PREPEND ${PROJECT_SOURCE_DIR}/src/)
add_custom_target(layerscope_python ALL DEPENDS ${copies})
add_dependencies(layerscope_python layerscope_extension)
set_target_properties(layerscope_python PROPERTIES PROBE_SOURCES "${probe_sources}")

set(LAYERSCOPE_PYTHON_INSTALL_DIR ${CMAKE_INSTALL_LIBDIR}/python CACHE STRING "Where the package is installed")
cmake_path(SET installed NORMALIZE ${LAYERSCOPE_PYTHON_INSTALL_DIR}/layerscope)
install(TARGETS layerscope_extension DESTINATION ${installed} COMPONENT python)
install(DIRECTORY ${package}/ DESTINATION ${installed} COMPONENT python REGEX "(\\.so|__pycache__)$" EXCLUDE)

function(add_probe target version libtorch)
    get_target_property(sources layerscope_python PROBE_SOURCES)
    add_library(${target} MODULE ${sources})
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(${target} PRIVATE ${libtorch} ${CMAKE_DL_LIBS})
    target_compile_definitions(${target} PRIVATE NDEBUG) # a release of PyTorch lacks the fields that asserts read
    target_compile_options(${target} PRIVATE -fno-plt) # saves a jump in each call to PyTorch
    set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME _probe-${version} UNITY_BUILD ON
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/layerscope)
    if(ARGN STREQUAL FOR_TESTS)
        return()
    endif()
    add_dependencies(layerscope_python ${target})
    install(TARGETS ${target} DESTINATION ${LAYERSCOPE_PYTHON_INSTALL_DIR}/layerscope COMPONENT python)
endfunction()
