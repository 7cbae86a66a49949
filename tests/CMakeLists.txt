# Needs neither Qt nor Python, and reports itself skipped without a GPU.
add_executable(layerscope_gpu_tests gpu/gputests.cpp)
target_link_libraries(layerscope_gpu_tests PRIVATE layerscope_runtime)
target_precompile_headers(layerscope_gpu_tests PRIVATE ${PROJECT_SOURCE_DIR}/src/runtime/torch.h)
add_test(NAME Gpu COMMAND layerscope_gpu_tests)
set_tests_properties(Gpu PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)

if(NOT LAYERSCOPE_WINDOW)
    return()
endif()
