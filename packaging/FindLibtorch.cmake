# Defines Libtorch::Libtorch from conda's libtorch, the zip from pytorch.org, or pip's torch folder.
# find_package(Torch) is not used: for a CUDA build it demands nvcc, and Layerscope needs no CUDA header.

find_path(Libtorch_INCLUDE_DIR torch/script.h)
find_library(Libtorch_LIBRARY torch HINTS ${Libtorch_INCLUDE_DIR}/../lib)
if(Libtorch_INCLUDE_DIR)
    file(GLOB _libtorch_headers ${Libtorch_INCLUDE_DIR}/torch/headeronly/version.h
         ${Libtorch_INCLUDE_DIR}/torch/csrc/api/include/torch/version.h)
    foreach(_libtorch_header IN LISTS _libtorch_headers)
        file(READ ${_libtorch_header} _libtorch_text)
        if(_libtorch_text MATCHES "TORCH_VERSION_MAJOR ([0-9]+).*TORCH_VERSION_MINOR ([0-9]+)")
            set(Libtorch_VERSION ${CMAKE_MATCH_1}.${CMAKE_MATCH_2})
        endif()
    endforeach()
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Libtorch
    REQUIRED_VARS Libtorch_LIBRARY Libtorch_INCLUDE_DIR
    VERSION_VAR Libtorch_VERSION
    REASON_FAILURE_MESSAGE "Add libtorch's folder to CMAKE_PREFIX_PATH.")

if(Libtorch_FOUND AND NOT TARGET Libtorch::Libtorch)
    cmake_path(GET Libtorch_LIBRARY PARENT_PATH _libtorch_libraries)
    add_library(Libtorch::Libtorch INTERFACE IMPORTED)
    target_include_directories(Libtorch::Libtorch INTERFACE
        ${Libtorch_INCLUDE_DIR} ${Libtorch_INCLUDE_DIR}/torch/csrc/api/include)
    # libtorch.so has no symbols of its own, but loads libtorch_cuda. --as-needed would drop it silently.
    target_link_libraries(Libtorch::Libtorch INTERFACE
        "-Wl,--push-state,--no-as-needed,${Libtorch_LIBRARY},--pop-state"
        ${_libtorch_libraries}/libtorch_cpu.so ${_libtorch_libraries}/libc10.so)
endif()
