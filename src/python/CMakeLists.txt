# The package is importable from build/python.
set(package ${PROJECT_BINARY_DIR}/python/layerscope)

# Built once for every Python and PyTorch. It brings its own C++ library, since the interpreter's may be older.
file(GLOB extension_sources CONFIGURE_DEPENDS extension/*.cpp)
add_library(layerscope_extension MODULE ${extension_sources})
target_include_directories(layerscope_extension SYSTEM PRIVATE ${LAYERSCOPE_PYTHON_HEADERS})
target_link_libraries(layerscope_extension PRIVATE layerscope_core)
target_link_options(layerscope_extension PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
set_target_properties(layerscope_extension PROPERTIES
    PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package})
compile_by_folder(layerscope_extension)

# The probe for the libtorch of this build. The package has its sources too, and compiles them for any other.
set(probe_sources python/probe/probe.cpp)
set(probe_headers measure/listeners.h measure/probe.h)
foreach(unit tensorwalk packedweights operandwriter operatorobserver hostallocator devicereports)
    list(APPEND probe_sources probes/${unit}.cpp)
    list(APPEND probe_headers probes/${unit}.h)
endforeach()
list(TRANSFORM probe_sources PREPEND ../ OUTPUT_VARIABLE probe_files)
add_library(layerscope_probe MODULE ${probe_files})
target_include_directories(layerscope_probe PRIVATE ..)
target_link_libraries(layerscope_probe PRIVATE Libtorch::Libtorch)
target_compile_definitions(layerscope_probe PRIVATE NDEBUG) # a release of PyTorch lacks the fields that asserts read
set_target_properties(layerscope_probe PROPERTIES
    PREFIX "" OUTPUT_NAME _probe-${Libtorch_VERSION} LIBRARY_OUTPUT_DIRECTORY ${package} UNITY_BUILD ON)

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
add_custom_target(layerscope_python ALL DEPENDS ${copies})
add_dependencies(layerscope_python layerscope_extension layerscope_probe)
