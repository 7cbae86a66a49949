cmake_minimum_required(VERSION 3.25)
project(Layerscope VERSION 0.1.0 DESCRIPTION "A profiler for PyTorch models" LANGUAGES CXX)

option(LAYERSCOPE_WINDOW "Build the desktop app, which needs Qt" ON)
option(LAYERSCOPE_PYTHON "Build the Python package, which needs Python's headers" OFF)
option(LAYERSCOPE_TESTS "Build the tests" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Designated initialisers leave fields out on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

# The build tree has the installed layout, so the programs find the runtime the same way in both.
include(GNUInstallDirs)
file(RELATIVE_PATH libraries_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
if(IS_ABSOLUTE ${CMAKE_INSTALL_BINDIR} OR IS_ABSOLUTE ${CMAKE_INSTALL_LIBDIR})
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}${CMAKE_INSTALL_FULL_BINDIR})
    set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}${CMAKE_INSTALL_FULL_LIBDIR})
else()
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
    set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
endif()
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE_PROGRAM})
endif()

# Two install components, one for each package: `cli`, and `window`, which needs it.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME cli)
set(licence_folder ${CMAKE_INSTALL_DATADIR}/licenses/layerscope)
install(FILES LICENSE LICENSES/README.md LICENSES/CLI11.txt LICENSES/nlohmann_json.txt DESTINATION ${licence_folder})

add_subdirectory(src)
if(LAYERSCOPE_WINDOW)
    add_subdirectory(ui)
    add_subdirectory(packaging/desktop)
    install(FILES LICENSES/GPL-3.0-only.txt DESTINATION ${licence_folder} COMPONENT window)
endif()
if(LAYERSCOPE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
