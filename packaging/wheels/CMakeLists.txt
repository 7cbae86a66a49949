# What the wheels hold beyond the package. The programs lie inside it, each with its libraries, which bundling.py adds.

if(LAYERSCOPE_WINDOW)
    add_custom_target(wheel DEPENDS layerscope)
    install(TARGETS layerscope DESTINATION layerscope/bin COMPONENT programs)
    install(FILES qt.conf DESTINATION layerscope/bin COMPONENT programs)
    install(FILES fonts.conf DESTINATION layerscope/window COMPONENT programs)
    install(FILES ${CMAKE_PREFIX_PATH}/fonts/DejaVuSans.ttf DESTINATION layerscope/window/fonts COMPONENT programs)
    foreach(plugin platforms/libqxcb platforms/libqoffscreen iconengines/libqsvgicon imageformats/libqsvg
            platforminputcontexts/libcomposeplatforminputcontextplugin platformthemes/libqxdgdesktopportal)
        cmake_path(GET plugin PARENT_PATH kind)
        install(FILES ${CMAKE_PREFIX_PATH}/lib/qt6/plugins/${plugin}.so
            DESTINATION layerscope/window/plugins/${kind} COMPONENT programs)
    endforeach()
    return()
endif()

add_custom_target(wheel DEPENDS layerscope-cli layerscope_python)
install(TARGETS layerscope-cli DESTINATION layerscope/bin COMPONENT programs)

# Each folder is named after its version, and holds that PyTorch's `include` and `lib`.
foreach(folder IN LISTS LAYERSCOPE_PYTORCH_FOLDERS)
    cmake_path(GET folder FILENAME version)
    add_library(libtorch-${version} INTERFACE IMPORTED)
    target_include_directories(libtorch-${version} INTERFACE ${folder}/include ${folder}/include/torch/csrc/api/include)
    target_compile_options(libtorch-${version} INTERFACE -Wno-deprecated-declarations) # older versions lack the new names
    target_link_libraries(libtorch-${version} INTERFACE ${folder}/lib/libtorch_cpu.so ${folder}/lib/libc10.so)

    add_runtime(runtime-${version} libtorch-${version})
    add_library(engine-${version} MODULE)
    set_target_properties(engine-${version} PROPERTIES PREFIX "")
    target_link_libraries(engine-${version} PRIVATE runtime-${version})
    target_link_options(engine-${version} PRIVATE LINKER:--no-undefined)
    add_dependencies(wheel engine-${version})
    install(TARGETS engine-${version} DESTINATION layerscope/lib COMPONENT programs)

    # A probe shares the C++ library of the user's process, which may be as old as manylinux_2_28 allows. The few
    # newer functions are copied in. <iostream> names a symbol only to demand a newer library, and no stream is used.
    add_probe(probe-${version} ${version} libtorch-${version})
    target_link_libraries(probe-${version} PRIVATE ${LAYERSCOPE_OLD_LIBSTDCXX} -l:libstdc++.a m)
    target_link_options(probe-${version} PRIVATE -nostdlib++ LINKER:--exclude-libs,ALL LINKER:--no-undefined
        LINKER:--defsym=_ZSt21ios_base_library_initv=0)
endforeach()

# The programs of packaging/check-gpu, for its one version. They stay outside the wheel.
function(add_gpu_check_program name source)
    cmake_path(GET LAYERSCOPE_PYTORCH_FOLDERS FILENAME version)
    add_executable(${name} ${PROJECT_SOURCE_DIR}/tests/${source})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(${name} PRIVATE runtime-${version}
        "-Wl,--push-state,--no-as-needed,${LAYERSCOPE_PYTORCH_FOLDERS}/lib/libtorch.so,--pop-state")
    # CUDA's libraries are only on the machine that runs them.
    target_link_options(${name} PRIVATE -s LINKER:--allow-shlib-undefined)
    set_target_properties(${name} PROPERTIES SKIP_BUILD_RPATH ON)
    add_dependencies(wheel ${name})
endfunction()

if(LAYERSCOPE_GPU_CHECK)
    add_gpu_check_program(layerscope_gpu_tests gpu/gputests.cpp)
    add_gpu_check_program(layerscope_pass_benchmark benchmarks/passbenchmark.cpp)
endif()
