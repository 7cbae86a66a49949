find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED GLOBAL)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_package(Threads REQUIRED)
# libzip's own CMake package demands its command-line tools.
find_path(LIBZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(LIBZIP_LIBRARY zip REQUIRED)

# Everything that needs neither libtorch nor Qt.
file(GLOB core_sources CONFIGURE_DEPENDS base/*.cpp profile/*.cpp analysis/*/*.cpp report/*.cpp measure/*.cpp
    modelfile/*.cpp pt2/parse/*.cpp engine/*.cpp dryrun/*.cpp launch/*.cpp live/*.cpp traces/*.cpp)
add_library(layerscope_core STATIC ${core_sources})
target_include_directories(layerscope_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(layerscope_core SYSTEM PRIVATE ${LIBZIP_INCLUDE_DIR})
target_link_libraries(layerscope_core
    PUBLIC nlohmann_json::nlohmann_json Threads::Threads
    PRIVATE ${LIBZIP_LIBRARY} OpenSSL::Crypto simdjson::simdjson ZLIB::ZLIB ${ZSTD_LIBRARY} ${CMAKE_DL_LIBS})
target_compile_definitions(layerscope_core
    PUBLIC LAYERSCOPE_VERSION="${PROJECT_VERSION}"
    PRIVATE LAYERSCOPE_RUNTIME_FROM_BIN="${libraries_from_bin}/liblayerscope.so")
foreach(file page.html page.css charts.js page.js)
    string(MAKE_C_IDENTIFIER ${file} variable)
    file(READ report/page/${file} ${variable})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page/${file})
endforeach()
configure_file(report/page/pagetemplate.h.in generated/report/pagetemplate.h @ONLY)
target_include_directories(layerscope_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_precompile_headers(layerscope_core PRIVATE <algorithm> <filesystem> <format> <functional> <map> <memory>)
compile_by_folder(layerscope_core)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(layerscope-cli ${cli_sources})
target_link_libraries(layerscope-cli PRIVATE layerscope_core CLI11::CLI11)
compile_by_folder(layerscope-cli)

if(LAYERSCOPE_PYTHON)
    find_path(LAYERSCOPE_PYTHON_HEADERS Python.h REQUIRED DOC "The headers of Python 3.10 or later"
        PATH_SUFFIXES python3.14 python3.13 python3.12 python3.11 python3.10)
    add_subdirectory(python)
endif()

set(LAYERSCOPE_CUDA12_HEADERS "" CACHE PATH "A prefix with the headers of CUDA 12's runtime, for the virtual GPU")
set(LAYERSCOPE_CUDA13_HEADERS "" CACHE PATH "The same for CUDA 13, with those of CUPTI, cuBLAS and cuDNN")
if(LAYERSCOPE_CUDA13_HEADERS)
    add_subdirectory(virtualgpu)
    add_dependencies(layerscope-cli virtual_gpu)
endif()

# The objects of the engine for model files, for one libtorch.
function(add_runtime target libtorch)
    set(folders probes script/* pt2/graph fileengine ${ARGN})
    list(TRANSFORM folders REPLACE .+ ${PROJECT_SOURCE_DIR}/src/\\0/*.cpp)
    file(GLOB sources CONFIGURE_DEPENDS ${folders})
    add_library(${target} OBJECT ${sources})
    target_link_libraries(${target} PUBLIC layerscope_core ${libtorch})
    target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src/probes/torch.h)
    compile_by_folder(${target})
endfunction()

# A wheel is built for several versions of PyTorch, by packaging/wheels.
if(SKBUILD)
    return()
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/packaging)
find_package(Libtorch 2.10 REQUIRED GLOBAL)
add_runtime(layerscope_runtime Libtorch::Libtorch api)
if(LAYERSCOPE_PYTHON)
    add_probe(layerscope_probe ${Libtorch_VERSION} Libtorch::Libtorch)
endif()

# The C++ library. The programs do not link it: they load it only once they need a model.
add_library(Layerscope SHARED)
add_library(Layerscope::Layerscope ALIAS Layerscope)
set_target_properties(Layerscope PROPERTIES OUTPUT_NAME layerscope)
target_link_libraries(Layerscope PUBLIC Libtorch::Libtorch PRIVATE $<BUILD_INTERFACE:layerscope_runtime>)
target_link_options(Layerscope PRIVATE LINKER:--no-undefined)
target_compile_features(Layerscope PUBLIC cxx_std_20)
target_sources(Layerscope PUBLIC FILE_SET HEADERS BASE_DIRS api FILES api/layerscope/layerscope.h)
add_dependencies(layerscope-cli Layerscope)

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Layerscope)
configure_file(${PROJECT_SOURCE_DIR}/packaging/LayerscopeConfig.cmake.in LayerscopeConfig.cmake @ONLY)
write_basic_package_version_file(LayerscopeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS layerscope-cli)
install(TARGETS Layerscope EXPORT LayerscopeTargets FILE_SET HEADERS)
install(EXPORT LayerscopeTargets NAMESPACE Layerscope:: DESTINATION ${package_folder})
install(FILES
    ${CMAKE_CURRENT_BINARY_DIR}/LayerscopeConfig.cmake
    ${CMAKE_CURRENT_BINARY_DIR}/LayerscopeConfigVersion.cmake
    ${PROJECT_SOURCE_DIR}/packaging/FindLibtorch.cmake
    DESTINATION ${package_folder})
