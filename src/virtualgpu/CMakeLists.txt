# The virtual GPU. It takes NVIDIA's headers, and none of its libraries.
function(find_cuda_headers variable header prefix)
    file(GLOB targets ${prefix}/targets/*)
    find_path(${variable} ${header} PATHS ${prefix} ${targets} PATH_SUFFIXES include
        NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE REQUIRED) # conda's builds would search only their own prefix
    set(${variable} ${${variable}} PARENT_SCOPE)
endfunction()

find_cuda_headers(cuda12 cuda_runtime_api.h ${LAYERSCOPE_CUDA12_HEADERS})
find_cuda_headers(cuda13 cuda_runtime_api.h ${LAYERSCOPE_CUDA13_HEADERS})
find_cuda_headers(cudnn cudnn.h ${LAYERSCOPE_CUDA13_HEADERS})

# Adds the functions that the headers declare, and the versioned names that they define, for lackingcalls.cpp.
# Those that only give a version or a text need no device, and stay NVIDIA's.
function(list_declared_calls macro convention)
    foreach(header IN LISTS ARGN)
        file(READ ${header} text)
        string(REGEX MATCHALL "${convention}[ \n]+cu[A-Za-z0-9_]+ *\\(|#define +cu[A-Za-z0-9]+ +[A-Z_(]*cu[A-Za-z0-9]+_v[0-9]"
            found "${text}")
        list(APPEND names ${found})
    endforeach()
    list(TRANSFORM names REPLACE "^.*[ \n(](cu[A-Za-z0-9_]+) *\\(?$" "\\1")
    list(FILTER names EXCLUDE REGEX "Get(Cudart|MaxDevice)?Version$|GetProperty$|(Error|Status)(String|Name)$")
    list(REMOVE_DUPLICATES names)
    list(TRANSFORM names REPLACE .+ "${macro}(\\0)\n")
    string(JOIN "" declared_calls ${declared_calls} ${names})
    set(declared_calls ${declared_calls} PARENT_SCOPE)
endfunction()

list_declared_calls(IN_DRIVER CUDAAPI ${cuda13}/cuda.h)
list_declared_calls(IN_RUNTIME CUDARTAPI ${cuda13}/cuda_runtime_api.h ${cuda12}/cuda_runtime_api.h)
list_declared_calls(IN_CUBLAS CUBLASWINAPI ${cuda13}/cublas_api.h ${cuda13}/cublasLt.h)
list_declared_calls(IN_CUDNN CUDNNWINAPI
    ${cudnn}/cudnn_graph.h ${cudnn}/cudnn_ops.h ${cudnn}/cudnn_cnn.h ${cudnn}/cudnn_adv.h)
list_declared_calls(IN_CUPTI CUPTIAPI ${cuda13}/cupti_activity.h ${cuda13}/cupti_callbacks.h)
file(CONFIGURE OUTPUT declaredcalls.inc CONTENT "${declared_calls}")

# Under the driver's name, it also answers whoever opens the driver. It brings its own C++ library, since it is
# preloaded into processes that may have an older one.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "(cuda12|nvml)\\.cpp$")
add_library(virtual_gpu SHARED ${sources})
add_library(virtual_nvml SHARED nvml.cpp)
add_library(virtual_gpu_cuda12 OBJECT cuda12.cpp)
target_include_directories(virtual_gpu SYSTEM PUBLIC ${cuda13} ${cudnn})
target_include_directories(virtual_gpu_cuda12 SYSTEM PRIVATE ${cuda12})
target_link_libraries(virtual_gpu PRIVATE virtual_gpu_cuda12 virtual_nvml ${CMAKE_DL_LIBS} Threads::Threads)
target_link_options(virtual_nvml PRIVATE -nostdlib)
target_link_options(virtual_gpu PRIVATE -static-libstdc++ -static-libgcc
    LINKER:--no-as-needed,-Bsymbolic,--no-undefined,--version-script,${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(virtual_gpu PROPERTIES OUTPUT_NAME cuda)
set_target_properties(virtual_nvml PROPERTIES OUTPUT_NAME nvidia-ml)
set_target_properties(virtual_gpu virtual_nvml PROPERTIES SOVERSION 1 BUILD_RPATH $ORIGIN INSTALL_RPATH $ORIGIN
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/layerscope/virtual-gpu)
foreach(target virtual_gpu virtual_gpu_cuda12 virtual_nvml)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_BINARY_DIR})
    set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET default) # exports.map hides the rest
endforeach()

# A wheel has them inside its package, beside its own layerscope-cli.
if(SKBUILD)
    set(where DESTINATION layerscope/lib/layerscope/virtual-gpu COMPONENT programs)
else()
    set(where DESTINATION ${CMAKE_INSTALL_LIBDIR}/layerscope/virtual-gpu)
endif()
install(TARGETS virtual_gpu virtual_nvml LIBRARY ${where} NAMELINK_SKIP)
